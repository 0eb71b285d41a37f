"""The picture that checks a calibration: a grid of known size, laid over the plane of the strip."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.ticker import MaxNLocator

from millsight.core.geometry import Picture
from millsight.report.strip_overlay import EDGE, SETPOINT, draw_line, draw_measurement, draw_text
from millsight.strip.scale import Scale
from millsight.strip.settings import Point, StripSettings

GRID_LINES = 12
CROSS_SHARE = 0.015


def draw_calibration(frame: Picture, settings: StripSettings, points: Sequence[Point] = ()) -> Picture:
    """An RGB copy of `frame` with the regions, `points`, and a grid over `edge_roi` and those points."""
    canvas = draw_measurement(frame, settings, None)
    scale, box = Scale(settings), settings.edge_roi
    corners = [(x, y) for x in (box.x, box.right) for y in (box.y, box.bottom)]
    in_plane = np.array([scale.to_plane(*point) for point in (*corners, *points)])
    low, high = in_plane.min(axis=0), in_plane.max(axis=0)
    step_mm = np.diff(MaxNLocator(GRID_LINES, steps=[1, 2, 5, 10]).tick_values(0, max(high - low)))[0]
    for axis in 0, 1:
        for steps in np.arange(np.ceil(low[axis] / step_mm), high[axis] / step_mm + 1e-6):
            ends = np.array([low, high])
            ends[:, axis] = steps * step_mm
            draw_line(canvas, cv2.perspectiveTransform(ends[None], np.linalg.inv(scale.matrix))[0], SETPOINT)
    for point in points:
        for arm in CROSS_SHARE * len(canvas) * np.array([(1, 1), (1, -1)]):
            draw_line(canvas, [point - arm, point + arm], EDGE)
    draw_text(canvas, f"Each square is {step_mm:g} mm")
    return canvas
