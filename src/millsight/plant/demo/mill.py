"""The mill itself, in a process of its own: an RTSP strip camera, slab cameras that write files, and a PLC.

Each picture is rendered once, a little ahead of its first use, and replayed from memory after that.
"""

import itertools
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from pymodbus.exceptions import ModbusException

from millsight.batch.jobs import use_one_thread
from millsight.core.ahead import ahead
from millsight.core.geometry import Side
from millsight.formats.images import encode_image
from millsight.plant import instruments
from millsight.plant.cameras.settings import FolderSource
from millsight.plant.child import Pipe
from millsight.plant.demo.rtsp import RtspCamera, encode
from millsight.plant.plc.stand_in import StandInPlc
from millsight.plant.plc.tags import SlabCameraStatus
from millsight.plant.settings import PlantSettings, SlabLineSettings, read_plant
from millsight.simulate.slab import Slab
from millsight.simulate.strip_scene import FPS, Scene
from millsight.simulate.strip_trial import CYCLE_S, Pass

STRIP_SEED = 1005
"""An orange strip that passes the warning limit about once a coil."""
SPEED_M_S = 5.0
SLAB_FAULTS: tuple[dict[str, int], ...] = ({"edge": 2, "middle": 1}, {}, {"edge": 1, "start": 1}, {})
SLAB_LENGTH_MM = 3000
FIRST_SLAB_SEED = 1_000_000
"""Like `STRIP_SEED`, one that the shipped models were not trained on."""
SLAB_PAUSE_S = 8.0


def strip_scene() -> Scene:
    return Scene(STRIP_SEED, Side.BOTTOM)


def run_mill(service: Pipe) -> None:
    """Sends its RTSP port, starts when given `plant.toml` and the Modbus port, and ends with `service`."""
    use_one_thread()
    listener = socket.create_server(("127.0.0.1", 0))
    service.send(listener.getsockname()[1])
    scene, story = strip_scene(), Pass(STRIP_SEED)
    pictures = (scene.render(story.at(number / FPS).moment) for number in range(round(CYCLE_S * FPS)))
    rendering = ahead(itertools.cycle(encode(pictures, FPS)), 3 * FPS)
    video = itertools.chain([next(rendering)], rendering)  # So that it starts now.
    path, modbus_port = service.receive()
    settings = read_plant(path, PlantSettings)
    with StandInPlc(instruments.live_tags(settings), modbus_port) as plc:
        strip = RtspCamera(listener), video, story, plc, settings.strip_camera[0].name
        threading.Thread(target=_roll_strip, args=strip, daemon=True).start()
        threading.Thread(target=_scarf_slabs, args=(settings.slab_line, plc), daemon=True).start()
        service.receive()


def _beats(period_s: float) -> Iterator[int]:
    """Count at a steady pace. A busy computer slows the mill down, and it does not race to catch up."""
    due = time.monotonic()
    for number in itertools.count():
        yield number
        due = max(due + period_s, time.monotonic() - period_s)
        time.sleep(max(due - time.monotonic(), 0))


def _roll_strip(camera: RtspCamera, video: Iterator[bytes], story: Pass, plc: StandInPlc, name: str) -> None:
    coil, last = time.strftime("%d%H%M"), None
    plc.send(name, speed_m_s=SPEED_M_S, tilt_mm=0.0)
    camera.watched.wait()
    for number, access_unit in zip(_beats(1 / FPS), video, strict=True):
        signals = story.at(number / FPS).signals
        if signals != last:
            last = signals
            flags = {key: getattr(signals, key) for key in ("strip_present", "descaler", "centering")}
            plc.send(name, **flags, coil_id=f"C{coil}-{int(number / FPS // CYCLE_S) + 1}")
        camera.send(access_unit, time.monotonic())


def _ready(plc: StandInPlc, camera: str) -> bool:
    with suppress(ModbusException):
        return plc.read(camera)["status"] == SlabCameraStatus.NO_SLAB
    return False


def _scarf_slabs(line: SlabLineSettings, plc: StandInPlc) -> None:
    folders = {name: source.path for name, source in line.sources.items() if isinstance(source, FolderSource)}
    slabs = [Slab(seed, faults, SLAB_LENGTH_MM) for seed, faults in enumerate(SLAB_FAULTS, FIRST_SLAB_SEED)]
    jpeg = cache(lambda slab, camera, number: encode_image(slab.render(camera, number)[0], ".jpg"))
    order, frame_numbers = time.strftime("%d%H%M"), itertools.count()
    while not all(_ready(plc, f"{line.name}.{camera}") for camera in folders):
        time.sleep(line.frame_period_s)
    for count, slab in enumerate(itertools.cycle(slabs), 1):
        plc.send(line.name, slab_present=True, slab_id=f"S{order}-{count}")
        time.sleep(line.frame_period_s)
        written: list[Path] = []
        for number in itertools.islice(_beats(line.frame_period_s), slab.frame_count):
            name = f"frame_{next(frame_numbers)}.jpg"
            for camera, folder in folders.items():
                written.append(folder / name)
                with suppress(OSError):  # On a full disk the cameras lose frames, and the service says so.
                    written[-1].write_bytes(jpeg(slab, camera, number))
        plc.send(line.name, slab_present=False)
        time.sleep(SLAB_PAUSE_S)
        for path in written:
            path.unlink(missing_ok=True)
