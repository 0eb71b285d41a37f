import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.core.errors import ConfigError, InputError
from millsight.core.geometry import Box
from millsight.slab.inspector import SlabInspector
from tests.slab.drawn import WhiteSquares, face, photograph


@pytest.fixture
def frame():
    return face()[300:600, :700]


def changed(picture, place, level):
    picture[place] = level
    return picture


def as_jpeg(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture)[1], 0)


def test_the_threshold_decides_between_fault_and_clean(frame):
    frame[40:60, 200:230] = 240
    result = SlabInspector(WhiteSquares()).inspect(frame)
    assert (result.verdict, result.score, result.faults[0].box) == ("fault", 0.9, Box(200, 40, 30, 20))
    result = SlabInspector(WhiteSquares(), threshold=0.95).inspect(frame)
    assert (result.verdict, result.score, result.faults) == ("clean", 0.9, ())


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (np.zeros_like, "blank rows"),
        (lambda frame: np.full_like(frame, 255), "blank rows"),
        (lambda frame: photograph(np.zeros(frame.shape, bool)), "no steel in view"),
        (lambda frame: changed(frame, np.s_[200:], 0), "blank rows"),
        (lambda frame: changed(frame, np.s_[:50], 0), "blank rows"),
        (lambda frame: changed(frame, np.s_[100:110], 120), "blank rows"),
        (lambda frame: changed(frame, np.s_[200:], frame[199]), "blank rows"),
        (lambda frame: as_jpeg(changed(frame, np.s_[203:], 0)), "blank rows"),
        (lambda frame: changed(frame, np.s_[:, 500:], 128), "blank columns"),
        (lambda frame: changed(frame, np.s_[:, 300:380], 0), "blank columns"),
        (lambda frame: changed(frame, np.s_[50:250, 200:400], 255), "saturated"),
        (lambda frame: frame[:20], "smaller than 32 pixels"),
    ],
)
def test_a_spoilt_frame_is_never_clean(frame, spoil, reason):
    result = SlabInspector(WhiteSquares()).inspect(spoil(frame))
    assert (result.verdict, result.reason) == ("not_inspected", reason)


def test_a_fault_in_what_is_left_of_a_padded_frame_is_reported_in_place(frame):
    frame[:100], frame[200:220, 300:330] = 0, 240
    result = SlabInspector(WhiteSquares()).inspect(frame)
    assert (result.verdict, result.faults[0].box) == ("fault", Box(300, 200, 30, 20))


def test_an_unfamiliar_frame_is_judged_only_on_request(frame):
    assert SlabInspector(WhiteSquares("scale")).inspect(frame).reason == "unfamiliar: scale"
    assert SlabInspector(WhiteSquares("scale"), accept_unfamiliar=True).inspect(frame).verdict == "clean"


@pytest.mark.parametrize("threshold", [0, -1, 1.5, float("nan")])
def test_a_threshold_that_no_score_could_meet_is_refused(threshold):
    with pytest.raises(ConfigError, match="threshold"):
        SlabInspector(WhiteSquares(), threshold=threshold)


@pytest.mark.parametrize("array", [np.ones((50, 50)), np.ones((50, 50), np.uint16), np.ones(50, np.uint8)])
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(InputError, match="8-bit"):
        SlabInspector(WhiteSquares()).inspect(array)


@given(st.integers(1, 200), st.integers(1, 1300), st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_any_patch_of_steel_in_any_frame_gets_a_verdict(rows, columns, shares):
    is_steel = np.zeros((rows, columns), bool)
    (top, bottom), (left, right) = sorted(shares[:2]), sorted(shares[2:])
    is_steel[int(top * rows) : int(bottom * rows), int(left * columns) : int(right * columns)] = True
    result = SlabInspector(WhiteSquares()).inspect(photograph(is_steel))
    assert (result.verdict == "not_inspected") == (result.reason is not None)
    assert is_steel.any() or result.verdict == "not_inspected"
