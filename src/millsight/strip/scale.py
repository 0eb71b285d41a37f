"""From pixels to millimetres in the plane of the strip."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from millsight.core.geometry import Side
from millsight.strip.method import Edge, Pose, Region
from millsight.strip.settings import StripSettings

ARM_PX = 100
"""The distance between the two points of an edge that are carried into the plane."""


@dataclass(frozen=True)
class Line:
    """An edge in the plane of the strip, with shake removed."""

    across_mm: float
    """Where it passes the middle of `edge_roi`. It grows away from `strip_side`."""
    angle_rad: float
    mm_per_px: float
    """The scale across the edge, at the edge."""


class Scale:
    """Maps the picture of a camera at rest onto the plane of the strip."""

    def __init__(self, settings: StripSettings) -> None:
        self._region = Region(settings.edge_roi, settings.strip_side)
        if settings.perspective:
            points = settings.perspective.picture_px, settings.perspective.plane_mm
            matrix = cv2.getPerspectiveTransform(*np.array(points, np.float32))
        else:
            matrix = np.diag([settings.mm_per_px, settings.mm_per_px, 1])
            matrix = matrix if settings.strip_side.horizontal else matrix[[1, 0, 2]]
        self.matrix = matrix
        """Takes (x, y, 1) to a multiple of (along_mm, across_mm, 1)."""
        self._rows = matrix.tolist()
        x, y = settings.edge_roi.centre
        self._along_mm, across_mm = self.to_plane(x, y)
        step = -1 if settings.strip_side in (Side.BOTTOM, Side.RIGHT) else 1
        away = self.to_plane(x, y + step) if settings.strip_side.horizontal else self.to_plane(x + step, y)
        self._sign = 1 if away[1] > across_mm else -1
        self.px_sign = step
        """Whether `edge_px` grows (1) or shrinks (-1) as the error grows."""

    def to_plane(self, x: float, y: float) -> tuple[float, float]:
        """(along the rolling direction, across it), in millimetres."""
        along, across, weight = (a * x + b * y + c for a, b, c in self._rows)
        return along / weight, across / weight

    def line(self, edge: Edge, pose: Pose, region: Region | None = None) -> Line:
        """`edge`, as seen in `region` (by default `edge_roi`) by a camera at `pose`."""
        region = region or self._region
        here = self._steadied(region.point(edge.position_px), pose)
        ahead = self._steadied(region.point(edge.position_px + edge.slope * ARM_PX, ARM_PX), pose)
        beside = self._steadied(region.point(edge.position_px + 1), pose)
        gradient = (ahead[1] - here[1]) / (ahead[0] - here[0])
        return Line(
            self._sign * (here[1] + gradient * (self._along_mm - here[0])),
            self._sign * math.atan(gradient),
            abs(beside[1] - here[1] - gradient * (beside[0] - here[0])),
        )

    def _steadied(self, point: tuple[float, float], pose: Pose) -> tuple[float, float]:
        middle_x, middle_y = self._region.box.centre
        x, y = point[0] - middle_x - pose.shift_x_px, point[1] - middle_y - pose.shift_y_px
        cos, sin = math.cos(pose.turn_rad), math.sin(pose.turn_rad)
        return self.to_plane(middle_x + cos * x + sin * y, middle_y - sin * x + cos * y)
