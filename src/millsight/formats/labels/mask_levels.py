"""One mask file as levels: a grey value, or a colour packed into one number."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from millsight.core.geometry import Box
from millsight.formats.images import open_image
from millsight.formats.labels.marks import Mark, Mask, Size

COLOUR = 1 << 24
"""Levels from here up are colours."""
WHITE = 255
FAINT = 32
"""Greys below this are class numbers or, in a soft mask, noise."""


@dataclass(frozen=True)
class Survey:
    """What a mask file holds."""

    size: Size
    counts: dict[int, int]
    """The number of pixels of each level."""
    solid: frozenset[int]
    """The levels that fill a square of 3 by 3 somewhere, as the steps of a soft edge do not."""
    palette: dict[int, int]
    """Each level's place in the file's palette, if it has one."""
    lossy: bool


@dataclass(frozen=True, eq=False)
class Painted(Mark):
    """The pixels of a mask file that have one of some levels."""

    path: Path
    levels: NDArray[np.integer]

    def draw(self, mask: Mask) -> None:
        with open_image(self.path) as image:
            levels = _levels(image)
        if levels.dtype == np.uint8:
            mask |= cv2.LUT(levels, np.isin(np.arange(256), self.levels).view(np.uint8)).view(bool)
        else:
            mask |= np.isin(levels, self.levels)


def survey(path: Path) -> Survey:
    with open_image(path) as image:
        levels, lossy = _levels(image), image.format == "JPEG"
        palette = _palette_levels(image).tolist() if image.mode == "P" else []
    marked = Box(*cv2.boundingRect((levels != 0).view(np.uint8))).crop(levels)
    counts = _count(marked) + Counter({0: levels.size - marked.size})
    places = {level: palette.index(level) for level in counts if level in palette}
    return Survey(levels.shape[::-1], counts, _solid(marked), places, lossy)


def rgb(level: int) -> tuple[int, int, int]:
    if level >= COLOUR:
        return level >> 16 & 255, level >> 8 & 255, level & 255
    grey = level if level <= WHITE else level >> 8
    return grey, grey, grey


def _count(levels: NDArray[Any]) -> Counter[int]:
    if levels.dtype == np.uint8 and levels.size:
        return Counter({level: n for level, n in enumerate(Image.fromarray(levels).histogram()) if n})
    values, counts = np.unique_counts(levels)
    return Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)))


def _solid(levels: NDArray[Any]) -> frozenset[int]:
    across = (levels[:, :-2] == levels[:, 1:-1]) & (levels[:, 2:] == levels[:, 1:-1])
    middle = levels[1:-1, 1:-1]
    down = (levels[:-2, 1:-1] == middle) & (levels[2:, 1:-1] == middle)
    return frozenset(_count(middle[across[:-2] & across[1:-1] & across[2:] & down]))


def _levels(image: Image.Image) -> NDArray[Any]:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "P":
        return cv2.LUT(np.asarray(image), _palette_levels(image))
    if len(image.getbands()) > 1:
        return _packed(np.asarray(image.convert("RGBA")))
    levels = np.asarray(image.convert("L") if image.mode == "1" else image)
    if levels.dtype.kind == "f":
        levels = np.rint(levels * WHITE if levels.max() <= 1 else levels)
    return levels if levels.dtype == np.uint8 else levels.astype(np.int32)


def _palette_levels(image: Image.Image) -> NDArray[Any]:
    swatch = image.crop((0, 0, 256, 1))
    swatch.putdata(range(256))
    return _packed(np.asarray(swatch.convert("RGBA")))[0]


def _packed(pixels: NDArray[np.uint8]) -> NDArray[Any]:
    """Levels from RGBA. On a transparent sheet whatever is opaque is painted, even in black."""
    red, green, blue, alpha = np.moveaxis(pixels, 2, 0)
    levels = np.ascontiguousarray(red)
    if not (grey := (red == green) & (green == blue)).all():
        levels = np.where(grey, red, COLOUR | red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue)
    if alpha.min():
        return levels
    opaque = alpha > alpha.max() // 2
    return levels * opaque if levels[opaque].any() else opaque.view(np.uint8) * np.uint8(WHITE)
