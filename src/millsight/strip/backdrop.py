"""The part of the picture that the strip never covers, brought to a size at which shake is measured."""

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture, Side
from millsight.strip import patches
from millsight.strip.settings import StripSettings

WORKING_LINES = 540
"""Larger pictures are reduced by a whole factor to about this many lines."""
SHAKE_PX = 40
"""The furthest that a camera is taken to shake."""
BORDER_PX = 4
"""Patches keep this far from the backdrop's border, to stay in view when the camera shakes."""


class Backdrop:
    """`reference_roi`, and all that lies on the far side of `edge_roi` from the steel."""

    def __init__(self, settings: StripSettings, width: int, height: int) -> None:
        edge, reference = settings.edge_roi, settings.reference_roi
        assert reference is not None
        beyond = {
            Side.BOTTOM: Box(0, 0, width, edge.y),
            Side.TOP: Box(0, edge.bottom, width, height - edge.bottom),
            Side.RIGHT: Box(0, 0, edge.x, height),
            Side.LEFT: Box(edge.right, 0, width - edge.right, height),
        }[settings.strip_side]
        self.factor = factor = max(round(min(width, height) / WORKING_LINES), 1)
        box = reference.grown(SHAKE_PX * factor)
        box = (box.union(beyond) if beyond.area else box).intersection(Box(0, 0, width, height)) or reference
        self.size = box.width // factor, box.height // factor
        self._box = Box(box.x, box.y, self.size[0] * factor, self.size[1] * factor)
        self.pivot = self._to_working(np.array(edge.centre))
        """The middle of `edge_roi`, about which poses are given."""
        self.along_axis = 0 if settings.strip_side.horizontal else 1
        inside = self._grid(reference)
        outside = self._grid(beyond)
        outside = outside[np.abs(outside[:, None] - inside).max(2).min(1, initial=10**6) >= patches.SIZE]
        self.corners = np.concatenate([inside, outside])
        """(n, 2): where patches may be taken."""
        self.in_reference = np.arange(len(self.corners)) < len(inside)

    def of(self, frame: Picture) -> Picture:
        """The backdrop in `frame`, in grey."""
        crop = self._box.crop(frame)
        if self.factor > 1:
            crop = cv2.resize(crop, self.size)
        return crop.copy() if crop.ndim == 2 else cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)

    def _to_working(self, point: NDArray[np.float64]) -> NDArray[np.float64]:
        return (point - (self._box.x, self._box.y) + 0.5) / self.factor - 0.5

    def _grid(self, box: Box) -> NDArray[np.intp]:
        """The corners of patches that tile `box`: four at least, so that a small one can give a pose."""
        if not box.area:
            return np.empty((0, 2), np.intp)
        limit = np.maximum(np.array(self.size) - patches.SIZE - BORDER_PX, 0)
        first = np.minimum(np.maximum(self._to_working(np.array([box.x, box.y], float)), BORDER_PX), limit)
        last = np.clip(
            self._to_working(np.array([box.right, box.bottom], float)) - patches.SIZE, first, limit
        )
        xs, ys = (
            np.linspace(a, b, max(int((b - a) / (0.7 * patches.SIZE)) + 1, 2))
            for a, b in zip(first, last, strict=True)
        )
        return np.stack(np.meshgrid(xs, ys), 2).reshape(-1, 2).astype(np.intp)
