"""Pictures, and places in them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from numpy.typing import NDArray

Picture = NDArray[Any]
"""8-bit pixels as a player shows them: (rows, columns) if grey, (rows, columns, 3) if RGB."""


class Side(StrEnum):
    """A side of the picture."""

    TOP = "top"
    BOTTOM = "bottom"
    LEFT = "left"
    RIGHT = "right"

    @property
    def opposite(self) -> Side:
        return Side({"top": "bottom", "bottom": "top", "left": "right", "right": "left"}[self])

    @property
    def horizontal(self) -> bool:
        """Whether this side of the picture runs from left to right."""
        return self in (Side.TOP, Side.BOTTOM)


@dataclass(frozen=True)
class Box:
    """A rectangle of whole pixels. `x` and `y` are its first column and row."""

    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        """One past the last column."""
        return self.x + self.width

    @property
    def bottom(self) -> int:
        """One past the last row."""
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        """(x, y), with pixel centres at whole numbers."""
        return self.x + (self.width - 1) / 2, self.y + (self.height - 1) / 2

    def crop(self, picture: Picture) -> Picture:
        """A view of the part of `picture` inside this box."""
        return picture[max(self.y, 0) : max(self.bottom, 0), max(self.x, 0) : max(self.right, 0)]

    def moved(self, columns: int, rows: int) -> Box:
        return Box(self.x + columns, self.y + rows, self.width, self.height)

    def scaled(self, factor: int) -> Box:
        """The same place in a picture that is `factor` times as large."""
        return Box(factor * self.x, factor * self.y, factor * self.width, factor * self.height)

    def grown(self, margin: int) -> Box:
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def intersection(self, other: Box) -> Box | None:
        if self.x >= other.x + other.width or other.x >= self.x + self.width:  # Most pairs end here.
            return None
        x, y = max(self.x, other.x), max(self.y, other.y)
        width, height = min(self.right, other.right) - x, min(self.bottom, other.bottom) - y
        return Box(x, y, width, height) if width > 0 and height > 0 else None

    def union(self, other: Box) -> Box:
        """The smallest box that holds both."""
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)
