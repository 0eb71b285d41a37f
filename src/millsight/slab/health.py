"""Whether a frame can be trusted to show the steel."""

import cv2
import numpy as np

from millsight.core.geometry import Box, Picture
from millsight.slab.boundary import BACKGROUND_LEVEL, runs
from millsight.slab.view import View

SMALLEST_SIDE_PX = 32

BLANK_ROWS = 4
"""This many identical rows were filled in, not photographed: even a dark sensor has noise."""

JPEG_BLOCK_PX = 8

CUT_STEP = 0.35
"""No head or tail is so square that a row is this much darker than its neighbour. A cut is."""

WHITE = 254
SATURATED_PX = 250_000
"""More white than the head's bright line can account for."""

SATURATED_SQUARE_PX = 128
"""A white square of this side could hide a fault. Highlights on real surfaces are smaller."""


def photographed_rows(frame: Picture) -> tuple[int, int]:
    """The start and stop of the longest run of rows that is not padding, or (0, 0) if all of it is."""
    sample = frame[:, :: max(frame.shape[1] // 8, 1)].copy()
    repeated = (sample[1:] == sample[:-1]).all(1)
    suspects = np.flatnonzero(repeated)
    repeated[suspects] = (frame[suspects] == frame[suspects + 1]).all(1)
    sound = np.ones(len(frame), bool)
    for start, stop in runs(repeated):
        if stop + 1 - start >= BLANK_ROWS and not _is_black_background(frame, start, stop + 1):
            sound[max(start - JPEG_BLOCK_PX, 0) : stop + 1 + JPEG_BLOCK_PX] = False
    start, stop = max(runs(sound), key=lambda run: run[1] - run[0], default=(0, 0))
    return (start, stop) if stop - start >= SMALLEST_SIDE_PX else (0, 0)


def is_cut(rows: Picture) -> bool:
    """Whether the brightness jumps from one of these rows to the next."""
    level = rows.mean(1)
    return bool(np.abs(np.diff(level)).max(initial=0) > CUT_STEP * level.max())


def is_saturated(view: View) -> bool:
    white = int(np.count_nonzero(view.picture[::8, ::8] >= WHITE)) * 64
    if white < SATURATED_SQUARE_PX**2 / 2:
        return False
    square = np.ones((SATURATED_SQUARE_PX // 16,) * 2, np.uint8)
    darkest = cv2.erode(view.reduced(16), square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return white > min(view.picture.size / 2, SATURATED_PX) or int(darkest.max()) >= WHITE - 1


def has_blank_columns(view: View, steel: Box) -> bool:
    """Whether a band of the steel has one level from top to bottom, as when a sensor tap fails."""
    rows = steel.crop(view.picture)[:: max(steel.height // 16, 1)]
    return any(stop - start >= SMALLEST_SIDE_PX for start, stop in runs(rows.min(0) == rows.max(0)))


def _is_black_background(frame: Picture, start: int, stop: int) -> bool:
    """Whether identical rows are the background of a camera that clips its black, at a head or a tail."""
    if (start == 0) == (stop == len(frame)) or np.median(frame[start]) > BACKGROUND_LEVEL:
        return False
    reach = 6 * JPEG_BLOCK_PX
    around = frame[max(start - reach, 0) : start + 1] if start else frame[stop - 1 : stop + reach]
    return bool(around.mean() > frame[start].mean() + BACKGROUND_LEVEL / 8) and not is_cut(around)
