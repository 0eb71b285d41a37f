"""Training frames at their working size, kept on disk so that memory does not grow with their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture
from millsight.evaluate.slab import TrueFault
from millsight.slab.network import steel_level
from millsight.slab.view import View

GOOD, ANY_KIND, IGNORED, OUTSIDE = 0, 253, 254, 255
"""Labels of pixels. Those between `GOOD` and `ANY_KIND` are the kinds of fault, from 1."""

Labels = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Sheet:
    """One frame on the shelf. Boxes are in working pixels."""

    path: Path
    shape: tuple[int, int]
    level: float
    steel: Box
    faults: tuple[tuple[int, Box], ...]
    """The label and the box of each."""

    def read(self, start: int = 0, stop: int | None = None) -> tuple[Picture, Labels]:
        """The frame and its labels, or some of their rows."""
        row_bytes = 2 * self.shape[1]
        with self.path.open("rb", buffering=0) as file:
            file.seek(start * row_bytes)
            contents = file.read(((stop or self.shape[0]) - start) * row_bytes)
        rows = np.frombuffer(contents, np.uint8).reshape(-1, 2, self.shape[1])
        return rows[:, 0], rows[:, 1]


def shelve(
    path: Path, view: View, faults: Sequence[TrueFault], reduction: int, kinds: Sequence[str]
) -> Sheet:
    working = view.reduced(reduction)
    whole = Box(0, 0, *working.shape[::-1])
    labels = np.zeros_like(working)
    placed = []
    for fault in sorted(faults, key=lambda fault: -fault.box.area):
        cover = covering(fault.box, reduction)
        if box := cover.intersection(whole):
            label = kinds.index(fault.kind) + 1
            box.crop(labels)[box.moved(-cover.x, -cover.y).crop(_pixels(fault, cover, reduction)) > 0] = label
            placed.append((label, box))
    np.stack([working, labels], axis=1).tofile(path)
    steel = view.boundary and covering(view.boundary.box, reduction).intersection(whole)
    return Sheet(path, (whole.height, whole.width), steel_level(working), steel or whole, tuple(placed))


def covering(box: Box, reduction: int) -> Box:
    """The pixels of a reduced picture that `box` touches."""
    x, y = box.x // reduction, box.y // reduction
    return Box(x, y, -(-box.right // reduction) - x, -(-box.bottom // reduction) - y)


def _pixels(fault: TrueFault, cover: Box, reduction: int) -> Picture:
    """The working pixels of `cover` that the fault touches, so that a hairline is not lost."""
    full = np.zeros((cover.height * reduction, cover.width * reduction), np.float32)
    fault.box.moved(-cover.x * reduction, -cover.y * reduction).crop(full)[:] = (
        1 if fault.mask is None else fault.mask
    )
    return cv2.resize(full, (cover.width, cover.height), interpolation=cv2.INTER_AREA)
