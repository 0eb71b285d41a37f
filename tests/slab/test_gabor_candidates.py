import cv2
import numpy as np
import pytest

from millsight.core.geometry import Box
from millsight.evaluate.slab import finds
from millsight.formats.images import read_image
from millsight.simulate.slab import single_frame
from millsight.slab.gabor_candidates import GaborSettings, bright_line_breaks, find_suspects
from millsight.slab.gabor_svm import joined
from millsight.slab.results import Candidate
from millsight.slab.view import View


def suspects(picture, kind, mm_per_px=None):
    return find_suspects(View(picture, mm_per_px), GaborSettings(), [kind])


@pytest.mark.parametrize("kind", ["start", "middle", "edge"])
def test_each_detector_proposes_its_own_kind_at_two_scales(kind):
    for seed in (1, 2, 5):
        picture, [fault] = single_frame(seed, kind)
        assert any(finds(suspect.box, fault.box) for suspect in suspects(picture, kind))
    halved = Box(*(px // 2 for px in vars(fault.box).values()))
    assert any(finds(suspect.box, halved) for suspect in suspects(View(picture).reduced(2), kind, 0.5))


def test_a_right_edge_is_treated_as_a_mirrored_left_one():
    picture, _ = single_frame(1, "edge")
    own, mirrored = suspects(picture, "edge"), suspects(picture[:, ::-1].copy(), "edge")
    assert [suspect.box.x for suspect in own] == [4096 - suspect.box.right for suspect in mirrored]
    assert own[0].features == pytest.approx(mirrored[0].features)


def test_a_break_in_the_bright_line_is_found():
    head = np.full((35, 300), 100, np.uint8)
    head[12:21, :120] = head[13:22, 150:] = 170
    assert bright_line_breaks(head, 9) == (pytest.approx(16.5, abs=0.5), [pytest.approx((120, 150), abs=1)])


def test_a_start_fault_needs_a_boundary_below_the_break():
    picture = np.full((400, 1000), 10, np.uint8)
    picture[50:], picture[62:71, :500], picture[62:71, 530:] = 100, 170, 170
    picture += np.random.default_rng(0).integers(0, 5, picture.shape, np.uint8)
    assert suspects(picture, "start", 1) == []
    picture[50:200, 500:530] -= 30
    [suspect] = suspects(picture, "start", 1)
    assert list(vars(suspect.box).values()) == pytest.approx([500, 50, 30, 150], abs=6)


@pytest.mark.parametrize("n", [1, 3, 4, 6, 7, 8])
def test_every_fault_of_the_second_renderer_is_a_candidate_at_the_filters_angles(data, n):
    picture = read_image(data / f"trials/slab/images/frame_{n}.jpg")
    true = Box(*cv2.boundingRect(read_image(data / f"trials/slab/masks/frame_{n}.png", grey=True)))
    assert any(finds(s.box, true) and 10 < s.features[4] < 90 for s in suspects(picture, "edge"))


def test_the_blobs_of_one_fault_become_one_candidate():
    line, foot = Candidate(Box(0, 0, 50, 50), "edge", 0.7), Candidate(Box(40, 40, 30, 20), "middle", 0.8)
    grain, scratch = Candidate(Box(5, 5, 9, 9), "edge", 0.3), Candidate(Box(60, 50, 90, 90), "middle", 0.2)
    assert joined([grain, line, scratch, foot]) == (Candidate(Box(0, 0, 70, 60), "edge", 0.8), scratch)
