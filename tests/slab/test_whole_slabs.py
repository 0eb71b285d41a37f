from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box
from millsight.slab.inspector import SlabInspector
from millsight.slab.settings import LineCamera, LineSettings
from tests.slab import drawn
from tests.slab.drawn import HEAD, LEFT, RIGHT, ROWS, TAIL, WhiteSquares, face, frames, inspect_slab, line


def test_a_clean_slab_seen_whole_passes():
    result = inspect_slab(frames(face()))
    assert (result.verdict, result.faults, result.uninspected_mm) == ("pass", (), 0)
    assert result.length_mm == TAIL - HEAD


@settings(max_examples=15)
@given(st.integers(380, 520), st.integers(340, 520), st.integers(10, 200), st.integers(10, 90), st.booleans())
def test_a_fault_across_frames_and_cameras_is_listed_once_where_it_is(x, y, length, width, mirrored):
    result = inspect_slab(frames(face(Box(x, y, width, length)), mirrored), line(mirrored))
    [fault] = result.faults
    assert result.verdict == "grind"
    assert (fault.from_head_mm, fault.across_mm) == (y - HEAD, x)
    assert (fault.length_mm, fault.width_mm) == (length, width)
    assert fault.from_edge_mm == pytest.approx(min(x - LEFT, RIGHT - x - width), abs=1)
    assert fault.crop.max() == 240


def test_the_grinding_list_runs_from_the_head_and_names_the_nearer_edge():
    faults = inspect_slab(frames(face(Box(70, 900, 20, 20), Box(800, 300, 20, 20)), True), line(True)).faults
    assert [(fault.edge, fault.from_head_mm) for fault in faults] == [("right", 200), ("left", 800)]
    assert [fault.from_edge_mm for fault in faults] == pytest.approx([40, 10], abs=1)


@pytest.mark.parametrize(("row", "tail"), [(30, TAIL), (TAIL + 50, TAIL), (1100, 950)])
def test_a_mark_on_the_table_before_the_head_or_after_the_tail_is_no_fault(row, tail):
    last = Box(600, tail - 20, 20, 20)
    result = inspect_slab(frames(face(Box(200, row, 20, 20), last, tail=tail)))
    assert [(fault.across_mm, fault.from_head_mm) for fault in result.faults] == [(last.x, last.y - HEAD)]


class ShortSquares(WhiteSquares):
    """Takes a white bar of 40 rows for harmless, but only if it sees all of it."""

    def detect(self, view):
        found = super().detect(view)
        return replace(found, candidates=tuple(each for each in found.candidates if each.box.height < 40))


@pytest.mark.parametrize(("rows", "lost", "listed"), [(40, False, 0), (15, False, 1), (40, True, 1)])
def test_what_a_frames_end_cuts_off_is_judged_whole_if_the_next_frame_comes(rows, lost, listed):
    cameras = frames(face(Box(200, 2 * ROWS - 20, 20, rows)))
    if lost:
        cameras["left"][2] = None
    assert len(inspect_slab(cameras, detector=ShortSquares()).faults) == listed


def test_cameras_that_start_at_different_times_agree_on_the_head():
    picture = face(Box(450, 600, 20, 20))
    [fault] = inspect_slab(frames(picture) | {"right": frames(np.roll(picture, 60, 0))["right"]}).faults
    assert (fault.from_head_mm, fault.length_mm) == (500, 20)


def padded(picture, level):
    return np.vstack([picture[:150], np.full_like(picture[150:], level)])


SPOILT = {
    "missing": (lambda picture: None, ROWS),
    "black": (np.zeros_like, ROWS),
    "unlit": (lambda picture: drawn.photograph(np.zeros(picture.shape, bool)), ROWS),
    "saturated": (lambda picture: np.where(picture > 60, 255, picture).astype(np.uint8), ROWS),
    "truncated": (lambda picture: picture[:150], 100),
    "padded with black": (lambda picture: padded(picture, 0), 100),
    "padded with grey": (lambda picture: padded(picture, 128), 100),
    "of another width": (lambda picture: picture[:, :300], ROWS),
    "half dark": (lambda picture: np.hstack([picture[:, :256] // 12, picture[:, 256:]]), ROWS),
}


@pytest.mark.parametrize("how", SPOILT)
def test_a_spoilt_frame_makes_the_slab_incomplete(how):
    spoil, lost_mm = SPOILT[how]
    cameras = frames(face())
    cameras["left"][2] = spoil(cameras["left"][2])
    result = inspect_slab(cameras)
    assert result.verdict == "incomplete"
    assert result.uninspected_mm == pytest.approx(lost_mm, abs=10)
    assert all(reason.startswith("left: ") for reason in result.reasons)


@pytest.mark.parametrize(
    ("kept", "reason", "lost_mm"),
    [
        (np.s_[1:], "the head was not seen", ROWS - HEAD),
        (np.s_[:-1], "the tail was not seen", TAIL - 4 * ROWS),
        (np.s_[:0], "no frames", TAIL - HEAD),
    ],
)
def test_every_camera_must_see_the_head_and_the_tail(kept, reason, lost_mm):
    cameras = frames(face())
    result = inspect_slab(cameras | {"right": cameras["right"][kept]})
    assert (result.verdict, result.reasons) == ("incomplete", (f"right: {reason}",))
    assert result.uninspected_mm == lost_mm


@pytest.mark.parametrize(("order", "reason"), [([0, 1, 3, 4], "250 mm less"), ([0, 1, 1, 3, 4], "repeated")])
def test_a_frame_lost_without_notice_shows(order, reason):
    cameras = frames(face())
    result = inspect_slab(cameras | {"right": [cameras["right"][n] for n in order]})
    assert result.verdict == "incomplete"
    assert reason in result.reasons[0]


def test_a_tail_at_a_frames_border_counts_only_if_another_camera_agrees():
    picture = face(tail=4 * ROWS)
    assert inspect_slab(frames(picture)).verdict == "incomplete"
    assert (
        inspect_slab(frames(picture) | {"right": frames(np.roll(picture, 60, 0))["right"]}).verdict == "pass"
    )


def test_an_incomplete_slab_still_lists_its_faults_without_inventing_a_head():
    cameras = {name: pictures[1:] for name, pictures in frames(face(Box(200, 600, 20, 20))).items()}
    result = inspect_slab(cameras)
    assert (result.verdict, result.uninspected_mm) == ("incomplete", None)
    assert [fault.from_head_mm for fault in result.faults] == [None]


@pytest.mark.parametrize(("position_mm", "verdict"), [(900, "pass"), (700, "incomplete")])
def test_a_camera_may_see_no_steel_only_if_it_looks_past_the_slab(position_mm, verdict):
    outer = LineCamera(name="outer", face="top", position_mm=position_mm, mm_per_px=1)
    empty = [drawn.photograph(np.zeros((ROWS, drawn.COLUMNS), bool), seed) for seed in range(5)]
    result = inspect_slab(frames(face()) | {"outer": empty}, LineSettings(cameras=(*line().cameras, outer)))
    assert result.verdict == verdict


def test_a_slab_that_the_model_does_not_know_is_not_judged():
    result = inspect_slab(frames(face(Box(200, 600, 20, 20))), detector=WhiteSquares("texture"))
    assert (result.verdict, result.faults, result.uninspected_mm) == ("incomplete", (), TAIL - HEAD)


def test_wrong_use_is_named():
    with pytest.raises(ConfigError, match="whole slabs need"):
        SlabInspector(WhiteSquares()).begin("S1")
    with pytest.raises(ConfigError, match="left, right, not centre"):
        inspect_slab({"centre": [face()]})
