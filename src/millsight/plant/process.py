"""A camera's process as the service sees it: started, watched, ended when it hangs, and started again."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from millsight.plant.child import Child
from millsight.plant.logs import part_log
from millsight.plant.views import Preview
from millsight.plant.worker import STOP_WITHIN_S, Send, Stop, Trouble, Worker, run_worker

HUNG_AFTER_S = 10.0
"""Longer than a source's time-outs together, because ending the process loses a setpoint or a slab."""
START_WITHIN_S = 60.0
RESTART_EVERY_S = 3.0


class CameraProcess:
    """`job` says what a new process is to run. `receive` gets its messages, in a thread of their own."""

    def __init__(
        self,
        name: str,
        job: Callable[[], Callable[[Send], Worker]],
        receive: Callable[[Any], None],
        on_restart: Callable[[], None] = lambda: None,
    ) -> None:
        self.name = name
        self.problem: str | None = None
        self.heard = False
        self.quiet = False
        """Leave it to the caller to tell of problems."""
        self._job, self._receive, self._on_restart = job, receive, on_restart
        self._log = part_log(name)
        self._lock = threading.RLock()
        self._child: Child | None = None
        self._commands: SimpleQueue[object] = SimpleQueue()
        self._deadline = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=name, daemon=True)

    @property
    def pid(self) -> int | None:
        child = self._child
        return child.process.pid if child else None

    def start(self) -> None:
        self._thread.start()

    def send(self, command: object) -> None:
        """Never waits. A process that is down misses it, so `job` must describe the present state."""
        with self._lock:
            if self._child:
                self._commands.put(command)

    def watch(self) -> None:
        """End the process if it has been silent for too long."""
        with self._lock:
            if self._child and time.monotonic() > self._deadline:
                self._report("the camera or its process has hung")
                self._child.process.kill()

    def stop(self) -> None:
        self._stopping.set()
        self.send(Stop())

    def join(self, deadline: float) -> None:
        """After `stop`, wait for the last messages, and end the process if they have not come in time."""
        self._thread.join(deadline - time.monotonic())
        if child := self._child:
            child.process.kill()
        self._thread.join(STOP_WITHIN_S)

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            started_at = time.monotonic()
            try:
                self._run_once()
            except (OSError, EOFError) as error:
                self._report(f"its process cannot be started: {error}")
            if not self._stopping.wait(started_at + RESTART_EVERY_S - time.monotonic()):
                self._on_restart()

    def _run_once(self) -> None:
        child = Child(partial(run_worker, self.name))
        if not self.quiet:
            part_log(self.name, pid=child.process.pid).info("its process starts")
        with self._lock:
            self._child, self._commands = child, SimpleQueue()
            self._deadline = time.monotonic() + START_WITHIN_S
            self._commands.put(self._job())
            if self._stopping.is_set():
                self.send(Stop())
        sender = threading.Thread(target=_send_all, args=(self._commands, child), daemon=True)
        sender.start()
        with suppress(EOFError):
            while True:
                self._take(child.receive())
        with self._lock:
            self._child = None
            self._commands.put(None)
        child.process.kill()
        sender.join()
        child.close()
        if not self._stopping.is_set():
            self._report(self.problem or f"its process ended with code {child.process.returncode}")

    def _take(self, message: object) -> None:
        self._deadline, self.heard = time.monotonic() + HUNG_AFTER_S, True
        if not isinstance(message, Preview):  # Pictures also come from a camera that cannot measure.
            self._report(message.problem if isinstance(message, Trouble) else None)
        try:
            self._receive(message)
        except Exception:
            self._log.exception("a result could not be handled")

    def _report(self, problem: str | None) -> None:
        before, self.problem = self.problem, problem
        if problem != before and not self.quiet:
            if problem:
                self._log.warning("%s", problem)
            else:
                self._log.info("working again")


@contextmanager
def running(processes: Sequence[CameraProcess]) -> Iterator[None]:
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.stop()
        deadline = time.monotonic() + STOP_WITHIN_S
        for process in processes:
            process.join(deadline)


def _send_all(commands: SimpleQueue[object], child: Child) -> None:
    """In its own thread, as a hung process takes nothing from its pipe."""
    with suppress(EOFError):
        while (command := commands.get()) is not None:
            child.send(command)
