import math

import numpy as np
import pytest

from millsight.core.geometry import Box, Side
from millsight.strip.method import Edge, Pose
from millsight.strip.scale import Scale
from millsight.strip.settings import Perspective, StripSettings

REGION = Box(100, 200, 401, 160)


def test_a_shift_and_a_turn_of_the_camera_leave_the_line_where_it_was():
    scale = Scale(StripSettings(mm_per_px=2, strip_side=Side.BOTTOM, edge_roi=REGION))
    turn, middle_y = 0.02, REGION.centre[1]
    # A level edge 30 px below the middle, turned about the middle, then moved 7 px right and 4 px down.
    row = middle_y + 30 / math.cos(turn) - 7 * math.tan(turn) + 4
    line = scale.line(Edge(row, math.tan(turn)), Pose(7, 4, turn))
    assert (line.across_mm, line.angle_rad) == pytest.approx((-2 * (middle_y + 30), 0), abs=1e-6)


def test_perspective_gives_true_distances_where_the_scale_changes():
    def row(across_mm):
        """A pinhole 3 m above the table, looking along it from 4 m away."""
        return 1000 * 3000 / (4000 + across_mm) - 400

    plane = [(-500, 0), (500, 0), (500, 1000), (-500, 1000)]
    points = [(300 + 1000 * along / (4000 + across), row(across)) for along, across in plane]
    perspective = Perspective(picture_px=points, plane_mm=plane)
    scale = Scale(StripSettings(perspective=perspective, strip_side=Side.BOTTOM, edge_roi=REGION))
    lines = [scale.line(Edge(row(across_mm)), Pose()) for across_mm in (100, 200, 900)]
    assert np.diff([line.across_mm for line in lines]) == pytest.approx([100, 700], abs=0.01)
    assert lines[0].mm_per_px == pytest.approx(4100**2 / 3e6, rel=0.01)
