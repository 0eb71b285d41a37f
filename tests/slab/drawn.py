"""Small drawn slabs at 1 mm a pixel, and a detector of the white squares that stand for faults on them."""

import cv2
import numpy as np

from millsight.core.geometry import Box
from millsight.slab.inspector import SlabInspector
from millsight.slab.method import Detection
from millsight.slab.results import Candidate
from millsight.slab.settings import LineCamera, LineSettings

ROWS, COLUMNS = 250, 512
HEAD, TAIL, LEFT, RIGHT = 100, 1150, 60, 860


class WhiteSquares:
    threshold = 0.5

    def __init__(self, unfamiliar=None):
        self._unfamiliar = unfamiliar

    def detect(self, view):
        _, _, stats, _ = cv2.connectedComponentsWithStats((view.picture > 225).view(np.uint8))
        boxes = [Box(*row[:4].tolist()) for row in stats[1:]]
        return Detection(tuple(Candidate(box, "middle", 0.9) for box in boxes), self._unfamiliar)


def photograph(is_steel, seed=0):
    rng = np.random.default_rng(seed)
    levels = np.where(is_steel, rng.normal(120, 9, is_steel.shape), rng.normal(10, 1, is_steel.shape))
    return levels.round().astype(np.uint8)


def face(*faults, head=HEAD, tail=TAIL):
    """The whole view of a line of two cameras."""
    is_steel = np.zeros((5 * ROWS, 912), bool)
    is_steel[head:tail, LEFT:RIGHT] = True
    picture = photograph(is_steel)
    for fault in faults:
        fault.crop(picture)[:] = 240
    return picture


def line(mirrored=False):
    """Two cameras that overlap from 400 to 512 mm."""
    return LineSettings(
        cameras=(
            LineCamera(name="left", face="top", position_mm=0, mm_per_px=1),
            LineCamera(name="right", face="top", position_mm=400, mm_per_px=1, mirrored=mirrored),
        )
    )


def frames(picture, mirrored=False):
    right = picture[:, 400:][:, :: -1 if mirrored else 1]
    views = {"left": picture[:, :COLUMNS], "right": right}
    return {name: [part.copy() for part in np.split(view, 5)] for name, view in views.items()}


def inspect_slab(cameras, settings=None, detector=None):
    """Feed each camera's frames, with None for one that is missing."""
    inspector = SlabInspector(detector or WhiteSquares(), settings or line())
    inspector.begin("S1")
    for name, pictures in cameras.items():
        for picture in pictures:
            inspector.gap(camera=name) if picture is None else inspector.inspect(picture, name)
    return inspector.finish()
