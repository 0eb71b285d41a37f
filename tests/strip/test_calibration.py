import math

import pytest

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box
from millsight.strip.calibration import middle_mm_per_px, perspective_from_points, scale_from_roll
from millsight.strip.settings import StripSettings

RECTANGLE_MM = [(0, 0), (1000, 0), (1000, 400), (0, 400)]


def seen(along_mm, across_mm):
    """A pinhole camera that looks across the table at a slant."""
    distance = 3 + across_mm / 1000
    return 350 + (along_mm - 500) / distance, 400 - across_mm / distance


def test_the_papers_roll_gives_the_papers_scale():
    assert scale_from_roll(400, 140) == pytest.approx(2.9, abs=0.05)


@pytest.mark.parametrize("sizes", [(0, 140), (math.nan, 140), (400, 5), (400, math.inf)])
def test_a_roll_that_cannot_give_a_scale_is_refused(sizes):
    with pytest.raises(ConfigError, match="roll"):
        scale_from_roll(*sizes)


def test_four_points_give_the_scale_of_a_slanting_camera():
    perspective = perspective_from_points([seen(*point) for point in RECTANGLE_MM], RECTANGLE_MM)
    settings = StripSettings(perspective=perspective, strip_side="bottom", edge_roi=Box(250, 300, 201, 76))
    assert seen(500, 200) == settings.edge_roi.centre
    assert middle_mm_per_px(settings) == pytest.approx(3.2**2 / 3, rel=0.005)


@pytest.mark.parametrize(
    ("picture_px", "said"),
    [
        ([(0, 0), (100, 0), (0, 50), (100, 50)], "same order"),
        ([(0, 0), (50, 1), (100, 0), (0, 50)], "on a line"),
        ([(0, 0), (100, 0), (100, 50)], "four points"),
    ],
)
def test_points_that_no_camera_could_see_are_refused(picture_px, said):
    with pytest.raises(ConfigError, match=said):
        perspective_from_points(picture_px, RECTANGLE_MM)
