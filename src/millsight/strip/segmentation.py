"""The published method: semantic segmentation of the strip and of a fixed polygon.

Lemos, da Silva and Nagy, "Automatic monitoring of steel strip positioning error based on semantic
segmentation", Int. J. Adv. Manuf. Technol. (2020), sections 3.3 and 3.4.
"""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.errors import ConfigError
from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.strip.method import NO_HINTS, Edge, Hints, Pose, Region
from millsight.strip.results import Status
from millsight.strip.settings import StripSettings

METHOD = "segmentation"

Part = Literal["strip", "reference"]
"""What a network segments. It is also the name of its graph and of its label class."""

Mask = NDArray[np.bool_]

# The deepest network halves its input three times.
SIZE_STEP_PX = 8
# A patch narrower than this share of the region is a glint on an empty table, not a strip.
MIN_STRIP_SHARE = 0.25
# Cuts the bridges, up to 4 px wide, that join the polygon to other mill parts.
OPENING = np.ones((5, 5), np.uint8)


class Segmentation:
    """Finds the edge and the camera's shift, each frame on its own. It gives no uncertainty."""

    def __init__(self, settings: StripSettings, model: Model) -> None:
        if settings.reference_roi and "reference" not in model.graphs:
            raise ConfigError(
                "this model was trained without reference_roi: remove it from the settings, or train with it"
            )
        self._reference_roi = settings.reference_roi
        self._model = model
        for part in model.graphs:
            model.session(part)  # Loaded now, so that the first frame is as quick as the rest.

    def segment(self, part: Part, view: Picture) -> Mask:
        """The pixels of `view` that the network takes for `part`, before any clean-up."""
        (probability,) = self._model.run(part, network_input(view)[None])
        return probability[0, : view.shape[0], : view.shape[1]] > 0.5

    def find_edge(self, frame: Picture, region: Region, hints: Hints = NO_HINTS) -> Edge | Status:
        return strip_edge(self.segment("strip", region.upright(frame)), region)

    def find_pose(self, frame: Picture, time_s: float) -> Pose | Status:
        assert self._reference_roi
        centre = polygon_centroid(self.segment("reference", self._reference_roi.crop(frame)))
        return Pose(*centre) if centre else Status.REFERENCE_LOST

    def see_empty(self, frame: Picture, pose: Pose) -> None:
        """It learns nothing from one frame for the next."""

    def prepare(self) -> None:
        """So it has no upkeep."""


def network_input(view: Picture) -> Picture:
    """`view` as RGB, extended below and to the right to a size that every architecture takes."""
    below, right = (-size % SIZE_STEP_PX for size in view.shape[:2])
    padded = cv2.copyMakeBorder(view, 0, below, 0, right, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(padded, cv2.COLOR_GRAY2RGB) if padded.ndim == 2 else padded


def strip_edge(mask: Mask, region: Region) -> Edge | Status:
    """The top edge of the region's upright strip mask: the mean of its 40th to 60th percentiles."""
    steel = fill_holes(largest_component(mask))
    tops = np.sort(steel.argmax(axis=0)[steel.any(axis=0)])
    if len(tops) < MIN_STRIP_SHARE * mask.shape[1]:
        return Status.NO_STRIP
    outliers = int(0.4 * len(tops))
    middle = tops[outliers : len(tops) - outliers]
    # The edge lies half a pixel above the centre of the first pixel of steel.
    return region.edge(float(middle.mean()) - 0.5) if middle[0] > 0 else Status.EDGE_OUTSIDE


def polygon_centroid(mask: Mask) -> tuple[float, float] | None:
    """(x, y) of the fixed polygon: fill, erode, dilate, and take the largest component."""
    opened = cv2.dilate(cv2.erode(fill_holes(mask).view(np.uint8), OPENING), OPENING)
    return centroid(largest_component(opened > 0))


def centroid(mask: Mask) -> tuple[float, float] | None:
    rows, columns = np.nonzero(mask)
    return (float(columns.mean()), float(rows.mean())) if len(rows) else None


def largest_component(mask: Mask) -> Mask:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask


def fill_holes(mask: Mask) -> Mask:
    """Set every pixel that a flood from outside the picture does not reach."""
    flooded = np.pad(mask.astype(np.uint8), 1)
    cv2.floodFill(flooded, None, (0, 0), (2,))
    return flooded[1:-1, 1:-1] != 2
