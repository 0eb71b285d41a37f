"""Places on this machine where a function runs on items, and what a worker does wherever it is."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from logging.handlers import BufferingHandler
from typing import Any, Protocol

from millsight.core.errors import InputError

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "OPENCV_FOR_THREADS_NUM")
MAX_WINDOWS_PROCESSES = 61
MAX_WARNINGS = 1000

Function = Callable[[Any], Any]

log = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Pending:
    """An item that has been handed out."""

    result: Callable[[], Any]
    """Waits for its result. Called once."""
    ready: Callable[[float], bool] = lambda _: True
    """Whether a worker has finished it, or does within so many seconds."""


class Pool(Protocol):
    """Runs one function on the items given to it."""

    @property
    def size(self) -> int:
        """How many items keep every worker busy."""

    def start(self, item: Any) -> Pending: ...

    def close(self) -> None: ...


def use_one_thread() -> None:
    """Keep the numerical libraries to the calling thread, whether or not they are loaded yet."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(1)


def attempt(function: Function, item: Any) -> Any:
    """`function(item)`, or why its input could not be read."""
    try:
        return function(item)
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds on to pictures.


@dataclass(frozen=True)
class Reply:
    """What a worker sends back."""

    result: Any
    spent_s: float = 0.0
    warnings: Sequence[tuple[str, int, str]] = ()
    """The logger, level and text of each. Nobody reads a worker's own log."""

    def opened(self) -> Any:
        for name, level, text in self.warnings:
            logging.getLogger(name).log(level, "%s", text)
        return self.result


def work(packed: bytes, item: Any) -> Reply:
    """A worker's task. Each thread loads the pickled function once, so its model's sessions last the run."""
    thread = threading.get_ident()
    function = _unpack(packed, thread)
    logger, heard = logging.getLogger("millsight"), BufferingHandler(MAX_WARNINGS)
    heard.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    logger.addHandler(heard)
    started_s = time.monotonic()
    try:
        # PyTorch has one random generator a process, so two threads that train would not be repeatable.
        with _one_at_a_time if "torch" in sys.modules else nullcontext():
            result = attempt(function, item)
    finally:
        logger.removeHandler(heard)
    warnings = [(record.name, record.levelno, record.getMessage()) for record in heard.buffer]
    return Reply(result, time.monotonic() - started_s, warnings)


def worker_died(item: Any) -> InputError:
    return InputError(f"{item!s:.200}: its worker process died each time, perhaps for lack of memory")


@lru_cache(maxsize=2 * (os.cpu_count() or 1))
def _unpack(packed: bytes, _thread: int) -> Function:
    use_one_thread()
    return pickle.loads(packed)


class ThisProcess:
    size = 1

    def __init__(self, function: Function) -> None:
        self._function = function

    def start(self, item: Any) -> Pending:
        return Pending(lambda: attempt(self._function, item))

    def close(self) -> None:
        pass


@dataclass(eq=False)
class _Task:
    item: Any
    future: Future[Any]
    repeated: bool = False


class Processes:
    """Worker processes. A death takes all waiting items with it, so they are run again."""

    def __init__(self, function: Function, size: int) -> None:
        self.size = min(size, MAX_WINDOWS_PROCESSES) if sys.platform == "win32" else size
        self._packed = pickle.dumps(function)
        self._crew = _Crew(self._packed, self.size)
        self._tasks: list[_Task] = []

    def start(self, item: Any) -> Pending:
        task = _Task(item, self._crew.submit(item))
        self._tasks.append(task)
        return Pending(
            lambda: self._finish(task), lambda timeout_s: bool(wait([task.future], timeout_s).done)
        )

    def close(self) -> None:
        self._crew.close()

    def _finish(self, task: _Task) -> Any:
        if _lost(task.future) and not task.repeated:
            self._replace_crew()
        self._tasks.remove(task)
        if not _lost(task.future):
            return task.future.result().opened()
        # Only an item that also dies alone is to blame.
        with closing(_Crew(self._packed, 1)) as alone:
            future = alone.submit(task.item)
            return worker_died(task.item) if _lost(future) else future.result().opened()

    def _replace_crew(self) -> None:
        log.warning("a worker process died; its work is done again")
        self._crew.close()
        self._crew = _Crew(self._packed, self.size)
        for task in self._tasks:
            if _lost(task.future):
                task.future, task.repeated = self._crew.submit(task.item), True


def _lost(future: Future[Any]) -> bool:
    return isinstance(future.exception(), BrokenProcessPool)


class _Crew:
    """Processes that end as soon as they are closed, or as soon as this one is killed."""

    def __init__(self, packed: bytes, size: int) -> None:
        context = multiprocessing.get_context("spawn")
        lifeline, self._hold = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(size, context, _begin, (packed, lifeline))

    def submit(self, item: Any) -> Future[Any]:
        try:
            return self._executor.submit(_work, item)
        except BrokenProcessPool as error:
            lost: Future[Any] = Future()
            lost.set_exception(error)
            return lost

    def close(self) -> None:
        self._hold.close()
        self._executor.shutdown()


_packed = b""


def _begin(packed: bytes, lifeline: Any) -> None:
    global _packed
    _packed = packed
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _work(item: Any) -> Any:
    return work(_packed, item)
