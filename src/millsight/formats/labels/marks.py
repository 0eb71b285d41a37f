"""What every label format is turned into. Here whole numbers are the corners of pixels, not their centres."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from millsight.core.geometry import Box

Mask = NDArray[np.bool_]
Points = NDArray[np.float64]
Size = tuple[int, int]
"""(width, height)"""

DEFAULT_CLASS = "defect"
LINE_WIDTH_PX = 3
MAX_COORDINATE = 1e7
ELLIPSE_CORNERS = 96


@dataclass(frozen=True, eq=False)
class Mark:
    """Something of one class, at some place in a frame."""

    kind: str

    @property
    def boxed(self) -> bool:
        """Whether this is only a box around the thing."""
        return False

    def draw(self, mask: Mask) -> None:
        raise NotImplementedError

    def fits(self, size: Size) -> bool:
        """Whether this can have been drawn on a frame of that size."""
        return True

    def boxes(self, size: Size) -> list[Box]:
        """A box for each connected region."""
        mask = np.zeros(size[::-1], bool)
        self.draw(mask)
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if not width:
            return []
        regions = cv2.connectedComponentsWithStats(Box(x, y, width, height).crop(mask).astype(np.uint8))[2]
        return [Box(x + dx, y + dy, w, h) for dx, dy, w, h, _ in regions[1:].tolist()]


@dataclass(frozen=True, eq=False)
class Outline(Mark):
    """A polygon, which covers the pixels whose centres are inside it; or a line or a point."""

    points: Points
    """(corners, 2), as x and y."""
    closed: bool = True
    relative: bool = False
    """The points are fractions of the frame's width and height."""

    def __post_init__(self) -> None:
        if not len(self.points) or not (np.abs(self.points) < MAX_COORDINATE).all():
            raise ValueError("a shape has no points, or points that are no place in a picture")

    @property
    def boxed(self) -> bool:
        sides = self.points - np.roll(self.points, 1, axis=0)
        return self.closed and len(sides) in (4, 5) and bool((np.abs(sides).min(axis=1) < 1e-9).all())

    def draw(self, mask: Mask) -> None:
        size = mask.shape[1], mask.shape[0]
        points = self._in_pixels(size)
        for box in self.boxes(size):
            local = points - (box.x, box.y)
            inside = (
                _inside(local, box.width, box.height)
                if self.closed
                else np.zeros((box.height, box.width), bool)
            )
            if not inside.any():  # a line, or a polygon too thin to cover any pixel's centre
                path = np.floor(np.vstack([local, local[-1:]])).astype(np.int32)
                cv2.polylines(inside.view(np.uint8), [path], self.closed, 1, LINE_WIDTH_PX - 1)
            box.crop(mask)[:] |= inside

    def fits(self, size: Size) -> bool:
        return bool(self.boxes(size))

    def boxes(self, size: Size) -> list[Box]:
        points = self._in_pixels(size)
        margin = 0 if self.closed else LINE_WIDTH_PX / 2
        x, y = np.ceil(points.min(axis=0) - margin - 0.5).astype(int).tolist()
        right, bottom = np.ceil(points.max(axis=0) + margin - 0.5).astype(int).tolist()
        box = Box(x, y, max(right - x, 1), max(bottom - y, 1)).intersection(Box(0, 0, *size))
        return [box] if box else []

    def _in_pixels(self, size: Size) -> Points:
        return self.points * size if self.relative else self.points


@dataclass(frozen=True, eq=False)
class Runs(Mark):
    """Runs of marked pixels, counted from 0 through the frame or through a box in it."""

    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    by_columns: bool
    within: Box | None = None

    def __post_init__(self) -> None:
        if (self.starts < 0).any() or (self.lengths < 0).any():
            raise ValueError("a run of pixels starts before the picture, or has a negative length")

    def draw(self, mask: Mask) -> None:
        part = self.within.crop(mask) if self.within else mask
        line = (part.T if self.by_columns else part).flat
        for start, length in zip(self.starts.tolist(), self.lengths.tolist(), strict=True):
            line[start : start + length] = True

    def fits(self, size: Size) -> bool:
        frame = Box(0, 0, *size)
        box = self.within or frame
        return frame.union(box) == frame and bool((self.lengths <= box.area - self.starts).all())


@dataclass(frozen=True)
class Label:
    """What one source says about one frame."""

    source: Path
    names: Sequence[str]
    """What the frame may be called, the likeliest first. Each may have folders before it."""
    marks: Sequence[Mark] = ()
    size: Size | None = None
    tags: Sequence[str] = ()
    """Classes given to the frame as a whole."""


def as_points(values: Any) -> Points:
    """Points from x, y, x, y … or from pairs."""
    numbers = np.array(values, np.float64)
    if numbers.size % 2:
        raise ValueError("a shape has an x without its y")
    return numbers.reshape(-1, 2)


def rectangle(left: float, top: float, right: float, bottom: float) -> Points:
    return as_points([left, top, right, top, right, bottom, left, bottom])


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> Points:
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
    return np.column_stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)])


def turned(points: Points, degrees: float, about: ArrayLike) -> Points:
    """The points, turned clockwise as seen on a screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    pivot = np.asarray(about)
    return (points - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot if degrees else points


def alternating(kind: str, counts: Any, by_columns: bool, within: Box) -> list[Mark]:
    """The mark, if any, in run lengths that take turns: background, marked, background …"""
    lengths = np.array(counts, np.int64)
    if (lengths < 0).any() or lengths.sum() > within.area:
        raise ValueError("a mask's runs do not fit its size")
    starts = np.cumsum(lengths) - lengths
    return [Runs(kind, starts[1::2], lengths[1::2], by_columns, within)] if lengths[1::2].any() else []


def _inside(corners: Points, width: int, height: int) -> Mask:
    """Which pixel centres a polygon holds. OpenCV also fills those it touches, which moves an edge."""
    crossings = np.zeros((height, width + 1), np.uint8)
    for (x0, y0), (x1, y1) in zip(corners.tolist(), np.roll(corners, 1, axis=0).tolist(), strict=True):
        rows = np.arange(*np.ceil([min(y0, y1) - 0.5, max(y0, y1) - 0.5]).clip(0, height).astype(int))
        if len(rows):
            columns = np.ceil(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5)
            crossings[rows, columns.clip(0, width).astype(int)] ^= 1
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1).view(bool)
