import numpy as np
import pytest

from millsight.core.signals import Signals
from millsight.strip.setpoint import Position, SetpointKeeper


def centred(path_mm, hidden_s=0.0):
    keeper = SetpointKeeper()
    for frame, across_mm in enumerate(path_mm):
        keeper.follow(frame / 30, Signals(True, False, True), True)
        keeper.see(frame / 30, Position(across_mm, 0.5, 0.0, None))
    keeper.follow(len(path_mm) / 30 + hidden_s, Signals(True, False, False), True)
    return keeper.setpoint


@pytest.mark.parametrize("seed", range(10))
def test_the_setpoint_is_the_settled_part_and_better_than_one_frame(seed):
    path_mm = 100 + 40 * np.maximum(1 - np.arange(75) / 35, 0) ** 2
    path_mm += np.random.default_rng(seed).normal(0, 0.8, 75)
    path_mm[-3] += 25
    assert centred(path_mm).across_mm == pytest.approx(100, abs=0.5)


def test_a_puddle_in_the_last_frames_does_not_cost_the_setpoint():
    assert centred(np.r_[np.full(55, 100.0), np.full(5, 106.0)]).across_mm == pytest.approx(100)


def test_a_strip_that_starts_to_move_and_goes_on_gives_no_setpoint():
    assert centred(np.r_[np.full(45, 160.0), np.linspace(160, 140, 15)]) is None


def test_a_strip_that_never_settled_gives_no_setpoint():
    assert centred(np.linspace(160, 100, 60)) is None


def test_a_strip_hidden_at_the_end_of_centering_gives_no_setpoint():
    assert centred(np.full(30, 100.0), hidden_s=2) is None


def test_the_setpoint_tells_how_far_the_still_edge_swayed_if_it_stood_for_long_enough():
    sway_mm = 100 + 0.6 * np.sin(np.arange(60) / 2)
    assert centred(sway_mm).scatter == pytest.approx(0.6 / 2**0.5 / 0.5, rel=0.1)
    assert centred(sway_mm[:14]).scatter is None
