"""What one camera has seen of one slab. Rows are counted from its first frame, gaps included."""

from dataclasses import dataclass, field

import cv2

from millsight.core.geometry import Box, Picture, Side
from millsight.slab.boundary import Boundary
from millsight.slab.results import Candidate

NEAR_MISSES = 20
EDGE_STEP_ROWS = 50
CROP_MARGIN_PX = 64
CROP_LIMIT_PX = 512


@dataclass(frozen=True)
class Stretch:
    """Rows that fared alike. With no columns of steel and no reason, they show the background."""

    start: int
    stop: int
    steel: tuple[int, int] | None = None
    """The start and stop of its columns."""
    reason: str | None = None
    """Why they were not inspected."""

    @property
    def rows(self) -> int:
        return self.stop - self.start

    @property
    def background(self) -> bool:
        return self.steel is None and self.reason is None


@dataclass(frozen=True)
class Sighting:
    """A candidate, with its box in the camera's rows, and a picture of it."""

    candidate: Candidate
    crop: Picture


@dataclass
class CameraRecord:
    width_px: int = 0
    stretches: list[Stretch] = field(default_factory=list)
    edges: dict[Side, list[tuple[int, float]]] = field(default_factory=dict)
    """(row, column) along each edge in view, by its side of the picture."""
    faults: list[Sighting] = field(default_factory=list)
    near_misses: list[Sighting] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.stretches[-1].stop if self.stretches else 0

    def add_unseen(self, rows: int, reason: str) -> None:
        self.stretches.append(Stretch(self.rows, self.rows + rows, None, reason))

    def add_seen(self, rows: int, boundary: Boundary | None, reason: str | None) -> None:
        """Add photographed rows. `reason` is why any steel in them was not inspected."""
        first = self.rows
        if boundary is None:
            self.stretches.append(Stretch(first, first + rows))
            return
        box = boundary.box
        parts = (
            Stretch(first, first + box.y),
            Stretch(first + box.y, first + box.bottom, (box.x, box.right), reason),
            Stretch(first + box.bottom, first + rows),
        )
        self.stretches += [part for part in parts if part.rows]
        for side, edge in boundary.edges.items():
            samples = [(first + row, float(edge[row])) for row in range(box.y, box.bottom, EDGE_STEP_ROWS)]
            self.edges.setdefault(side, []).extend(samples)

    def add_candidate(self, candidate: Candidate, picture: Picture, first_row: int, is_fault: bool) -> None:
        """Keep a candidate in `picture`, whose top is at `first_row`, if it is a fault or nearly one."""
        kept = self.faults if is_fault else self.near_misses
        if not is_fault and len(kept) == NEAR_MISSES:
            mildest = min(range(NEAR_MISSES), key=lambda n: kept[n].candidate.score)
            if kept[mildest].candidate.score >= candidate.score:
                return
            del kept[mildest]
        kept.append(Sighting(candidate.moved(first_row), crop_around(candidate.box, picture)))

    def withdraw_from(self, row: int) -> None:
        """Drop the sightings that start in `row` or later."""
        for kept in self.faults, self.near_misses:
            kept[:] = [sighting for sighting in kept if sighting.candidate.box.y < row]


def crop_around(box: Box, picture: Picture) -> Picture:
    """A copy of a box and its surroundings, reduced if it is large."""
    crop = box.grown(CROP_MARGIN_PX).crop(picture)
    scale = min(CROP_LIMIT_PX / max(crop.shape), 1)
    size = [max(round(scale * side), 1) for side in crop.shape[::-1]]
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
