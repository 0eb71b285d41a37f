"""One mask file as levels: a grey value, or a colour packed into one number."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from millsight.formats.images import open_image
from millsight.formats.labels.marks import Mark, Mask, Size

COLOUR = 1 << 24
"""Levels from here up are colours."""
WHITE = 255
MAX_CLASS_LEVELS = 64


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
    levels: NDArray[np.int32]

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
        palette = (
            dict(zip(_palette_levels(image).tolist()[::-1], range(255, -1, -1), strict=True))
            if image.mode == "P"
            else {}
        )
    x, y, width, height = cv2.boundingRect((levels != 0).view(np.uint8))
    marked = levels[y : y + height, x : x + width]
    if not marked.size:
        return Survey(levels.shape[::-1], {0: levels.size}, frozenset(), palette, lossy)
    counts = _count(marked)
    counts[0] = counts.get(0, 0) + levels.size - marked.size
    steps = cv2.morphologyEx(
        marked if marked.dtype == np.uint8 else marked.astype(np.float64),
        cv2.MORPH_GRADIENT,
        np.ones((3, 3), np.uint8),
        borderValue=(0,),
        borderType=cv2.BORDER_CONSTANT,
    )
    solid = frozenset(_count(marked[steps == 0]))
    return Survey(levels.shape[::-1], {level: n for level, n in counts.items() if n}, solid, palette, lossy)


def rgb(level: int) -> tuple[int, int, int]:
    if level >= COLOUR:
        return level >> 16 & 255, level >> 8 & 255, level & 255
    grey = level if level <= WHITE else level >> 8
    return grey, grey, grey


def _count(levels: NDArray[Any]) -> dict[int, int]:
    if levels.dtype == np.uint8:
        return (
            {level: n for level, n in enumerate(Image.fromarray(levels).histogram()) if n}
            if levels.size
            else {}
        )
    values, counts = np.unique_counts(levels)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _levels(image: Image.Image) -> NDArray[Any]:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "P":
        table = _palette_levels(image)
        return table[np.asarray(image)]
    if len(image.getbands()) == 1:
        levels = np.asarray(image.convert("L") if image.mode == "1" else image)
        return (
            levels
            if levels.dtype == np.uint8
            else np.rint(levels * WHITE if levels.dtype.kind == "f" and levels.max() <= 1 else levels).astype(
                np.int32
            )
        )
    return _packed(np.asarray(image.convert("RGBA")))


def _palette_levels(image: Image.Image) -> NDArray[Any]:
    swatch = image.crop((0, 0, 256, 1))
    swatch.putdata(range(256))
    return _packed(np.asarray(swatch.convert("RGBA")))[0]


def _packed(pixels: NDArray[np.uint8]) -> NDArray[Any]:
    """Levels from RGBA. On a transparent sheet whatever is opaque is painted, even in black."""
    red, green, blue, alpha = cv2.split(pixels)
    grey = (red == green) & (green == blue)
    levels = (
        red
        if grey.all()
        else np.where(grey, red, COLOUR | red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue)
    )
    if alpha.min():
        return levels
    opaque = alpha > alpha.max() // 2
    return levels * opaque if levels[opaque].any() else opaque.view(np.uint8) * np.uint8(WHITE)
