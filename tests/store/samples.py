"""Small results to store: a slab 1000 mm long and 400 mm wide, under two cameras of 1 mm a pixel."""

import time

import numpy as np

from millsight.core.geometry import Box, Side
from millsight.slab.results import Patch, SlabFault, SlabResult, SlabVerdict
from millsight.slab.settings import Face, LineCamera, LineSettings
from millsight.strip.results import Measurement, Status

PATIENCE_S = 30
HEAD_ROW = 100
LINE = LineSettings(
    cameras=(
        LineCamera(name="left", face=Face.TOP, position_mm=0, mm_per_px=1),
        LineCamera(name="right", face=Face.TOP, position_mm=180, mm_per_px=1, mirrored=True),
    )
)
SEEN = (
    Patch(Face.TOP, "left", Box(20, HEAD_ROW, 236, 1000), 0, 20, 1000, 236),
    Patch(Face.TOP, "right", Box(16, HEAD_ROW, 240, 1000), 0, 180, 1000, 240),
)


def ok(error_mm):
    return Measurement(0, Status.OK, error_mm, 0.3)


def fault(along_mm=300, score=0.9):
    box, crop = Box(30, HEAD_ROW + along_mm, 20, 40), np.zeros((40, 20), np.uint8)
    return SlabFault(
        Face.TOP, Side.LEFT, "edge", score, along_mm, 10, 40, 20, along_mm, 30, "left", box, crop
    )


def slab_result(name, faults=(), near_misses=(), uninspected=()):
    verdict = SlabVerdict.INCOMPLETE if uninspected else SlabVerdict.GRIND if faults else SlabVerdict.PASS
    missed_mm = sum(patch.length_mm for patch in uninspected)
    heads = {"left": HEAD_ROW, "right": HEAD_ROW}
    return SlabResult(name, verdict, faults, near_misses, missed_mm, (), 1000, SEEN, uninspected, heads, 0.5)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
