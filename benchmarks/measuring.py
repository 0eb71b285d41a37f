"""What the benchmarks share: where the data is, timing and tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

WORK = Path(os.environ.get("MILLSIGHT_WORK", Path(tempfile.gettempdir()) / "millsight-benchmarks"))
"""Simulated input and trained models, kept between runs. Delete it to rebuild from nothing."""


def data() -> Path:
    if "MILLSIGHT_DATA" not in os.environ:
        sys.exit("set MILLSIGHT_DATA to the folder that holds trials, surface and footage")
    return Path(os.environ["MILLSIGHT_DATA"])


def command(*arguments: object) -> str:
    """Run `millsight` as a user would, and return what it printed."""
    line = [sys.executable, "-m", "millsight", *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def median_ms(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
