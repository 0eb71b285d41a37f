"""A million frames through `millsight serve`, as fast as it takes them, with all that happens in a mill."""

import itertools
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import psutil

from benchmarks.measuring import table
from benchmarks.plant_rig import SIGNALS, Poller, Reading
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
COILS_A_STAGE = 10
SHRINK = 4
"""F1 has a quarter of the usual width and height, and no reference, so that the soak takes minutes."""
FULL_SIZE_FRAMES = 1000
"""F2's in each stage. For the rest of it, F2 hangs."""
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
    """Resident MB and open handles of the service and of each camera's process."""


def run() -> str:
    return markdown(list(stages()))


def markdown(done: list[Stage]) -> str:
    header = ["Strip frames", "Of them `ok`", "Slabs", "Alarms"]
    header += [f"{part}: MB / handles" for part in ("Service", "F1", "F2", "Slab camera")]
    rows = [
        (f"{s.frames:,}", f"{s.ok:,}", s.slabs, s.alarms, *(f"{mb:.0f} / {n}" for mb, n in s.processes))
        for s in done
    ]
    return table(header, rows)


def stages() -> Iterator[Stage]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        small, full = (stack.enter_context(closing(_HurriedCamera(shrink))) for shrink in (SHRINK, 1))
        strips = {"F1": small.url, "F2": full.url, "away": f"rtsp://127.0.0.1:{free_port()}/away"}
        path = write_plant(folder, strips, short_slab(1), "frame_period_s = 0.1\nend_after_s = 60", MORE)
        _shrink_first_camera(path)
        service = stack.enter_context(Service(folder, path, "--free-ports"))
        plc = stack.enter_context(stand_in_plc(path, service.ports["modbus"]))
        poller = stack.enter_context(closing(Poller(service.ports["modbus"])))
        slabs, main = SlabCameras(folder, short_slab(1)), psutil.Process(service.process.pid)
        reading(plc, "slabs.top-centre", SlabCameraStatus.NO_SLAB)
        watched = [main, *(_child(service, part) for part in ("F1", "F2", "slabs.top-centre"))]

        def roll(name: str, camera: _HurriedCamera, coil_id: str, frames: float) -> None:
            for share, present, centering, offset_mm in COIL:
                plc.send(name, strip_present=present, centering=centering, coil_id=coil_id)
                camera.play(offset_mm, share * frames, partial(poller.read, 100 * list(strips).index(name)))

        for stage in range(STAGES):
            small.restart()
            _child(service, "away").kill()
            roll("F2", full, f"{stage}", FULL_SIZE_FRAMES)
            for coil in range(COILS_A_STAGE):
                roll("F1", small, f"{stage}-{coil}", FRAMES / STAGES / COILS_A_STAGE)
                _pass_slab(f"{stage}-{coil}", plc, slabs)
                for page in PAGES:
                    service.web.get(page)
            count = service.count
            yield Stage(
                int(count("frames_total", camera="F1") + count("frames_total", camera="F2")),
                int(count("frames_total", status="ok")),
                int(count("slabs_total")),
                int(count("alarms_total")),
                [(process.memory_info().rss / 1e6, process.num_fds()) for process in watched],
            )


class _HurriedCamera:
    """Sends the next frames as soon as the PLC's heartbeat shows that the last ones were measured."""

    def __init__(self, shrink: int) -> None:
        self._port = free_port()
        self.url = f"rtsp://127.0.0.1:{self._port}/strip"
        self._camera: RtspCamera | None = None
        self._clips = {mm: list(encode((_shrunk(p, shrink) for p in pictures(mm)), FPS)) for mm in (0, 70)}
        # RTP's clock wraps after 13 hours, which is then half way through.
        self._numbers = itertools.count(2**32 // (90_000 // FPS) // GOP * GOP - FRAMES // 2 // GOP * GOP)
        self._playing = self._clips[0]
        self.restart()

    def restart(self) -> None:
        self.close()
        self._camera = RtspCamera(socket.create_server(("127.0.0.1", self._port)))

    def play(self, offset_mm: int, frames: float, read: Callable[[], Reading]) -> None:
        until(self._camera.watched.is_set)
        beat = read().heartbeat
        while frames > 0:
            for number in itertools.islice(self._numbers, MAX_WAITING):
                self._playing = self._playing if number % GOP else self._clips[offset_mm]
                self._camera.send(self._playing[number % GOP], number / FPS)
            measured = 0
            for wait_s in (0.003, 0.002, 0.004, 0.008, 0.02, 0.05):
                time.sleep(wait_s)
                before, measured = measured, (read().heartbeat - beat) % 2**16
                if measured >= MAX_WAITING or measured == before > 0:
                    break
            beat, frames = beat + measured, frames - measured

    def close(self) -> None:
        if self._camera:
            self._camera.close()


def _pass_slab(name: str, plc: StandInPlc, slabs: SlabCameras) -> None:
    verdicts = plc.read("slabs")["slabs"]
    plc.send("slabs", slab_present=True, slab_id=name)
    reading(plc, "slabs.top-centre", SlabCameraStatus.NO_DATA)
    time.sleep(0.1)  # A slab's signals must stand a moment, and here all its frames come at once.
    files = [slabs.write("top-centre", n) for n in range(len(slabs.frames["top-centre"]))]
    reading(plc, "slabs.top-centre", SlabCameraStatus.NO_SLAB)
    plc.send("slabs", slab_present=False)
    until(lambda: plc.read("slabs")["slabs"] > verdicts)
    for file in files:
        file.unlink()


def _child(service: Service, part: str) -> psutil.Process:
    return psutil.Process(service.pid_of(part))


def _shrunk(picture, shrink: int):
    return cv2.resize(picture, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)


def _shrink_first_camera(plant_file: Path) -> None:
    settings = strip_scene().settings
    edge_roi = Box(*(px // SHRINK for px in vars(settings.edge_roi).values()))
    changes = {"edge_roi": edge_roi, "reference_roi": None, "mm_per_px": SHRINK * settings.mm_per_px}
    write_settings(plant_file.with_name("small.toml"), CameraFile(strip=settings.model_copy(update=changes)))
    plant_file.write_text(plant_file.read_text().replace("camera.toml", "small.toml", 1))
