"""What the edge's region shows without a strip. It tells the strip from a rail beside it."""

import cv2
import numpy as np

from millsight.core.geometry import Picture
from millsight.strip.edge import COLUMNS, ROWS, UNKNOWN_TABLE
from millsight.strip.method import Pose, Region

FADING = 0.97
"""Of the held picture's detail at each new one. The clearest stays, until it is some seconds old."""
MAX_SHIFT_ROWS = 24
"""A camera that has moved further looks at too much that the picture does not hold."""


class EmptyTable:
    def __init__(self, region: Region) -> None:
        self._region = region
        self._held: tuple[Picture, Pose] | None = None
        self._detail = 0.0

    def see(self, picture: Picture, pose: Pose) -> None:
        """Take a binned picture that shows no strip."""
        detail = float(cv2.absdiff(picture[1:], picture[:-1]).mean())
        self._detail *= FADING
        if detail >= self._detail:
            self._held, self._detail = (picture, pose), detail

    def at(self, pose: Pose) -> Picture:
        """The table as a camera at `pose` would see it."""
        if self._held is None:
            return UNKNOWN_TABLE
        picture, then = self._held
        shift_px = pose.shift_x_px - then.shift_x_px, pose.shift_y_px - then.shift_y_px
        return shaken(picture, self._region, Pose(*shift_px, pose.turn_rad - then.turn_rad))


def shaken(picture: Picture, region: Region, shake: Pose) -> Picture:
    """`picture`, which is `region` binned, after the scene has moved by `shake` about the region's middle."""
    length, depth = region.size
    order = 1 if region.strip_side.horizontal else -1
    along_px, across_px = (shake.shift_x_px, shake.shift_y_px)[::order]
    rows_per_px = region.edge(0, 1).slope * ROWS / depth
    rows, rise = across_px * rows_per_px, order * shake.turn_rad * rows_per_px * length / COLUMNS
    if abs(rows) > MAX_SHIFT_ROWS:
        return UNKNOWN_TABLE
    matrix = np.array([[1, 0, along_px * COLUMNS / length], [rise, 1, rows - rise * (COLUMNS - 1) / 2]])
    return cv2.warpAffine(picture, matrix, (COLUMNS, ROWS), borderMode=cv2.BORDER_REPLICATE)
