"""Finding the edge: a small network marks it in each of a few columns, and a line is fitted to them."""

import math
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.strip.method import NO_HINTS, Edge, Hints, Region
from millsight.strip.results import Status

ROWS, COLUMNS = 192, 32
"""Every region is brought to this size. Rows carry the precision, so only columns are binned."""
MARKS = 16
"""Columns in which the network marks the edge."""
VIEWS = (Status.OK, Status.NO_STRIP, Status.EDGE_OUTSIDE, Status.OBSCURED)
"""What the network can make of a region as a whole, in the order of its output."""
ALONG = (np.arange(MARKS) + 0.5) / MARKS - 0.5
"""Where the marks are, in lengths of the region from its middle."""

UNKNOWN_TABLE = np.zeros((ROWS, COLUMNS, 3), np.uint8)
"""What the network is shown in place of the empty table, until that has been seen."""

SEES_TABLE = "sees_table"
"""The manifest's key that is true if the network takes the empty table beside the picture."""

ON_LINE_ROWS = 3.0
"""A mark this near the line is on it: wider than ragged edges, narrower than the gap to a guide."""
SIGNAL_SETTLES = 0.6
"""The share of the doubt whether there is any strip that the mill's signal takes away."""
SHARED_ERROR = 0.3
"""The share of a mark's error that all marks have in common, and which averaging cannot remove."""

_FIRST, _SECOND = np.array([(a, b) for a, b in combinations(range(MARKS), 2) if b - a in (3, 7, 11)]).T
_BETWEEN = (ALONG - ALONG[_FIRST, None]) / (ALONG[_SECOND] - ALONG[_FIRST])[:, None]
_EACH = np.eye(MARKS)
_LINES = _EACH[_FIRST, None] + _BETWEEN[..., None] * (_EACH[_SECOND] - _EACH[_FIRST])[:, None]
_OFF_LINES = (_LINES - _EACH).reshape(-1, MARKS)
"""Takes the marks' rows to their distances from each line through a pair of them."""
_POWERS = ALONG ** np.arange(3)[:, None]


@dataclass(frozen=True)
class Evidence:
    """What it takes to give an edge."""

    belief: float
    """That an edge is in view."""
    support: float
    """Marks on the line, weighted by the belief in each."""
    dissent: float
    """Marks off the line, as a share of those on it."""

    def reaches(self, needed: Evidence) -> bool:
        return (
            self.belief >= needed.belief and self.support >= needed.support and self.dissent <= needed.dissent
        )


PLAIN = Evidence(belief=0.9, support=3.5, dissent=0.3)
FAINT = Evidence(belief=0.5, support=2.5, dissent=1.0)


def binned(frame: Picture, region: Region) -> Picture:
    """The region as the network sees it: upright, RGB, (ROWS, COLUMNS, 3)."""
    crop = region.box.crop(frame)
    order = 1 if region.strip_side.horizontal else -1
    depth = crop.shape[:2][::order][0]
    # Halving averages pairs, and is several times faster than OpenCV's general area mean.
    rows = ROWS * 2 ** max(round(math.log2(depth / ROWS)), 0)
    columns = 4 * COLUMNS
    crop = cv2.resize(crop, (columns, rows)[::order])
    while rows > ROWS:
        rows, columns = rows // 2, max(columns // 2, COLUMNS)
        crop = cv2.resize(crop, (columns, rows)[::order])
    # Whole rows of memory are averaged faster still.
    crop = cv2.transpose(crop) if region.strip_side.horizontal else crop
    while len(crop) > COLUMNS:
        crop = cv2.addWeighted(crop[::2], 0.5, crop[1::2], 0.5, 0)
    crop = cv2.transpose(crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB))
    return crop[::-1] if region.flipped else crop


def marked_rows(edge: Edge, region: Region, along: NDArray[np.float64] = ALONG) -> NDArray[np.float64]:
    """The rows of the binned region at which `edge` crosses the marks' columns."""
    length, depth = region.size
    first = region.edge(0, 1)
    rows = (edge.position_px + edge.slope * along * length - first.position_px) * first.slope
    return (rows + 0.5) * ROWS / depth - 0.5


def find_edge(
    model: Model, picture: Picture, region: Region, hints: Hints = NO_HINTS, table: Picture = UNKNOWN_TABLE
) -> Edge | Status:
    """The edge in `picture`, which is `region` binned, or why there is none. `table` has no strip."""
    return read_edge(*_outputs(model, picture, table), region, hints)


def emptiness(model: Model, picture: Picture) -> float:
    """The belief that a binned region shows no strip. Without the old table, no mistake in it is repeated."""
    return _outputs(model, picture, UNKNOWN_TABLE)[1].item(VIEWS.index(Status.NO_STRIP))


def _outputs(
    model: Model, picture: Picture, table: Picture
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    shown = np.array([(picture, table) if model.manifest.get(SEES_TABLE) else picture])
    marks, beliefs = model.session("edge").run(["marks", "beliefs"], {"input": shown})
    return marks[0], beliefs[0]


def read_edge(
    marks: NDArray[np.float32], beliefs: NDArray[np.float32], region: Region, hints: Hints
) -> Edge | Status:
    """The edge that the network's output shows, or why it shows none.

    `marks` is (3, MARKS): each column's row, its standard deviation, and the belief in it.
    `beliefs` has one entry for each of `VIEWS`.
    """
    needed = FAINT if hints.tracked else PLAIN
    views = dict(zip(VIEWS, beliefs.tolist(), strict=True))
    in_view = views[Status.OK] + SIGNAL_SETTLES * hints.strip_present * views[Status.NO_STRIP]
    view = max(views, key=views.__getitem__)
    refusal = Status.OBSCURED if view is Status.OK else view
    if in_view < needed.belief:
        return refusal
    rows, sigmas, belief = marks.astype(np.float64)
    near = np.abs(_OFF_LINES @ rows).reshape(-1, MARKS) < ON_LINE_ROWS
    supports = near @ belief
    best = supports.argmax()
    on_line, support = near[best], supports.item(best)
    evidence = Evidence(in_view, support, sum(belief.tolist()) / support - 1)
    if not evidence.reaches(needed):
        return refusal

    weights = on_line * belief / sigmas**2
    total, first, second = (_POWERS @ weights).tolist()
    level, trend = (_POWERS[:2] @ (weights * rows)).tolist()
    determinant = total * second - first**2
    row, rise = (second * level - first * trend) / determinant, (total * trend - first * level) / determinant
    if not 0 <= row <= ROWS - 1:
        return Status.EDGE_OUTSIDE
    scatter = float(weights @ (rows - row - rise * ALONG) ** 2) / (support - 2)
    variance = second / determinant * max(scatter, 1) + SHARED_ERROR**2 * support / total
    length, depth = region.size
    px_per_row = depth / ROWS
    line = region.edge((row + 0.5) * px_per_row - 0.5, rise * px_per_row / length)
    faint = not evidence.reaches(PLAIN)
    return Edge(line.position_px, line.slope, px_per_row * variance**0.5, faint, support / MARKS)
