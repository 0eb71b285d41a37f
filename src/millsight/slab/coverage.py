"""Which parts of a slab its cameras inspected, and where their pixels lie on it."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from millsight.core.geometry import Box, Side
from millsight.slab.record import CameraRecord, Stretch
from millsight.slab.results import Patch
from millsight.slab.settings import Face, LineCamera, LineSettings

WIDTH_TOLERANCE_MM = 100.0
"""More than a slab drifts sideways. Steel that looks this much narrower has lost its light."""

SHORTEST_NARROWING_MM = 50.0
"""A shorter stretch may be the corner of a head or a tail that is not square."""

SAME_LENGTH_MM = 10.0

NARROW = "part of the width is dark"

Unseen = tuple[Patch | None, str]
"""Where, if that is known, and why."""


@dataclass(frozen=True)
class CameraRun:
    """The record of a camera that saw steel, placed on the slab."""

    camera: LineCamera
    record: CameraRecord
    slab_length_mm: float | None = None

    @cached_property
    def _steel(self) -> list[int]:
        return [n for n, stretch in enumerate(self.record.stretches) if stretch.steel]

    @property
    def saw_head(self) -> bool:
        return self._is_end(self.record.stretches[: self._steel[0]][::-1])

    @property
    def saw_tail(self) -> bool:
        return self._is_end(self.record.stretches[self._steel[-1] + 1 :])

    def _is_end(self, beyond: list[Stretch]) -> bool:
        """Whether the steel gives way to background.

        If it does so at a frame's very border, frames may have been lost there, or the light. So that
        counts only if another camera saw both ends, and the same length.
        """
        agreed = (
            self.slab_length_mm is not None and abs(self.slab_length_mm - self.length_mm) < SAME_LENGTH_MM
        )
        next_seen = next((stretch for stretch in beyond if stretch.rows or not agreed), None)
        return next_seen is not None and next_seen.background

    @cached_property
    def box(self) -> Box:
        """All the steel that it saw."""
        steel = [self.record.stretches[n] for n in self._steel]
        x, right = (int(statistics.median(s.steel[end] for s in steel if s.steel)) for end in (0, 1))
        return Box(x, steel[0].start, right - x, steel[-1].stop - steel[0].start)

    @property
    def length_mm(self) -> float:
        return self.box.height * self.camera.row_mm

    @property
    def head_known(self) -> bool:
        return self.saw_head or (self.saw_tail and self.slab_length_mm is not None)

    @property
    def head_row(self) -> float:
        """Counted back from the tail if only other cameras saw the head; failing that, the first steel."""
        if not self.saw_head and self.saw_tail and self.slab_length_mm is not None:
            return self.box.bottom - self.slab_length_mm / self.camera.row_mm
        return self.box.y

    def place(self, box: Box) -> Patch:
        camera = self.camera
        across_mm = min(camera.across_mm(column, self.record.width_px) for column in (box.x, box.right))
        along_mm = (box.y - self.head_row) * camera.row_mm
        size_mm = box.height * camera.row_mm, box.width * camera.mm_per_px
        return Patch(camera.face, camera.name, box, along_mm, across_mm, *size_mm)

    def edge_mm(self, side: Side, along_mm: float) -> float | None:
        """Where across the line the slab's left or right edge is. None if this camera does not see it."""
        points = self.record.edges.get(side.opposite if self.camera.mirrored else side)
        if not points:
            return None
        rows, columns = np.transpose(points)
        column = np.interp(self.head_row + along_mm / self.camera.row_mm, rows, columns)
        return self.camera.across_mm(float(column) + 0.5, self.record.width_px)

    def unseen(self, tolerance_mm: float) -> Iterator[Unseen]:
        stretches, first, last = self.record.stretches, self._steel[0], self._steel[-1]
        for stretch in stretches[first : last + 1]:
            if stretch.rows and (reason := self._fault_of(stretch)):
                yield self._rows(stretch.start, stretch.stop), reason
        short_mm = max((self.slab_length_mm or 0) - self.length_mm, 0)
        short = round(short_mm / self.camera.row_mm)
        if not self.saw_head:
            lost = short * self.saw_tail or (first and stretches[first - 1].rows)
            yield self._rows(self.box.y - lost, self.box.y), "the head was not seen"
        if not self.saw_tail:
            lost = short or sum(stretch.rows for stretch in stretches[last + 1 : last + 2])
            yield self._rows(self.box.bottom, self.box.bottom + lost), "the tail was not seen"
        elif self.saw_head and short_mm > tolerance_mm:
            reason = f"{short_mm:.0f} mm less of the slab than another camera saw"
            yield self._rows(self.box.bottom, self.box.bottom + short), reason

    def _fault_of(self, stretch: Stretch) -> str | None:
        if stretch.steel is None:
            return stretch.reason or "black rows"
        lost_mm = (self.box.width - (stretch.steel[1] - stretch.steel[0])) * self.camera.mm_per_px
        if lost_mm > WIDTH_TOLERANCE_MM and stretch.rows * self.camera.row_mm > SHORTEST_NARROWING_MM:
            return NARROW
        return stretch.reason

    def _rows(self, start: int, stop: int) -> Patch | None:
        return self.place(Box(self.box.x, start, self.box.width, stop - start)) if stop > start else None


class Coverage:
    """Every camera's run along one slab."""

    def __init__(self, line: LineSettings, records: Mapping[str, CameraRecord]) -> None:
        self._line = line
        self._records = {camera.name: records.get(camera.name, CameraRecord()) for camera in line.cameras}
        runs = [
            CameraRun(camera, self._records[camera.name])
            for camera in line.cameras
            if any(stretch.steel for stretch in self._records[camera.name].stretches)
        ]
        self.length_mm = max((run.length_mm for run in runs if run.saw_head and run.saw_tail), default=None)
        self.runs = {run.camera.name: CameraRun(run.camera, run.record, self.length_mm) for run in runs}

    def edges_mm(self, face: Face, along_mm: float) -> dict[Side, float]:
        """Where across the line the edges of a face are, for those that some camera sees."""
        edges = {}
        for side, outermost in ((Side.LEFT, min), (Side.RIGHT, max)):
            seen = [run.edge_mm(side, along_mm) for run in self.runs.values() if run.camera.face is face]
            if known := [edge for edge in seen if edge is not None]:
                edges[side] = outermost(known)
        return edges

    def unseen(self) -> Iterator[Unseen]:
        """All that keeps the slab from passing, other than faults."""
        for camera in self._line.cameras:
            if run := self.runs.get(camera.name):
                found = [*run.unseen(self._line.length_tolerance_mm), *self._dark_beside(run)]
            else:
                found = list(self._without_steel(camera))
            yield from ((patch, f"{camera.name}: {reason}") for patch, reason in found)

    def _without_steel(self, camera: LineCamera) -> Iterator[Unseen]:
        """A camera may see only background if the slab is known to lie outside its view."""
        record = self._records[camera.name]
        width_px = record.width_px or max((run.record.width_px for run in self.runs.values()), default=0)
        width_mm = width_px * camera.mm_per_px
        edges = self.edges_mm(camera.face, 0)
        beside = len(edges) == 2 and not (
            edges[Side.LEFT] - width_mm < camera.position_mm < edges[Side.RIGHT]
        )
        if beside and record.stretches and all(stretch.background for stretch in record.stretches):
            return
        length_mm = max((run.length_mm for run in self.runs.values()), default=0)
        box = Box(0, 0, width_px, round(length_mm / camera.row_mm))
        patch = Patch(camera.face, camera.name, box, 0, camera.position_mm, length_mm, width_mm)
        yield patch if length_mm else None, "no steel in view" if record.width_px else "no frames"

    def _dark_beside(self, run: CameraRun) -> Iterator[Unseen]:
        """A camera that sees background where its neighbour sees steel further out is partly dark."""
        seen, view = run.place(run.box), run.place(Box(0, 0, run.record.width_px, 1))
        face = [other.place(other.box) for other in self.runs.values() if other.camera.face is seen.face]
        left_mm = max(view.across_mm, min(patch.across_mm for patch in face))
        right_mm = min(view.right_mm, max(patch.right_mm for patch in face))
        if right_mm - left_mm - seen.width_mm > WIDTH_TOLERANCE_MM:
            yield seen, NARROW
