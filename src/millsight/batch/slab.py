"""Folders of frames through the slab inspector, into tables, overlays and slab reports."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from millsight.batch.jobs import Workers, run
from millsight.batch.resume import Resume
from millsight.batch.slab_folders import SlabFolder, find_slabs
from millsight.batch.slab_judge import Judge
from millsight.batch.slab_rows import (
    GRINDING_COLUMNS,
    OWN_PICTURE,
    SIZE_COLUMNS,
    TABLES,
    Places,
    Rows,
    unread,
)
from millsight.batch.slab_work import inspect_frame, inspect_slab
from millsight.core.errors import ConfigError, InputError
from millsight.formats.files import check_not_input
from millsight.formats.images import find_images
from millsight.formats.tables import write_table
from millsight.slab.results import FrameVerdict, SlabVerdict


@dataclass
class Summary:
    """What a run found."""

    threshold: float
    frames: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(FrameVerdict, 0)))
    reasons: Counter[str] = field(default_factory=Counter)
    """Why frames were not inspected."""
    slabs: Counter[str] = field(default_factory=Counter)
    faults: int = 0
    problems: list[str] = field(default_factory=list)
    """Input that could not be processed."""

    def add(self, rows: Rows) -> None:
        for _, verdict, _, reason in rows.frames:
            self.frames[verdict] += 1
            if reason and verdict == FrameVerdict.NOT_INSPECTED:
                self.reasons[reason.partition(":")[0]] += 1
        self.slabs.update(row[1] for row in rows.slabs)
        self.faults += len(rows.faults)
        self.problems += rows.problems

    def figures(self) -> dict[str, Any]:
        figures = {"threshold": self.threshold, "frames": self.frames, "faults": self.faults}
        optional = {"not_inspected_because": self.reasons, "slabs": self.slabs}
        return figures | {name: counts for name, counts in optional.items() if counts}


def inspect_folder(
    images: Path,
    judge: Judge,
    out: Path,
    workers: Workers,
    suffix: str = ".csv",
    inputs: Sequence[Path | None] = (),
) -> Summary:
    """Inspect a file or a folder, and write the results into `out`. An interrupted run resumes."""
    summary = Summary(judge.inspector().threshold)
    places = Places(images.resolve() if images.is_dir() else images.absolute().parent, out.resolve())
    if out.exists() and not out.is_dir():
        raise ConfigError(f"{out} is a file: --out names a folder")
    files = _find_frames(places.images if images.is_dir() else images.absolute(), places)
    tables = {name: dict(columns) for name, columns in TABLES.items()}
    if judge.line:
        tables["faults"] |= GRINDING_COLUMNS
        results = _whole_slabs(judge, places, *find_slabs(places.images, files, judge.line), workers)
    else:
        tables["faults"] |= SIZE_COLUMNS if judge.mm_per_px else {}
        del tables["slabs"]
        results = _frames_alone(judge, places, files, workers)
    with ExitStack() as stack:
        writers: dict[str, Callable[[Sequence[Any]], None]] = {}
        for name, columns in tables.items():
            check_not_input(out / f"{name}{suffix}", inputs)
            writers[name] = stack.enter_context(write_table(out / f"{name}{suffix}", columns))
        for rows in results:
            summary.add(rows)
            for name, write in writers.items():
                for row in getattr(rows, name):
                    write(row)
    return summary


def _find_frames(images: Path, places: Places) -> list[Path]:
    """The frames, less the pictures of an earlier run whose results lie among them."""
    if any(images.is_relative_to(places.out / folder) for folder in ("overlays", "crops")):
        raise ConfigError(f"{images} is where this run's pictures would go: name another --out")
    if frames := [path for path in find_images(images) if not OWN_PICTURE.search(places.name(path))]:
        return frames
    raise InputError(f"{images}: holds only the results of an earlier run")


def _frames_alone(judge: Judge, places: Places, files: list[Path], workers: Workers) -> Iterator[Rows]:
    resume = Resume(places.journal, Rows, [judge, places], lambda path: [path], lambda p: [places.overlay(p)])
    results = run(partial(inspect_frame, judge, places), files, workers, "Inspecting frames", resume)
    for path, rows in zip(files, results, strict=True):
        yield unread(places, [path], rows) if isinstance(rows, InputError) else rows


def _whole_slabs(
    judge: Judge, places: Places, slabs: list[SlabFolder], strays: list[Path], workers: Workers
) -> Iterator[Rows]:
    resume = Resume(
        places.journal, Rows, [judge, places], lambda s: s.files, lambda s: [places.report(s.name)]
    )
    results = run(partial(inspect_slab, judge, places), slabs, workers, "Inspecting slabs", resume)
    for slab, rows in zip(slabs, results, strict=True):
        if isinstance(rows, InputError):
            rows = unread(places, slab.files, rows)
            rows.slabs.append((slab.name, SlabVerdict.INCOMPLETE, 0, None, None, rows.problems[0], None))
        yield rows
    reason = "not in the folder of a camera of the line"
    yield Rows(
        frames=[(places.name(path), FrameVerdict.NOT_INSPECTED, None, reason) for path in strays],
        problems=[
            f"{folder}: holds frames that are {reason}" for folder in dict.fromkeys(p.parent for p in strays)
        ],
    )
