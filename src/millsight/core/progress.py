"""Progress of long work, shown on standard error."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sized

LOG_INTERVAL_S = 10.0


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a bar on a terminal and a log line now and then elsewhere."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, label, total, console=Console(stderr=True, markup=False), transient=True)
        return
    due = time.monotonic() + LOG_INTERVAL_S
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > due:
            logging.getLogger("millsight").info("%s: %d%s", label, done, f" of {total}" if total else "")
            due = time.monotonic() + LOG_INTERVAL_S
