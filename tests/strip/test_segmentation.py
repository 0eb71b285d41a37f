import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box, Side
from millsight.core.signals import Signals
from millsight.formats.models import Model
from millsight.strip.gauge import StripGauge
from millsight.strip.method import Region
from millsight.strip.results import Status
from millsight.strip.segmentation import fill_holes, largest_component, polygon_centroid, strip_edge
from millsight.strip.settings import StripSettings
from tests.strip_footage import CENTRED_ROW, colour_model, drawn

REGION = Region(Box(0, 100, 50, 40), Side.BOTTOM)
SHAKING = StripSettings(
    mm_per_px=2.5, strip_side="bottom", edge_roi=Box(8, 50, 144, 60), reference_roi=Box(10, 4, 44, 36)
)


def below(tops):
    return np.arange(40)[:, None] >= np.array(tops)


@given(arrays(bool, (9, 13)))
def test_holes_are_filled_as_scipy_fills_them(mask):
    assert (fill_holes(mask) == ndimage.binary_fill_holes(mask)).all()


@given(arrays(bool, (9, 13)))
def test_the_largest_component_is_as_large_as_scipy_finds(mask):
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    assert largest_component(mask).sum() == np.bincount(labels[mask], minlength=1).max()


def test_the_edge_is_the_mean_of_the_40th_to_60th_percentiles():
    tops = [5] * 20 + [18] * 4 + [19] * 4 + [23] * 2 + [30] * 20
    assert strip_edge(below(tops), REGION).position_px == pytest.approx(100 + 19.4 - 0.5)


def test_a_glowing_guide_and_water_do_not_move_the_edge():
    mask = below([20] * 50)
    mask[4:10] = True
    mask[22:30, 3:47] = False
    assert strip_edge(mask, REGION).position_px == 119.5


@pytest.mark.parametrize(
    ("tops", "status"),
    [([40] * 50, Status.NO_STRIP), ([40] * 45 + [20] * 5, Status.NO_STRIP), ([0] * 50, Status.EDGE_OUTSIDE)],
)
def test_a_region_without_an_edge_gives_no_position(tops, status):
    assert strip_edge(below(tops), REGION) is status


def test_the_polygon_is_filled_and_cut_from_its_neighbours():
    mask = np.zeros((40, 70), bool)
    mask[10:30, 5:35] = mask[12:22, 50:60] = mask[15:18, 35:50] = True
    mask[12:18, 7:20] = False
    assert polygon_centroid(mask) == (19.5, 19.5)
    assert polygon_centroid(np.zeros((40, 70), bool)) is None


@pytest.mark.parametrize(
    ("side", "turns", "edge_roi", "reference_roi", "edge_px"),
    [
        ("bottom", 0, Box(8, 50, 143, 61), Box(10, 4, 44, 36), 78.5),
        ("right", 1, Box(50, 8, 61, 143), Box(4, 106, 36, 44), 78.5),
        ("top", 2, Box(8, 10, 143, 61), Box(106, 80, 44, 36), 40.5),
        ("left", 3, Box(10, 8, 61, 143), Box(80, 10, 36, 44), 40.5),
    ],
)
def test_equations_1_to_3_remove_shake_on_every_side(side, turns, edge_roi, reference_roi, edge_px):
    settings = StripSettings(mm_per_px=2.5, strip_side=side, edge_roi=edge_roi, reference_roi=reference_roi)
    gauge = StripGauge(settings, colour_model())

    def measure(number, row, shake_px, centering):
        frame = np.ascontiguousarray(np.rot90(drawn(row, shake_px, number), turns))
        return gauge.measure(frame, number / 25, Signals(True, False, centering))

    assert {measure(n, CENTRED_ROW, n % 3 - 1, True).status for n in range(25)} == {Status.CENTERING}
    result = measure(25, CENTRED_ROW - 4, 3, False)
    assert (result.status, result.uncertainty_mm) == (Status.OK, None)
    assert (result.error_mm, result.edge_px) == pytest.approx((10, edge_px))


def test_a_hidden_polygon_gives_no_value():
    frame = drawn(CENTRED_ROW)
    frame[:45] = 60
    assert StripGauge(SHAKING, colour_model()).measure(frame, 0.0).status is Status.REFERENCE_LOST


def test_a_model_without_a_reference_network_refuses_a_shaking_camera():
    model = Model("segmentation", {}, {"strip": colour_model().graphs["strip"]})
    with pytest.raises(ConfigError, match="trained without reference_roi"):
        StripGauge(SHAKING, model)
