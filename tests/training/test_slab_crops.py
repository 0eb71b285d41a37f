import numpy as np
import pytest

from millsight.core.geometry import Box
from millsight.evaluate.slab import LabelledFrame, TrueFault
from millsight.slab.view import View
from millsight.training.slab_crops import Crops
from millsight.training.slab_recipe import telling_parts
from millsight.training.slab_shelf import ANY_KIND, GOOD, OUTSIDE, shelve
from millsight.training.slab_survey import Surveyed, choose_reduction, hold_out


def surveyed(group="", pixels=4096 * 1000, faults=()):
    return Surveyed(LabelledFrame("", group, None), pixels, None, faults)


def test_a_hairline_keeps_its_label_when_reduced(tmp_path):
    fault = TrueFault(Box(41, 9, 40, 40), "crack", np.eye(40, dtype=bool))
    sheet = shelve(tmp_path / "0", View(np.full((120, 200), 90, np.uint8)), [fault], 4, ["pit", "crack"])
    assert sheet.faults == ((2, Box(10, 2, 11, 11)),)
    assert np.argwhere(sheet.read()[1] == 2).tolist() == [[2 + n, 10 + n] for n in range(11)]


@pytest.mark.parametrize("shape", [(300, 500), (40, 60)])
def test_labels_stay_on_their_fault_however_a_square_is_cut(tmp_path, shape):
    picture = np.full(shape, 200, np.uint8)
    box = Box(shape[1] - 30, shape[0] - 22, 24, 16)
    box.crop(picture)[:] = 40
    sheet = shelve(tmp_path / "0", View(picture), [TrueFault(box, "pit")], 1, ["pit"])
    pictures, labels = Crops([sheet], np.random.default_rng(0), invention=0).batch(100)
    assert np.mean(pictures[:, 0][labels == 1] < -2) > 0.95
    assert np.mean(pictures[:, 0][labels == GOOD] < -2) < 0.01
    assert not pictures[:, 0][labels == OUTSIDE].any()


def test_the_joins_between_four_places_in_a_square_are_not_taught_as_good_steel(tmp_path):
    sheets = [shelve(tmp_path / "0", View(np.full((300, 300), 120, np.uint8)), [], 1, [])]
    labels = Crops(sheets, np.random.default_rng(0), invention=0).batch(60)[1]
    joined = (labels[:, 47:49] != GOOD).all((1, 2)) & (labels[:, :, 47:49] != GOOD).all((1, 2))
    assert 10 < joined.sum() < 30
    assert (labels[joined] == GOOD).mean() > 0.5


def test_good_frames_are_given_made_up_faults_by_the_seed(tmp_path):
    picture = np.random.default_rng(0).integers(100, 120, (150, 200), np.uint8)
    sheets = [shelve(tmp_path / "0", View(picture), [], 1, [])]
    first, again = (Crops(sheets, np.random.default_rng(5), invention=1).batch(60) for _ in range(2))
    assert np.array_equal(first[0], again[0])
    assert np.isfinite(first[0]).all()
    assert 20 < (first[1] == ANY_KIND).any((1, 2)).sum() < 55


@pytest.mark.parametrize(
    ("pixels", "length_px", "mm_per_px", "reduction"),
    [
        (4096 * 1000, 40, None, 4),
        (4096 * 1000, 12, None, 2),
        (4096 * 1000, 40, 0.5, 2),
        (8192 * 2000, 80, 0.125, 8),
        (500 * 1260, 100, None, 2),
        (200 * 200, 3, 2.0, 1),
    ],
)
def test_frames_are_reduced_no_further_than_their_faults_allow(pixels, length_px, mm_per_px, reduction):
    assert choose_reduction([surveyed(pixels=pixels, faults=(("pit", length_px),))], mm_per_px) == reduction


def test_groups_are_held_out_whole_and_every_kind_is_trained_on():
    frames = [surveyed(f"good {n // 5}") for n in range(60)]
    frames += [surveyed(f"bad {n // 2}", faults=(("pit" if n > 1 else "rare", 9),)) for n in range(32)]
    fitted, held = hold_out(frames, seed=1)
    assert not {each.group for each in fitted} & {each.group for each in held}
    assert {kind for each in fitted for kind in each.classes} == {"pit", "rare"}
    assert (sum(not each.faults for each in held), sum(bool(each.faults) for each in held)) == (15, 4)


def test_the_recipes_pictures_show_the_edge_and_middle_faults():
    kinds = [fault.kind for _, faults in telling_parts(3) for fault in faults]
    assert kinds.count("edge") >= 5
    assert kinds.count("middle") >= 3
