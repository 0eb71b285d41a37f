"""Running items on a Dask cluster whose workers read the files themselves."""

import logging
import pickle
import time
import warnings
from concurrent.futures import CancelledError
from functools import cache
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker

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
        self._size, self._recount_at = 1, 0.0
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"no Dask scheduler answers at {address}: {error}") from None
        if not self._client.nthreads():
            log.info("waiting for a worker to join %s", address)
        # A task, not scattered data: the scheduler can make it again if the worker that holds it dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._packed = self._client.submit(bytes, pickle.dumps(function), pure=False)

    @property
    def size(self) -> int:
        if time.monotonic() > self._recount_at and self._client.status == "running":
            self._size = max(sum(self._client.nthreads().values()), 1)
            self._recount_at = time.monotonic() + RECOUNT_S
        return self._size

    def start(self, item: Any) -> Pending:
        if self._client.status != "running":
            raise self._lost()
        # Pickled, or Dask would search the item for tasks and rebuild its containers.
        future = self._client.submit(_work, _installed(), self._packed, pickle.dumps(item), pure=False)

        def result() -> Any:
            try:
                return future.result()
            except KilledWorker:
                return worker_died(item)
            except CancelledError:
                raise self._lost() from None
            except ImportError as error:
                raise ConfigError(f"a worker at {self._address} is not set up: {error}") from None
            finally:
                future.release()

        return result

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
