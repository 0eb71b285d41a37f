"""A child process, and the pipe to it.

Not `multiprocessing`: its children run the parent's script again, and Ctrl-C reaches them as they start.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from millsight.batch.jobs import use_one_thread
from millsight.plant.logs import log_as_json

KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
"""Or glibc gives each frame's memory back, and faulting it in again takes a tenth of the process's time."""


class Pipe:
    """One thread may send while another receives. Both raise EOFError once the other end has gone."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: object) -> None:
        try:
            self._outgoing.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._outgoing.flush()
        except OSError:
            raise EOFError from None

    def receive(self) -> Any:
        try:
            return pickle.load(self._incoming)
        except OSError, pickle.UnpicklingError:
            raise EOFError from None


class Child(Pipe):
    """A process that calls `main` with its own end of the pipe."""

    def __init__(self, main: Callable[[Pipe], None]) -> None:
        apart: dict[str, Any]
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        else:
            apart = {"process_group": 0}
        line = [sys.executable, "-P", "-c", f"from {__name__} import run; run()"]
        self.process = subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**KEEP_MEMORY, **os.environ}, **apart
        )
        assert self.process.stdout and self.process.stdin
        super().__init__(self.process.stdout, self.process.stdin)
        self.send(main)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._incoming.close()
        with suppress(OSError):
            self._outgoing.close()


def run() -> None:
    """The child's side. The pipe moves off the standard streams, on which camera drivers print."""
    pipe = Pipe(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    log_as_json()
    use_one_thread()
    with suppress(EOFError):
        pipe.receive()(pipe)
    os._exit(0)  # A thread that hangs in a driver would hold up an ordinary exit.
