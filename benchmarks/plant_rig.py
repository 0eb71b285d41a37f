"""A whole plant for the benchmarks: `millsight serve`, its cameras and its PLC, on loopback."""

import shutil
import socket
import struct
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from millsight.plant.demo.mill import FIRST_SLAB_SEED
from millsight.plant.plc.stand_in import StandInPlc
from millsight.plant.plc.tags import SlabCameraStatus
from millsight.simulate.slab import Slab
from tests.plant.mill import SlabCameras, centre, reading, stand_in_plc, write_plant
from tests.plant.rig import Camera, RtspServer, Service

PERIOD_S = 0.5
SIGNALS = '[plc.signals]\nsource = "modbus"\nstrip = ["strip_present", "centering", "coil_id"]\n'


@dataclass
class Mill:
    service: Service
    plc: StandInPlc
    strips: dict[str, Camera]
    slabs: SlabCameras | None

    def processes(self) -> list[psutil.Process]:
        main = psutil.Process(self.service.process.pid)
        return [main, *main.children()]

    def cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())


@contextmanager
def running_mill(strips: int, slab_cameras: bool, more: str = ""):
    """Strip cameras that publish to mediamtx and already have a setpoint, and four slab cameras."""
    if not shutil.which("mediamtx"):
        sys.exit("put mediamtx, the RTSP server, on PATH")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        slab = Slab(FIRST_SLAB_SEED, {"edge": 1, "middle": 1}, 3000) if slab_cameras else None
        slabs = slab and SlabCameras(folder, slab)
        server = stack.enter_context(RtspServer(folder))
        cameras = {f"F{n}": stack.enter_context(Camera(server.url(f"F{n}"))) for n in range(1, strips + 1)}
        urls = {name: camera.url for name, camera in cameras.items()}
        path = write_plant(folder, urls, slab, more=SIGNALS + more)
        service = stack.enter_context(Service(folder, path, "--free-ports"))
        plc = stack.enter_context(stand_in_plc(path, service.ports["modbus"]))
        for name in slabs.frames if slabs else ():
            reading(plc, f"slabs.{name}", SlabCameraStatus.NO_SLAB)
        centre(plc, *cameras)
        yield Mill(service, plc, cameras, slabs)


class SlabTraffic(threading.Thread):
    """Slabs that follow each other with no pause, and every camera's frame at the same moment."""

    def __init__(self, mill: Mill, count: int) -> None:
        super().__init__(daemon=True)
        self._plc, self._cameras, self._count = mill.plc, mill.slabs, count
        self.written = 0

    def run(self) -> None:
        due = time.monotonic()
        for number in range(self._count):
            self._plc.send("slabs", slab_present=True, slab_id=f"S{number}")
            for n in range(len(next(iter(self._cameras.frames.values())))):
                time.sleep(max((due := due + PERIOD_S) - time.monotonic(), 0))
                for camera in self._cameras.frames:
                    self._cameras.write(camera, n)
                    self.written += 1
            time.sleep(PERIOD_S / 2)
        self._plc.send("slabs", slab_present=False)


@dataclass(frozen=True)
class Reading:
    asked_at: float
    read_at: float
    heartbeat: int
    status: int
    error_mm: float
    age_ms: int


class Poller:
    """A bare Modbus client, which shares no code with the service and leaves it the cores."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self, register: int = 0) -> Reading:
        asked_at = time.monotonic()
        self._socket.sendall(struct.pack(">HHHBBHH", 1, 0, 6, 1, 4, register, 5))
        answer = self._socket.recv(19, socket.MSG_WAITALL)
        return Reading(asked_at, time.monotonic(), *struct.unpack(">HHfH", answer[9:]))

    def close(self) -> None:
        self._socket.close()
