"""Writing simulated frames and slabs, in parallel."""

from functools import partial
from pathlib import Path

from millsight.batch.jobs import Workers, run
from millsight.core.errors import ConfigError
from millsight.formats.config import write_settings
from millsight.formats.tables import write_table
from millsight.simulate import slab_files
from millsight.simulate.slab import Slab, simulated_line
from millsight.slab.results import ScarfingKind
from millsight.slab.settings import LineFile

FIRST_SEED = 10**9
"""Far from the seeds that the shipped model and the benchmarks use."""

SEEDS_A_RUN = 10**6


def write_frames(
    out: Path, seed: int, faulty: int, clean: int, kinds: list[ScarfingKind], workers: Workers
) -> None:
    """Frames that stand alone, with masks and an index. The kinds of fault take turns."""
    _check_empty(out, "images", "masks", "index.csv")
    counts: dict[str | None, int] = {kind: len(range(n, faulty, len(kinds))) for n, kind in enumerate(kinds)}
    frames = slab_files.simulated_frames(FIRST_SEED + seed * SEEDS_A_RUN, counts | {None: clean})
    with write_table(out / "index.csv", {"image": str, "defective": bool, "group": str}) as write:
        (out / "masks").mkdir(exist_ok=True)
        (out / "masks" / "classes.txt").write_text("\n".join(slab_files.CLASSES) + "\n", encoding="utf-8")
        for row in run(partial(slab_files.write_frame, out), frames, workers, "Drawing frames"):
            write(row)  # type: ignore[arg-type]


def write_slabs(out: Path, seed: int, count: int, length_mm: float, cameras: int, workers: Workers) -> None:
    """Whole slabs, with their line.toml and the truth."""
    _check_empty(out, "slabs", "line.toml", "truth.csv")
    write_settings(out / "line.toml", LineFile(slab=simulated_line(cameras)))
    draw = partial(_write_slab, out, FIRST_SEED + seed * SEEDS_A_RUN, length_mm, cameras)
    with write_table(out / "truth.csv", slab_files.TRUTH_COLUMNS) as write:
        for rows in run(draw, range(count), workers, "Drawing slabs"):
            for row in rows:  # type: ignore[union-attr]
                write(row)


def _write_slab(
    out: Path, first_seed: int, length_mm: float, cameras: int, n: int
) -> list[tuple[object, ...]]:
    slab = Slab(first_seed + n, length_mm=length_mm, cameras=cameras)
    return slab_files.write_slab(out / "slabs" / f"slab_{n}", slab)


def _check_empty(out: Path, *names: str) -> None:
    """Files left from another run would no longer match the truth, and a plant's own would be lost."""
    if taken := [name for name in names if (out / name).exists()]:
        raise ConfigError(f"{out / taken[0]} is there already: delete it, or name another folder")
