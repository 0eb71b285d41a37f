import math

import numpy as np
import pytest

from millsight.simulate.stand import EXAMPLE_STAND, STEP_S, Mill, roll
from millsight.simulate.stand_cameras import perfect_camera
from millsight.simulate.stand_operator import best_tuning, operate


def test_the_example_stand_matches_the_formula_in_si_units():
    v, p, m, q, span, width, h = 5, 20e6, 5e9, 10e9, 3, 1.2, 0.004
    d = 1 + q * width**2 / (3 * m * span**2)
    a, b = EXAMPLE_STAND.coefficients(v)
    assert (a, b) == pytest.approx((4 * v**2 * p / (h * m * span**2 * d), v**2 / (h * span * d)))
    assert math.sqrt(a) == pytest.approx(3.2, abs=0.05)


def test_with_no_control_the_strip_follows_the_exact_solution_to_the_guide():
    a, b = EXAMPLE_STAND.coefficients(5)
    track = roll(Mill(), perfect_camera, lambda *_: None)
    exact_mm = 0.05 * b / a * (np.cosh(math.sqrt(a) * np.maximum(np.array(track.times_s) - 1, 0)) - 1)
    assert track.offsets_mm == pytest.approx(np.minimum(exact_mm, 100), abs=0.05)
    assert track.guide_s == pytest.approx(1 + math.acosh(1 + 100 * a / (0.05 * b)) / math.sqrt(a), abs=STEP_S)


def test_the_picture_is_late_and_the_rolls_are_later_still():
    pictures = []
    track = roll(Mill(), perfect_camera, lambda seen, _: pictures.append(seen.error_mm) or 0.01, 0.25)
    assert pictures[20] == track.offsets_mm[round((20 / 30 - 0.1) / STEP_S)] > 0
    assert track.tilts_mm[round(0.25 / STEP_S)] == 0
    assert track.tilts_mm[round(0.3 / STEP_S)] == pytest.approx(0.01 * (1 - 1 / math.e))


def test_no_random_tuning_beats_the_operators():
    mill = Mill(tilt_error_mm=0.005, step_at_s=0, duration_s=3)
    best = operate(mill, perfect_camera, best_tuning(mill, perfect_camera))
    others = np.random.default_rng(0).uniform((0.5, 1, 0), (2, 3, 0.02), (100, 3)).tolist()
    assert best.peak_mm <= min(operate(mill, perfect_camera, tuning).peak_mm for tuning in others) < 100
