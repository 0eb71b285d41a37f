"""The two units of work of `slab inspect`: a frame that stands alone, and a whole slab."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from millsight.batch.slab_folders import SlabFolder, missing_before
from millsight.batch.slab_judge import Judge
from millsight.batch.slab_rows import UNREADABLE, Places, Rows
from millsight.core.errors import InputError
from millsight.core.geometry import Box, Picture
from millsight.formats.images import read_image, write_image
from millsight.report.slab_overlay import overlay
from millsight.slab.inspector import SlabInspector
from millsight.slab.results import FrameResult, FrameVerdict, SlabResult

LaidFrames = list[tuple[str, Box]]
"""Each frame's name, and where it lies among its camera's rows."""


def inspect_frame(judge: Judge, places: Places, path: Path) -> Rows:
    places.overlay(path).unlink(missing_ok=True)
    picture = read_image(path, grey=True)
    result = judge.inspector().inspect(picture)
    rows = Rows()
    _add_frame(rows, places, path, picture, result)
    for fault in result.faults:
        size_mm = (
            [judge.mm_per_px * px for px in (fault.box.height, fault.box.width)] if judge.mm_per_px else []
        )
        rows.faults.append((places.name(path), fault.kind, fault.score, *astuple(fault.box), *size_mm))
    return rows


def inspect_slab(judge: Judge, places: Places, slab: SlabFolder) -> Rows:
    from millsight.report.page import write_page
    from millsight.report.slab import slab_blocks

    inspector, rows = judge.inspector(), Rows()
    inspector.begin(slab.name)
    laid = {
        camera: list(_follow(inspector, camera, paths, places, rows)) for camera, paths in slab.frames.items()
    }
    result = inspector.finish()
    rows.faults += _grinding_list(result, laid, places)
    report = places.report(slab.name)
    write_page(report, f"Slab {slab.name}", slab_blocks(result))
    verdict = result.slab, result.verdict, len(result.faults), result.uninspected_mm, result.length_mm
    rows.slabs.append((*verdict, "; ".join(result.reasons), report.relative_to(places.out).as_posix()))
    return rows


def _follow(
    inspector: SlabInspector, camera: str, paths: list[Path], places: Places, rows: Rows
) -> Iterator[tuple[str, Box]]:
    """Feed one camera's files to the inspector. Yields the `LaidFrames`."""
    line = inspector.line
    assert line is not None
    for path, missing in zip(paths, missing_before(paths), strict=True):
        if missing and line.numbered_frames:
            inspector.gap(camera=camera, frames=missing)
        places.overlay(path).unlink(missing_ok=True)
        try:
            picture = read_image(path, grey=True, bit_depth=line.bit_depth)
        except InputError as error:
            inspector.gap(camera=camera, reason="unreadable frame")
            rows.frames.append((places.name(path), FrameVerdict.NOT_INSPECTED, None, UNREADABLE))
            rows.problems.append(str(error))
            continue
        result = inspector.inspect(picture, camera)
        _add_frame(rows, places, path, picture, result)
        yield places.name(path), Box(0, result.first_row, picture.shape[1], len(picture))


def _add_frame(rows: Rows, places: Places, path: Path, picture: Picture, result: FrameResult) -> None:
    rows.frames.append((places.name(path), result.verdict, result.score, result.reason))
    if result.faults:
        write_image(places.overlay(path), overlay(picture, result))


def _grinding_list(
    result: SlabResult, laid: dict[str, LaidFrames], places: Places
) -> Iterator[tuple[object, ...]]:
    """A row for each fault. Its pixels are those in the frame that holds most of it."""
    for old in places.crops(result.slab).glob("fault_*.png"):
        old.unlink()
    for number, fault in enumerate(result.faults, 1):
        crop = places.crops(result.slab) / f"fault_{number}.png"
        write_image(crop, fault.crop)
        parts = [
            (name, part.moved(0, -frame.y))
            for name, frame in laid[fault.camera]
            if (part := fault.box.intersection(frame))
        ]
        name, box = max(parts, key=lambda part: part[1].area)
        yield (
            *(name, fault.kind, fault.score, *astuple(box)),
            *(fault.length_mm, fault.width_mm, fault.from_head_mm, fault.from_edge_mm, fault.across_mm),
            *(result.slab, fault.face, fault.edge, crop.relative_to(places.out).as_posix()),
        )
