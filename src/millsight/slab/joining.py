"""From each camera's record to one verdict and one grinding list."""

from collections.abc import Iterable, Mapping
from functools import reduce

from millsight.core.geometry import Box, Side
from millsight.slab.coverage import Coverage
from millsight.slab.record import NEAR_MISSES, CameraRecord, Sighting
from millsight.slab.results import Patch, SlabFault, SlabResult, SlabVerdict
from millsight.slab.settings import LineSettings

JOIN_MM = 4.0
"""Sightings this close are one fault. Two cameras place the head about this far apart at worst."""

Placed = tuple[Patch, Sighting]


def join_slab(
    slab: str, line: LineSettings, records: Mapping[str, CameraRecord], threshold: float
) -> SlabResult:
    """The slab's result. A camera without a record was not seen."""
    coverage = Coverage(line, records)
    runs = coverage.runs.values()
    faults = [(run.place(s.candidate.box), s) for run in runs for s in run.record.faults]
    near_misses = [
        (patch, sighting)
        for run in runs
        for sighting in run.record.near_misses
        for patch in [run.place(sighting.candidate.box)]
        if not any(_touch(patch, fault) for fault, _ in faults)
    ]
    grinding_list = [_fault(group, coverage) for group in _groups(faults)]
    worst_misses = sorted((_fault(group, coverage) for group in _groups(near_misses)), key=lambda f: -f.score)
    unseen = list(coverage.unseen())
    uninspected = tuple(patch for patch, _ in unseen if patch)
    return SlabResult(
        slab=slab,
        verdict=SlabVerdict.INCOMPLETE if unseen else SlabVerdict.GRIND if faults else SlabVerdict.PASS,
        faults=tuple(sorted(grinding_list, key=lambda fault: (fault.face != "top", fault.along_mm))),
        near_misses=tuple(worst_misses[:NEAR_MISSES]),
        uninspected_mm=None if unseen and not uninspected else _length_covered_mm(uninspected),
        reasons=tuple(dict.fromkeys(reason for _, reason in unseen)),
        length_mm=coverage.length_mm,
        seen=tuple(run.place(run.box) for run in runs),
        uninspected=uninspected,
        head_rows={name: run.head_row for name, run in coverage.runs.items()},
        threshold=threshold,
    )


def _touch(a: Patch, b: Patch) -> bool:
    apart_mm = max(
        a.along_mm - b.end_mm, b.along_mm - a.end_mm, a.across_mm - b.right_mm, b.across_mm - a.right_mm
    )
    return a.face is b.face and apart_mm <= JOIN_MM


def _groups(sightings: list[Placed]) -> list[list[Placed]]:
    """Sightings that touch, directly or through others. Going from the head, only recent groups can grow."""
    done: list[list[Placed]] = []
    growing: list[list[Placed]] = []
    for patch, sighting in sorted(sightings, key=lambda placed: placed[0].along_mm):
        joined, apart = [(patch, sighting)], []
        for group in growing:
            if any(_touch(patch, other) for other, _ in group):
                joined += group
            elif max(other.end_mm for other, _ in group) + JOIN_MM < patch.along_mm:
                done.append(group)
            else:
                apart.append(group)
        growing = [*apart, joined]
    return done + growing


def _fault(group: list[Placed], coverage: Coverage) -> SlabFault:
    patches = [patch for patch, _ in group]
    largest, sighting = max(group, key=lambda placed: placed[0].length_mm * placed[0].width_mm)
    along_mm, end_mm = min(p.along_mm for p in patches), max(p.end_mm for p in patches)
    across_mm, right_mm = min(p.across_mm for p in patches), max(p.right_mm for p in patches)
    distances_mm = {
        side: max(across_mm - edge_mm if side is Side.LEFT else edge_mm - right_mm, 0.0)
        for side, edge_mm in coverage.edges_mm(largest.face, (along_mm + end_mm) / 2).items()
    }
    edge = min(distances_mm, key=distances_mm.__getitem__, default=None)
    return SlabFault(
        face=largest.face,
        edge=edge,
        kind=sighting.candidate.kind,
        score=max(seen.candidate.score for _, seen in group),
        from_head_mm=max(along_mm, 0.0) if coverage.runs[largest.camera].head_known else None,
        from_edge_mm=distances_mm[edge] if edge else None,
        length_mm=end_mm - along_mm,
        width_mm=right_mm - across_mm,
        along_mm=along_mm,
        across_mm=across_mm,
        camera=largest.camera,
        box=reduce(Box.union, (patch.box for patch in patches if patch.camera == largest.camera)),
        crop=sighting.crop,
    )


def _length_covered_mm(patches: Iterable[Patch]) -> float:
    total_mm, reached_mm = 0.0, float("-inf")
    for patch in sorted(patches, key=lambda patch: patch.along_mm):
        total_mm += max(patch.end_mm - max(patch.along_mm, reached_mm), 0)
        reached_mm = max(reached_mm, patch.end_mm)
    return total_mm
