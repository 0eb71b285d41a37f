"""Running items on a Dask cluster whose workers read the files themselves."""

import itertools
import logging
import pickle
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from millsight.batch.pools import Function, Pending, Reply, work, worker_died
from millsight.batch.release import release
from millsight.core.errors import ConfigError, InputError, MillsightError

CONNECT_TIMEOUT_S = 10
RECOUNT_S = 5.0
"""How often to ask for the number of workers, which may join and leave during a run."""
BATCH_S = 1.0
"""Quick items are sent this many seconds' worth at a time, as a task costs the scheduler milliseconds."""
MAX_BATCH = 64
TIMED_ITEMS = 16
"""How many items are timed before any are sent together."""

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Batch:
    """Items that travel as one task."""

    items: list[Any] = field(default_factory=list)
    future: Future | None = None
    replies: list[Reply] | None = None


class Cluster:
    """A `Pool`. The scheduler runs a dead worker's items again."""

    def __init__(self, function: Function, address: str) -> None:
        self._address = address
        self._threads, self._recount_at = -1, 0.0
        self._timed, self._spent_s = 0, 0.0
        self._filling = _Batch()
        self._sent: set[Future] = set()
        # Results are wanted in order, and Dask shuffles tasks of equal priority.
        self._priorities = itertools.count(0, -1)
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"no Dask scheduler answers at {address}: {error}") from None
        # A task, not scattered data: the scheduler can make it again if the worker that holds it dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._packed = self._client.submit(bytes, pickle.dumps(function), pure=False)

    @property
    def size(self) -> int:
        self._recount()
        return max(self._threads, 1) * self._batch_size

    @property
    def _batch_size(self) -> int:
        if self._timed < TIMED_ITEMS:
            return 1
        return max(int(BATCH_S / max(self._spent_s / self._timed, BATCH_S / MAX_BATCH)), 1)

    def start(self, item: Any) -> Pending:
        batch = self._filling
        batch.items.append(item)
        if len(batch.items) >= self._batch_size:
            self._future(batch)
        return Pending(partial(self._result, batch, len(batch.items) - 1), partial(self._ready, batch))

    def _future(self, batch: _Batch) -> Future:
        """The batch's task. It is sent now if it has not been, full or not."""
        if batch.future is None:
            if self._client.status != "running":
                raise self._lost()
            # Pickled, or Dask would search the items for tasks and rebuild their containers.
            items = pickle.dumps(batch.items)
            batch.future = self._client.submit(
                _work, release(), self._packed, items, pure=False, priority=next(self._priorities)
            )
            self._sent.add(batch.future)
            if batch is self._filling:
                self._filling = _Batch()
        return batch.future

    def _ready(self, batch: _Batch, timeout_s: float) -> bool:
        if batch.replies is not None:
            return True
        future = self._future(batch)
        if timeout_s and not future.done():
            self._recount()
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout_s)
        return bool(future.done() or self._client.status != "running")

    def _result(self, batch: _Batch, place: int) -> Any:
        if batch.replies is None:
            batch.replies = self._fetch(batch) or list(map(self._alone, batch.items))
        reply = batch.replies[place]
        if not isinstance(reply.result, InputError):
            self._timed, self._spent_s = self._timed + 1, self._spent_s + reply.spent_s
        return reply.opened()

    def _fetch(self, batch: _Batch) -> list[Reply] | None:
        """None if Dask has given up on the task, because every worker that held it died."""
        future = self._future(batch)
        try:
            return future.result()
        except KilledWorker:
            return None
        except CancelledError, CommClosedError, ClosedClientError:
            raise self._lost() from None
        except ImportError as error:
            raise ConfigError(f"a worker at {self._address} is not set up: {error}") from None
        finally:
            self._sent.remove(future)
            future.release()

    def _alone(self, item: Any) -> Reply:
        """Only an item that also dies while nothing else runs is to blame."""
        for other in self._sent:
            with suppress(CancelledError):
                other.exception()
        [reply] = self._fetch(_Batch([item])) or [Reply(worker_died(item))]
        return reply

    def _recount(self) -> None:
        if time.monotonic() > self._recount_at and self._client.status == "running":
            try:
                threads = sum(self._client.nthreads().values())
            except OSError:
                raise self._lost() from None
            if self._threads and not threads:
                log.info("waiting for a worker to join %s", self._address)
            self._threads, self._recount_at = threads, time.monotonic() + RECOUNT_S

    def close(self) -> None:
        self._client.close()

    def _lost(self) -> MillsightError:
        return MillsightError(f"lost the scheduler at {self._address}; run the command again to resume")


def _work(wanted: str, packed: bytes, items: bytes) -> list[Reply]:
    if release() != wanted:
        raise ConfigError(
            f"a worker has Millsight {release()}, not {wanted}: install the same, and restart it"
        )
    return [work(packed, item) for item in pickle.loads(items)]
