import cv2
import numpy as np
import pytest

from millsight.core.geometry import Side
from millsight.evaluate.strip_labels import true_edge
from millsight.simulate.strip_scene import Moment, Scene
from millsight.simulate.strip_trial import write_trial
from millsight.strip.method import edge_regions


def test_a_seed_gives_the_same_clip(tmp_path):
    for name in "first", "again":
        write_trial(tmp_path / name, 5, seconds=0.7)
    assert (tmp_path / "first/video.mp4").read_bytes() == (tmp_path / "again/video.mp4").read_bytes()


def test_a_seed_gives_the_same_picture_and_another_seed_does_not():
    first, again, other = (Scene(seed).render(Moment(1.5)) for seed in (5, 5, 6))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("side", Side)
def test_the_true_edge_is_the_edge_of_the_mask(side):
    scene, moment = Scene(7, side), Moment(2.2, offset_mm=-31, angle_deg=0.6)
    fitted = true_edge(scene.masks(moment)["strip"], edge_regions(scene.settings)[0])
    assert fitted.position_px == pytest.approx(scene.edge(moment).position_px, abs=0.3)
    assert fitted.slope == pytest.approx(scene.edge(moment).slope, abs=0.002)


def test_a_plain_threshold_is_far_out_in_most_mills():
    misses_px = []
    for seed in range(10):
        scene = Scene(seed, Side.BOTTOM)
        region, worst_px = edge_regions(scene.settings)[0], 0
        for moment in map(Moment, range(3)):
            red = np.ascontiguousarray(region.upright(scene.render(moment))[..., 0])
            bright = cv2.threshold(red, 0, 1, cv2.THRESH_OTSU)[1]
            found = region.edge(np.median(bright.argmax(0)) - 0.5)
            worst_px = max(worst_px, abs(found.position_px - scene.edge(moment).position_px))
        misses_px.append(worst_px)
    assert np.median(misses_px) > 10
