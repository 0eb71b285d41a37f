"""One function over many items: in this process, in worker processes, or on a Dask cluster."""

import itertools
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from millsight.batch.pools import Pool, Processes, ThisProcess, use_one_thread
from millsight.core.errors import InputError
from millsight.core.progress import progress

if TYPE_CHECKING:
    from millsight.batch.resume import Resume


AHEAD_PER_WORKER = 8
"""Items handed out and not yet yielded. Enough to ride out a slow item, few enough to keep memory flat."""
KEEP_EVERY_S = 0.5
"""While a slow item holds up the order, how often the results behind it are saved."""


@dataclass(frozen=True)
class Workers:
    """Where work runs: `jobs` processes (by default one a core), or the Dask scheduler at an address.

    Making one with `jobs=1` limits this process to one thread.
    """

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs == 1:
            use_one_thread()


def run[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    workers: Workers,
    label: str,
    resume: Resume | None = None,
) -> Iterator[R | InputError]:
    """`function` of each item, in order. An item whose input is bad gives an InputError, and the rest go on.

    `function` is pickled and sent to each worker once, so bind models and settings to it with
    `functools.partial`. An item whose worker dies is run again.
    """
    total = len(items) if isinstance(items, Sized) else None
    with closing(_results(function, items, workers, total, resume)) as results:
        yield from progress(results, label, total)


def _results[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    workers: Workers,
    total: int | None,
    resume: Resume | None,
) -> Generator[R | InputError]:
    with ExitStack() as stack:
        pool = stack.enter_context(closing(_open_pool(function, workers, total)))
        journal = stack.enter_context(closing(resume.open())) if resume else None
        started = (journal.start(item, pool.start) if journal else pool.start(item) for item in items)
        waiting = deque(itertools.islice(started, AHEAD_PER_WORKER * pool.size))
        if journal and not waiting:
            journal.complete = True
        while waiting:
            while not waiting[0].ready(KEEP_EVERY_S):
                for later in waiting:
                    later.ready(0)  # which makes the journal keep it
            result = waiting.popleft().result()
            waiting.extend(itertools.islice(started, max(AHEAD_PER_WORKER * pool.size - len(waiting), 0)))
            # Before the last result, as a caller who counts its items never asks for one more.
            if not waiting:
                if journal:
                    journal.complete = True
                stack.close()
            yield result


def _open_pool[T, R](function: Callable[[T], R], workers: Workers, total: int | None) -> Pool:
    if workers.scheduler:
        from millsight.batch.cluster import Cluster

        return Cluster(function, workers.scheduler)
    size = min(workers.jobs or os.process_cpu_count() or 1, sys.maxsize if total is None else total)
    return Processes(function, size) if size > 1 else ThisProcess(function)
