"""Running items on a Dask cluster whose workers read the files themselves."""

import logging
import pickle
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from millsight.batch.pools import Function, Pending, work, worker_died
from millsight.core.errors import ConfigError, MillsightError

CONNECT_TIMEOUT_S = 10
RECOUNT_S = 5.0
"""How often to ask for the number of workers, which may join and leave during a run."""

log = logging.getLogger(__name__)


class Cluster:
    """A `Pool`. The scheduler runs a dead worker's items again."""

    def __init__(self, function: Function, address: str) -> None:
        self._address = address
        self._threads, self._recount_at = -1, 0.0
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"no Dask scheduler answers at {address}: {error}") from None
        self._open: set[Future] = set()
        # A task, not scattered data: the scheduler can make it again if the worker that holds it dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._packed = self._client.submit(bytes, pickle.dumps(function), pure=False)

    @property
    def size(self) -> int:
        self._recount()
        return max(self._threads, 1)

    def start(self, item: Any) -> Pending:
        future = self._submit(item)
        return Pending(lambda: self._finish(item, future), lambda timeout_s: self._ready(future, timeout_s))

    def _submit(self, item: Any) -> Future:
        if self._client.status != "running":
            raise self._lost()
        # Pickled, or Dask would search the item for tasks and rebuild its containers.
        future = self._client.submit(_work, _installed(), self._packed, pickle.dumps(item), pure=False)
        self._open.add(future)
        return future

    def _ready(self, future: Future, timeout_s: float) -> bool:
        if timeout_s and not future.done():
            self._recount()
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout_s)
        return bool(future.done() or self._client.status != "running")

    def _finish(self, item: Any, future: Future, alone: bool = False) -> Any:
        try:
            return future.result().opened()
        except KilledWorker:
            if alone:
                return worker_died(item)
        except (CancelledError, CommClosedError, ClosedClientError):
            raise self._lost() from None
        except ImportError as error:
            raise ConfigError(f"a worker at {self._address} is not set up: {error}") from None
        finally:
            self._open.remove(future)
            future.release()
        # Dask blames every item that a dying worker held. Only one that also dies alone is to blame.
        for other in self._open:
            with suppress(CancelledError):
                other.exception()
        return self._finish(item, self._submit(item), alone=True)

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


def _work(release: str, packed: bytes, item: bytes) -> Any:
    if (installed := _installed()) != release:
        raise ConfigError(f"a worker has Millsight {installed}, not {release}: results could differ")
    return work(packed, pickle.loads(item))


@cache
def _installed() -> str:
    return version("millsight")
