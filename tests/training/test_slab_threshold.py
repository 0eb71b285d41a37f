import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from millsight.formats.models import shipped_model
from millsight.training.slab_threshold import (
    balanced_threshold,
    default_rate,
    false_alarm_bound,
    threshold_above,
    useful_threshold,
)

scores = st.lists(st.floats(0, 0.999), max_size=60).map(np.array)


@given(scores.filter(len), scores, st.sampled_from([0.0006, 0.05, 0.5]))
def test_no_more_clean_frames_reach_the_threshold_than_allowed(clean, faults, rate):
    threshold = threshold_above(clean, faults, rate)
    assert 0 < threshold <= 1
    assert np.mean(clean >= threshold) <= rate


def test_a_gap_between_clean_frames_and_faults_is_shared():
    clean, faults = np.linspace(0.2, 0.5, 40), np.linspace(0.8, 0.95, 20)
    assert 0.53 < threshold_above(clean, faults, 0.0006) < 0.7


def test_a_few_plain_clean_frames_leave_room_for_the_rare_marks_that_they_lack():
    clean, faults = np.linspace(0.25, 0.3, 50), np.linspace(0.95, 0.99, 6)
    from_thousands = shipped_model("slab").manifest["threshold"]
    assert threshold_above(clean, faults, 0.0006) == pytest.approx(from_thousands, abs=0.02)
    assert threshold_above(clean, faults, 0.05) == pytest.approx(0.5)


def test_one_odd_clean_frame_does_not_blind_a_model_and_weak_faults_do_not_flood_it():
    clean = np.append(np.linspace(0.2, 0.5, 49), 0.99)
    assert useful_threshold(clean, np.array([0.6, 0.7, 0.8])) == 0.7
    assert np.mean(clean >= useful_threshold(clean, np.array([0.2, 0.3, 0.4]))) <= 0.1


def test_without_labels_one_odd_frame_does_not_blind_a_model_but_a_usual_worst_one_counts():
    usual, none = np.linspace(0.3, 0.55, 19), np.array([])
    assert 0.55 < useful_threshold(np.append(usual, 0.92), none) < 0.7
    assert useful_threshold(np.append(usual, 0.62), none) == 1
    assert useful_threshold(np.append(usual[:5], 0.92), none) == 1


def test_an_odd_frame_among_thousands_lets_no_second_one_through():
    clean = np.append(np.random.default_rng(0).uniform(0.2, 0.5, 5000), [0.55, 0.6, 0.65, 0.999])
    assert np.sum(clean >= useful_threshold(clean, np.array([]))) == 1


def test_without_clean_frames_faults_are_weighed_against_false_boxes():
    assert balanced_threshold(np.array([0, 0.3, 0.6, 0.7, 0.9]), np.array([0.35, 0.4, 0.45, 0.55])) == 0.6


@pytest.mark.parametrize("flagged", [0, 1, 4])
def test_the_bound_is_the_exact_binomial_one(flagged):
    clean = [0.9] * flagged + [0.1] * (59 - flagged)
    expected = binomtest(flagged, 59, alternative="less").proportion_ci(0.95).high
    assert false_alarm_bound(clean, list(map(str, range(59))), 0.5)["bound"] == pytest.approx(expected)


def test_the_bound_holds_on_new_groups_whose_frames_are_alike():
    random, broken = np.random.default_rng(0), 0
    groups = np.repeat(np.arange(12), 20).astype(str).tolist()
    for _ in range(200):
        clean = np.repeat(random.uniform(0.3, 0.9, 12), 20)
        threshold = threshold_above(clean, np.array([]), 0.0006)
        broken += (0.9 - threshold) / 0.6 > false_alarm_bound(clean, groups, threshold)["bound"]
    assert broken <= 10


@pytest.mark.parametrize("frames", [5000, 12_000, 40_000])
def test_enough_clean_frames_give_a_threshold_whose_bound_meets_the_aim(frames):
    clean = np.random.default_rng(0).beta(2, 8, frames)
    threshold = threshold_above(clean, np.array([0.99]), default_rate(frames))
    assert 0.0003 < false_alarm_bound(clean, list(map(str, range(frames))), threshold)["bound"] <= 0.0006


def test_very_plain_clean_frames_do_not_pull_the_threshold_down_among_the_rare_marks():
    faults = np.linspace(0.83, 0.9, 6)
    assert threshold_above(np.zeros(50), faults, 0.0006) == threshold_above(np.full(50, 0.5), faults, 0.0006)
