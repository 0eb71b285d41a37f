"""The method for a plant without labels: what is far from everything in its good frames is a fault.

Two signs are added. A pretrained backbone describes each patch, which is compared with a bank of good
ones. The fault network, taught with made-up marks, sees what is too small for a patch.
"""

from collections.abc import Callable

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from millsight.core.settings import Settings
from millsight.formats.models import Model
from millsight.slab import network
from millsight.slab.method import Detection
from millsight.slab.network import Plane
from millsight.slab.results import Candidate
from millsight.slab.view import View

METHOD = "all-good"
KIND = "unusual"

PATCH_PX = 14
WINDOW_PATCHES = 36
"""The backbone sees windows no longer than this, as its work grows with the square of their area."""

DISTANCE_SPREAD = 0.06
"""How much a good frame's greatest distance varies, as a share of the usual one."""
LEAST_EXCESS = -2.0
"""However usual a patch is, it can hide only so much of what the network sees."""
NETWORK_WEIGHT = 0.5


class Bank(Settings):
    """The manifest's account of the bank of good patches."""

    zoom: float = Field(gt=0, le=1)
    """The backbone's pixels to one of the frame's."""
    usual_distance: PositiveFloat
    """From the bank to the furthest patch of a typical good frame that it does not hold."""


def describe(view: View, zoom: float, backbone: Callable[[Plane], Plane]) -> Plane:
    """The backbone's features of a view: (rows, columns, features), a patch at a time."""
    rows, columns = (max(round(side * zoom / PATCH_PX), 2) for side in view.picture.shape)
    source = view.reduced(1 << int(-np.log2(zoom)))
    way = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    picture = cv2.resize(source, (columns * PATCH_PX, rows * PATCH_PX), interpolation=way)
    patches = (picture * np.float32(0.5 / network.steel_level(picture))).reshape(
        rows, PATCH_PX, columns, PATCH_PX
    )

    def features(window: Plane) -> Plane:
        down, _, across, _ = window.shape
        return backbone(window.reshape(1, 1, down * PATCH_PX, across * PATCH_PX)).reshape(down, across, -1)

    def cut(part: Plane, axis: int) -> list[Plane]:
        return np.array_split(part, -(-part.shape[axis] // WINDOW_PATCHES), axis)

    return np.vstack([np.hstack([features(window) for window in cut(band, 2)]) for band in cut(patches, 0)])


def smoothed(distances: Plane) -> Plane:
    return cv2.GaussianBlur(distances, (5, 5), 0.6)


class AnomalyDetector:
    def __init__(self, model: Model, threshold: float) -> None:
        self.threshold = threshold
        self._model = model
        self._reduction = model.settings(network.Scoring, "scoring").reduction
        self._bank = model.settings(Bank, "bank")
        for graph in ("faults", "backbone", "bank"):
            model.session(graph)

    def detect(self, view: View) -> Detection:
        run = self._model.run
        working = view.reduced(self._reduction)
        marks = network.cropped(run("faults", network.network_input(working))[0], working)
        features = describe(view, self._bank.zoom, lambda window: run("backbone", window)[0])
        distances = run("bank", features.reshape(-1, features.shape[2]))[0].reshape(features.shape[:2])
        excess = (smoothed(distances) / self._bank.usual_distance - 1) / DISTANCE_SPREAD
        logits = np.maximum(cv2.resize(excess, marks.shape[::-1]), LEAST_EXCESS) + NETWORK_WEIGHT * marks
        cell_px = network.CELL_PX * self._reduction
        return Detection(
            tuple(
                Candidate(network.in_frame(cells, cell_px, view.picture.shape), KIND, network.score_of(peak))
                for cells, peak in network.places(logits, lambda peak: peak - max(1.5, peak / 2))
            )
        )
