"""What an edge's region shows without a strip. It tells the strip from a rail beside it."""

import math

import cv2
import numpy as np

from millsight.core.geometry import Picture
from millsight.strip.edge import COLUMNS, ROWS, UNKNOWN_TABLE, marked_rows
from millsight.strip.method import Edge, Pose, Region

FADING = 0.97
"""Of the held picture's detail at each new one. The clearest stays, until it is some seconds old."""
MAX_SHIFT_ROWS = 24
"""A camera that has moved further looks at too much that the picture does not hold."""
KNOCKED_FRAMES = 30
"""One that stays that far off for so many frames has been knocked. Shake swings back sooner."""
PLAIN_SHARE = 0.8
"""Of an edge that shows, for what lies beyond it to be taken for the table."""
MARGIN = 3
"""Rows, or pixels if those are larger: how far an edge's blur reaches, and how far it moves in a frame."""
CARRIED_ROWS = 6
"""The mean of so many rows beside the strip stands in for the table under it."""

_ALONG = (np.arange(COLUMNS) + 0.5) / COLUMNS - 0.5


class EmptyTable:
    def __init__(self, region: Region, pivot: tuple[float, float]) -> None:
        """Poses are given about `pivot`."""
        self._region = region
        self._arm = complex(*region.box.centre) - complex(*pivot)
        self._held: tuple[Picture, Pose] | None = None
        self._detail = 0.0
        self._uncovered_rows = -math.inf
        """How much of the held picture is really the table."""
        self._last_row = math.inf
        self._frames_away = 0

    def see(self, picture: Picture, pose: Pose) -> None:
        """Take a binned picture that shows no strip."""
        detail = float(cv2.absdiff(picture[1:], picture[:-1]).mean())
        self._detail *= FADING
        if detail >= self._detail:
            self._held, self._detail, self._uncovered_rows = (picture, pose), detail, math.inf

    def see_beside(self, picture: Picture, pose: Pose, edge: Edge) -> None:
        """Take a binned picture with a strip, if it uncovers more of the table than any before it."""
        shake_rows = _across_rows(self._region, pose)
        away = self._held and abs(shake_rows - _across_rows(self._region, self._held[1])) > MAX_SHIFT_ROWS
        self._frames_away = self._frames_away + 1 if away else 0
        if self._frames_away >= KNOCKED_FRAMES:
            self.forget()
        if self._uncovered_rows == math.inf or edge.faint or edge.share < PLAIN_SHARE:
            return
        margin = MARGIN * max(ROWS / self._region.size[1], 1)
        rows = marked_rows(edge, self._region, _ALONG) - margin
        row = float(rows.mean()) - shake_rows
        # One frame alone may have taken a puddle's border for the edge.
        confirmed, self._last_row = abs(row - self._last_row) < margin, row
        if confirmed and row > self._uncovered_rows + 0.5:
            last = np.clip(rows.astype(np.intp) - 1, 0, ROWS - 1)
            carried = cv2.blur(picture, (1, CARRIED_ROWS), anchor=(0, CARRIED_ROWS - 1))[last, range(COLUMNS)]
            beside = (np.arange(ROWS)[:, None] <= last)[..., None]
            self._held, self._uncovered_rows = (np.where(beside, picture, carried), pose), row

    def forget(self) -> None:
        self._held, self._detail, self._uncovered_rows = None, 0.0, -math.inf

    def at(self, pose: Pose) -> Picture:
        """The table as a camera at `pose` would see it."""
        if self._held is None:
            return UNKNOWN_TABLE
        picture, then = self._held
        turn_rad = pose.turn_rad - then.turn_rad
        shift = complex(pose.shift_x_px - then.shift_x_px, pose.shift_y_px - then.shift_y_px)
        shift += 1j * turn_rad * self._arm
        return shaken(picture, self._region, Pose(shift.real, shift.imag, turn_rad))


def shaken(picture: Picture, region: Region, shake: Pose) -> Picture:
    """`picture`, which is `region` binned, after the scene has moved by `shake` about the region's middle."""
    length = region.size[0]
    order = 1 if region.strip_side.horizontal else -1
    along_px = shake.shift_x_px if region.strip_side.horizontal else shake.shift_y_px
    rows, rise = _across_rows(region, shake), order * shake.turn_rad * _rows_per_px(region) * length / COLUMNS
    if abs(rows) > MAX_SHIFT_ROWS:
        return UNKNOWN_TABLE
    matrix = np.array([[1, 0, along_px * COLUMNS / length], [rise, 1, rows - rise * (COLUMNS - 1) / 2]])
    return cv2.warpAffine(picture, matrix, (COLUMNS, ROWS), borderMode=cv2.BORDER_REPLICATE)


def _across_rows(region: Region, shake: Pose) -> float:
    across_px = shake.shift_y_px if region.strip_side.horizontal else shake.shift_x_px
    return across_px * _rows_per_px(region)


def _rows_per_px(region: Region) -> float:
    return region.edge(0, 1).slope * ROWS / region.size[1]
