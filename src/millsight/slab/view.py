"""A frame, with the things that the health check and every detector derive from it, made once."""

from functools import cached_property

import cv2
import numpy as np

from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.slab.boundary import Boundary, find_boundary

COARSE_WIDTH_PX = 1024
"""The boundary is found in a copy no wider than this."""


def grey(picture: Picture) -> Picture:
    if picture.dtype != np.uint8 or not (picture.ndim == 2 or picture.shape[2:] == (3,)):
        raise InputError(f"a frame must be 8-bit grey or RGB, not {picture.dtype} of shape {picture.shape}")
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


class View:
    """A grey picture of any size, with the rows in the order that they passed the camera."""

    def __init__(self, picture: Picture, mm_per_px: float | None = None) -> None:
        self.picture = grey(picture)
        self.mm_per_px = mm_per_px
        self._reduced = {1: self.picture}

    def reduced(self, factor: int) -> Picture:
        """Means of `factor` x `factor` blocks, for a power of two. Rows and columns left over are dropped."""
        if factor not in self._reduced:
            finer = self.reduced(factor // 2)
            rows, columns = (max(side // 2, 1) for side in finer.shape)
            whole = finer[: 2 * rows, : 2 * columns]
            self._reduced[factor] = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
        return self._reduced[factor]

    @property
    def coarse_factor(self) -> int:
        """The reduction at which the boundary is found."""
        return 1 << ((self.picture.shape[1] - 1) // COARSE_WIDTH_PX).bit_length()

    @cached_property
    def boundary(self) -> Boundary | None:
        """Where the steel is. None if there is none."""
        return find_boundary(self.reduced(self.coarse_factor), self.coarse_factor, self.picture.shape)
