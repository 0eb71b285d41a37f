"""Where the steel is in a frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture


@dataclass(frozen=True, eq=False)
class Boundary:
    """The steel's outline, in the frame's pixels. Bites out of an edge lie inside it."""

    box: Box
    """Holds all the steel."""
    left_px: NDArray[np.float32] | None
    """The column of the left edge in every row of the frame. None if that edge is not in view."""
    right_px: NDArray[np.float32] | None
    head: bool
    """The steel starts within the frame."""
    tail: bool


def find_boundary(coarse: Picture, factor: int, shape: tuple[int, ...]) -> Boundary | None:
    return Boundary(Box(0, 0, shape[1], shape[0]), None, None, False, False)
