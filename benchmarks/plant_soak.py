"""A million frames through `millsight serve`, as fast as it takes them, with all that happens in a mill."""

import itertools
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import psutil

from benchmarks.measuring import table
from benchmarks.plant_rig import SIGNALS, Poller
from millsight.core.geometry import Box
from millsight.formats.config import write_settings
from millsight.plant.demo.mill import strip_scene
from millsight.plant.demo.rtsp import RtspCamera, encode
from millsight.plant.plc.stand_in import StandInPlc
from millsight.plant.plc.tags import SlabCameraStatus
from millsight.plant.strip_worker import MAX_WAITING
from millsight.simulate.strip_scene import FPS
from millsight.strip.settings import CameraFile
from tests.plant.mill import SlabCameras, reading, short_slab, stand_in_plc, write_plant
from tests.plant.rig import GOP, Service, free_port, pictures, until

FRAMES = 1_000_000
STAGES = 10
COILS_A_STAGE = 20
SHRINK = 4
"""The pictures are a quarter of the usual width and height, so that the soak takes minutes."""
COIL = ((0.45, False, False, 0), (0.05, True, True, 0), (0.45, True, False, 0), (0.05, True, False, 70))
"""Share of the frames, strip present, centering, and offset in mm."""
PAGES = ("/api/state", "/api/strips/F1/picture", "/api/strips/F1/recent", "/metrics", "/healthz", "/")
MORE = f"{SIGNALS}timeout_s = 10\n[store]\nclip_before_s = 1\nclip_after_s = 1\n"


@dataclass(frozen=True)
class Stage:
    frames: int
    ok: int
    slabs: int
    alarms: int
    processes: list[tuple[float, int]]
    """Resident MB and open handles of the service, the strip camera's process and the slab camera's."""


def run() -> str:
    return markdown(list(stages()))


def markdown(done: list[Stage]) -> str:
    header = ["Strip frames", "Of them `ok`", "Slabs", "Alarms"]
    header += [f"{part}: MB / handles" for part in ("Service", "Strip camera", "Slab camera")]
    rows = [
        (f"{s.frames:,}", f"{s.ok:,}", s.slabs, s.alarms, *(f"{mb:.0f} / {n}" for mb, n in s.processes))
        for s in done
    ]
    return table(header, rows)


def stages() -> Iterator[Stage]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        strip = stack.enter_context(closing(_HurriedCamera()))
        strips = {"F1": strip.url, "away": f"rtsp://127.0.0.1:{free_port()}/away"}
        path = write_plant(folder, strips, short_slab(1), "frame_period_s = 0.1\nend_after_s = 60", MORE)
        _shrink_camera(folder / "camera.toml")
        service = stack.enter_context(Service(folder, path, "--free-ports"))
        plc = stack.enter_context(stand_in_plc(path, service.ports["modbus"]))
        poller = stack.enter_context(closing(Poller(service.ports["modbus"])))
        slabs, main = SlabCameras(folder, short_slab(1)), psutil.Process(service.process.pid)
        reading(plc, "slabs.top-centre", SlabCameraStatus.NO_SLAB)
        watched = [main, _child(service, "F1"), _child(service, "slabs.top-centre")]
        for stage in range(STAGES):
            strip.restart()
            _child(service, "away").kill()
            for coil in range(COILS_A_STAGE):
                name = f"{stage}-{coil}"
                for share, present, centering, offset_mm in COIL:
                    plc.send("F1", strip_present=present, centering=centering, coil_id=name)
                    strip.play(offset_mm, share * FRAMES / STAGES / COILS_A_STAGE, poller)
                _pass_slab(name, plc, slabs)
                for page in PAGES:
                    service.web.get(page)
            count = service.count
            yield Stage(
                int(count("frames_total", camera="F1")),
                int(count("frames_total", camera="F1", status="ok")),
                int(count("slabs_total")),
                int(count("alarms_total")),
                [(process.memory_info().rss / 1e6, process.num_fds()) for process in watched],
            )


class _HurriedCamera:
    """Sends the next frames as soon as the PLC's heartbeat shows that the last ones were measured."""

    def __init__(self) -> None:
        self._port = free_port()
        self.url = f"rtsp://127.0.0.1:{self._port}/strip"
        self._camera: RtspCamera | None = None
        self._clips = {mm: list(encode(map(_shrunk, pictures(mm)), FPS)) for mm in (0, 70)}
        # RTP's clock wraps after 13 hours, which is then half way through.
        self._numbers = itertools.count(2**32 // (90_000 // FPS) // GOP * GOP - FRAMES // 2 // GOP * GOP)
        self._playing = self._clips[0]

    def restart(self) -> None:
        self.close()
        self._camera = RtspCamera(socket.create_server(("127.0.0.1", self._port)))

    def play(self, offset_mm: int, frames: float, poller: Poller) -> None:
        until(self._camera.watched.is_set)
        beat = poller.read().heartbeat
        while frames > 0:
            for number in itertools.islice(self._numbers, MAX_WAITING):
                self._playing = self._playing if number % GOP else self._clips[offset_mm]
                self._camera.send(self._playing[number % GOP], number / FPS)
            for wait_s in (0.002, 0.002, 0.004, 0.008, 0.02, 0.05):
                time.sleep(wait_s)
                if (measured := (poller.read().heartbeat - beat) % 2**16) >= MAX_WAITING:
                    break
            beat, frames = beat + measured, frames - measured

    def close(self) -> None:
        if self._camera:
            self._camera.close()


def _pass_slab(name: str, plc: StandInPlc, slabs: SlabCameras) -> None:
    verdicts = plc.read("slabs")["slabs"]
    plc.send("slabs", slab_present=True, slab_id=name)
    reading(plc, "slabs.top-centre", SlabCameraStatus.NO_DATA)
    files = [slabs.write("top-centre", n) for n in range(len(slabs.frames["top-centre"]))]
    plc.send("slabs", slab_present=False)
    until(lambda: plc.read("slabs")["slabs"] > verdicts)
    for file in files:
        file.unlink()


def _child(service: Service, part: str) -> psutil.Process:
    return psutil.Process(service.pid_of(part))


def _shrunk(picture):
    return cv2.resize(picture, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)


def _shrink_camera(path: Path) -> None:
    settings = strip_scene().settings
    changes = {"mm_per_px": SHRINK * settings.mm_per_px}
    for name, box in settings.regions.items():
        changes[name] = Box(*(px // SHRINK for px in vars(box).values()))
    write_settings(path, CameraFile(strip=settings.model_copy(update=changes)))
