"""Whether a frame looks like those that a model was trained on: its exposure, texture and scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat

from millsight.core.geometry import Box
from millsight.core.settings import Settings
from millsight.slab.view import View

PATCH_PX = 64
PATCHES = (3, 8)
"""The look of a frame is the median over a grid of patches, so that a fault does not change it."""
FINE_PX, COARSE_PX = 2, 8
FLOOR = 0.15
"""Grey levels of roughness that 8-bit rounding alone gives."""

SPREAD_MARGIN = 0.35
"""Frames may lie this share of the training frames' range outside it, beyond the trait's own margin."""
SCALE_MARGIN = 1.3


@dataclass(frozen=True)
class Trait:
    name: str
    margin: float
    """A factor that training's augmentation covers."""
    less: str
    more: str


TRAITS = (
    Trait("exposure", 1.5, "darker", "brighter"),
    Trait("texture", 1.3, "smoother", "rougher"),
    Trait("scale", 1.25, "finer in grain", "coarser in grain"),
    Trait("texture", 1.25, "less streaked along the slab", "more streaked along the slab"),
)


class Familiar(Settings):
    """The range of each trait's logarithm over the training frames."""

    least: tuple[float, float, float, float]
    most: tuple[float, float, float, float]
    mm_per_px: PositiveFloat | None = None

    @classmethod
    def of(cls, looks: Sequence[NDArray[np.float64]], mm_per_px: float | None) -> "Familiar":
        least, most = (tuple(limit(looks, axis=0).round(3).tolist()) for limit in (np.min, np.max))
        return cls(least=least, most=most, mm_per_px=mm_per_px)

    def difference(self, view: View) -> str | None:
        """How a view differs from the training frames, if by too much."""
        if (
            self.mm_per_px
            and view.mm_per_px
            and abs(np.log(view.mm_per_px / self.mm_per_px)) > np.log(SCALE_MARGIN)
        ):
            return f"scale ({view.mm_per_px:g} mm a pixel; trained at {self.mm_per_px:g})"
        for trait, value, least, most in zip(TRAITS, look(view), self.least, self.most, strict=True):
            margin = np.log(trait.margin) + SPREAD_MARGIN * (most - least)
            if not least - margin <= value <= most + margin:
                return (
                    f"{trait.name} ({trait.less if value < least else trait.more} than the training frames)"
                )
        return None


def look(view: View) -> NDArray[np.float64]:
    """The logarithms of `TRAITS`, on the steel."""
    steel = (view.boundary.box if view.boundary else Box(0, 0, *view.picture.shape[::-1])).crop(view.picture)
    if min(steel.shape) < 2 * COARSE_PX:
        steel = view.picture
    side = min(PATCH_PX, *steel.shape) // COARSE_PX * COARSE_PX
    rows, columns = (
        ((np.arange(count) + 0.5) / count * (length - side)).astype(int)
        for count, length in zip(PATCHES, steel.shape, strict=True)
    )
    column = np.concatenate([steel[y : y + side, x : x + side] for y in rows for x in columns]).astype(
        np.float32
    )

    def steps(block_px: int) -> list[NDArray[np.float32]]:
        blocks = cv2.resize(column, None, fx=1 / block_px, fy=1 / block_px, interpolation=cv2.INTER_AREA)
        patches = blocks.reshape(-1, side // block_px, side // block_px)
        return [np.abs(np.diff(patches, axis=axis)).mean((1, 2)) + FLOOR for axis in (1, 2)]

    level = column.reshape(-1, side * side).mean(1) + 1
    (fine_along, fine_across), (along, across) = steps(FINE_PX), steps(COARSE_PX)
    fine, coarse = fine_along + fine_across, along + across
    traits = (
        level,
        np.sqrt(fine * coarse) / level,
        coarse / fine,
        (fine_across + across) / (fine_along + along),
    )
    return np.log(np.median(traits, axis=1)).astype(np.float64)
