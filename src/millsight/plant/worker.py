"""The inside of a camera's process: one thread captures, one takes commands, and the first one measures."""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from millsight.batch.jobs import use_one_thread
from millsight.core.errors import MillsightError
from millsight.plant.cameras.frames import Frames
from millsight.plant.child import Pipe
from millsight.plant.logs import part_log, redact

PULSE_S = 0.1
"""How often a worker with nothing to report says that its capture has not hung."""
RETRY_S = 0.5
STOP_WITHIN_S = 2.0

Send = Callable[[object], None]


@dataclass(frozen=True)
class Trouble:
    """The camera gives no results, and why."""

    problem: str


@dataclass(frozen=True)
class Idle:
    """The source is open and has no new frame."""


@dataclass(frozen=True)
class Stop:
    """The command to finish."""


class Worker:
    """An instrument fed by one source."""

    niceness = 0
    """A slab can wait a few milliseconds for a core, and a strip cannot. Capturing gives way half as much."""

    def __init__(self, open_frames: Callable[[], Frames], send: Send) -> None:
        self._open_frames = open_frames
        self.send = send
        self.stopping = threading.Event()

    def obey(self, command: object) -> None:
        """Take a command from the service, in the commands' thread."""

    def deliver(self, item: Any) -> None:
        """Take a frame, a gap, `Idle` or `Trouble`, in the capture thread."""
        raise NotImplementedError

    def step(self) -> None:
        """Work on what has been delivered, waiting no longer than `PULSE_S` for it."""
        raise NotImplementedError

    def finish(self) -> None:
        """Send what is left before the process ends."""

    def capture(self) -> None:
        """Read the source, and open it again whenever it fails."""
        while not self.stopping.is_set():
            try:
                self._read_source()
            except Exception as error:  # Drivers raise anything, and the camera must recover from all of it.
                self.deliver(Trouble(describe(error)))
                self.stopping.wait(RETRY_S)

    def _read_source(self) -> None:
        pulse_at = 0.0
        with closing(self._open_frames()) as frames:
            for item in frames:
                if self.stopping.is_set():
                    return
                if item or time.monotonic() - pulse_at >= PULSE_S:
                    pulse_at = time.monotonic()
                    self.deliver(item or Idle())


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return redact(f"{error.filename}: {error.strerror}")
    return redact(str(error) if isinstance(error, MillsightError) else f"{type(error).__name__}: {error}")


def run_worker(name: str, service: Pipe) -> None:
    """A camera's process. The first command is the function that makes its worker."""
    try:
        make_worker = service.receive()
        use_one_thread()  # Now that OpenCV is loaded.
        worker = make_worker(service.send)
        threading.Thread(target=_listen, args=(service, worker), daemon=True).start()
        # On Linux a thread keeps the priority that it starts with. Capturing must be the last to starve.
        _give_way(worker.niceness // 2)
        capture = threading.Thread(target=worker.capture, daemon=True)
        capture.start()
        _give_way(worker.niceness // 2)
        gc.freeze()
        while not worker.stopping.is_set():
            worker.step()
        worker.finish()
        capture.join(STOP_WITHIN_S / 4)
    except EOFError:
        pass
    except Exception as error:
        if not isinstance(error, MillsightError):
            part_log(name).exception("failed")
        service.send(Trouble(describe(error)))


def _give_way(niceness: int) -> None:
    if sys.platform != "win32":
        os.nice(niceness)


def _listen(service: Pipe, worker: Worker) -> None:
    with suppress(EOFError):
        while not isinstance(command := service.receive(), Stop):
            worker.obey(command)
    # If the service was killed, nobody else will end this process.
    worker.stopping.set()
    time.sleep(STOP_WITHIN_S)
    os._exit(0)
