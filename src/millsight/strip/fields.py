"""Interlaced pictures. Their two fields are two moments, and only the first is the frame's own time."""

from typing import Literal

import cv2

from millsight.core.geometry import Picture

COMB_RATIO = 1.12
"""Neighbouring lines differ more than lines two apart only where fields have moved. Noise gives 1."""
SAMPLED_COLUMNS = 32
REMEMBERED_FRAMES = 150
"""A camera that has shown combing is taken as interlaced for this long, whatever its stream says."""


def combed(picture: Picture) -> bool:
    sample = cv2.resize(picture, (SAMPLED_COLUMNS, len(picture)), interpolation=cv2.INTER_NEAREST)
    return cv2.norm(sample[:-2], sample[1:-1]) > COMB_RATIO * cv2.norm(sample[:-2], sample[2:]) + 1


def one_field(picture: Picture, first_row: int) -> Picture:
    """`picture` from every other row, starting at `first_row`, with the rows between interpolated."""
    field, filled = picture[first_row::2], picture.copy()
    cv2.addWeighted(field[:-1], 0.5, field[1:], 0.5, 0, filled[first_row + 1 :: 2][: len(field) - 1])
    return filled


class Deinterlacer:
    """Passes progressive frames as they are."""

    def __init__(self, first_field: Literal["top", "bottom"]) -> None:
        self._first_row = 0 if first_field == "top" else 1
        self._frames_left = 0

    def __call__(self, frame: Picture, alone: bool) -> Picture:
        self._frames_left = REMEMBERED_FRAMES if combed(frame) else 0 if alone else self._frames_left - 1
        return one_field(frame, self._first_row) if self._frames_left > 0 else frame
