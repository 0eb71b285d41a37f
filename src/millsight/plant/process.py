"""A camera's process as the service sees it: started, watched, ended when it hangs, and started again."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any

from millsight.plant.logs import part_log
from millsight.plant.views import Preview
from millsight.plant.worker import STOP_WITHIN_S, Send, Stop, Trouble, Worker, run_worker

HUNG_AFTER_S = 5.0
"""Longer than any time-out of a source, because ending the process loses the strip's setpoint."""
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
        self._job, self._receive, self._on_restart = job, receive, on_restart
        self._log = part_log(name)
        self._lock = threading.RLock()
        self._process: BaseProcess | None = None
        self._commands: SimpleQueue[object] = SimpleQueue()
        self._deadline = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=name, daemon=True)

    @property
    def pid(self) -> int | None:
        with self._lock:
            return self._process.pid if self._process else None

    def start(self) -> None:
        self._thread.start()

    def send(self, command: object) -> None:
        """Never waits. A process that is down misses it, so `job` must describe the present state."""
        with self._lock:
            if self._process:
                self._commands.put(command)

    def watch(self) -> None:
        """End the process if it has been silent for too long."""
        with self._lock:
            if self._process and time.monotonic() > self._deadline:
                self._report("the camera or its process has hung")
                self._process.kill()

    def stop(self) -> None:
        self._stopping.set()
        self.send(Stop())

    def join(self) -> None:
        """After `stop`, wait for the last messages."""
        self._thread.join(STOP_WITHIN_S)
        with self._lock:
            if self._process:
                self._process.kill()
        self._thread.join(STOP_WITHIN_S)

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            started_at = time.monotonic()
            try:
                self._run_once()
            except OSError as error:
                self._report(f"its process cannot be started: {error}")
            if not self._stopping.wait(started_at + RESTART_EVERY_S - time.monotonic()):
                self._on_restart()

    def _run_once(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=run_worker, args=(self.name, theirs), daemon=True)
        with theirs:
            process.start()
        with self._lock:
            self._process, self._commands = process, SimpleQueue()
            self._deadline = time.monotonic() + START_WITHIN_S
            self._commands.put(self._job())
            if self._stopping.is_set():
                self.send(Stop())
        sender = threading.Thread(target=_send_all, args=(self._commands, ours), daemon=True)
        sender.start()
        self._receive_all(ours)
        with self._lock:
            self._process = None
            self._commands.put(None)
        process.kill()
        process.join()
        sender.join()
        ours.close()
        if not self._stopping.is_set():
            self._report(self.problem or f"its process ended with code {process.exitcode}")

    def _receive_all(self, connection: Connection) -> None:
        while True:
            try:
                message = connection.recv()
            except (EOFError, OSError):
                return
            self._deadline = time.monotonic() + HUNG_AFTER_S
            if not isinstance(message, Preview):  # Pictures also come from a camera that cannot measure.
                self._report(message.problem if isinstance(message, Trouble) else None)
            try:
                self._receive(message)
            except Exception:
                self._log.exception("a result could not be handled")

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            if problem:
                self._log.warning("%s", problem)
            else:
                self._log.info("working again")


def _send_all(commands: SimpleQueue[object], connection: Connection) -> None:
    """In its own thread, as a hung process takes nothing from its pipe."""
    with suppress(OSError):
        while (command := commands.get()) is not None:
            connection.send(command)
