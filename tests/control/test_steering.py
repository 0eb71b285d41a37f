import itertools
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.batch.steer import EXAMPLE, WRONG_BY, steer
from millsight.control.alarms import AlarmSettings
from millsight.control.steering import Advice, AdviceStatus, StandSignals, Steering, SteeringSettings
from millsight.control.strip import StripControl
from millsight.core.errors import ConfigError
from millsight.core.geometry import Box
from millsight.formats.config import parse_settings
from millsight.simulate.stand import EXAMPLE_STAND, Mill, roll
from millsight.simulate.stand_cameras import perfect_camera
from millsight.strip.results import Measurement, Status
from millsight.strip.settings import StripSettings

FPS = 30
LEVEL = StandSignals(tilt_mm=0.0)
HIDDEN = Measurement(0, Status.OBSCURED)


def seen(error_mm):
    return Measurement(0, Status.OK, error_mm)


def advise(frames, settings=EXAMPLE):
    steering = Steering(settings, EXAMPLE_STAND, 1)
    return [steering.advise(*frame, number / FPS) for number, frame in enumerate(frames)]


def noisy_camera():
    rng = np.random.default_rng(0)
    return lambda moment: perfect_camera(replace(moment, offset_mm=moment.offset_mm + rng.normal(0, 0.5)))


def settles(track):
    return not track.touched_guide and max(map(abs, track.offsets_mm[-300:])) < 5


@pytest.mark.parametrize(("operator_side", "sign"), [("top", -1), ("bottom", 1)])
def test_the_gap_closes_on_the_side_that_the_strip_walks_to(operator_side, sign):
    camera = StripSettings(
        mm_per_px=2.0, strip_side="bottom", edge_roi=Box(0, 0, 200, 100), operator_side=operator_side
    )
    control = StripControl(camera, AlarmSettings(), EXAMPLE.model_copy(update={"enabled": True}))
    upwards = [control.update(seen(float(frame)), LEVEL, frame / FPS) for frame in range(10)]
    assert sign * upwards[-1].advice.tilt_mm > 0.01


def test_steering_has_no_default_stand_or_side():
    with pytest.raises(ConfigError, match="needs a stand"):
        parse_settings({"enabled": True}, SteeringSettings, "plant.toml")
    camera = StripSettings(mm_per_px=2.0, strip_side="bottom", edge_roi=Box(0, 0, 200, 100))
    with pytest.raises(ConfigError, match="operator_side"):
        StripControl(camera, AlarmSettings(), EXAMPLE.model_copy(update={"enabled": True}))


@pytest.mark.parametrize(
    ("measurement", "signals", "status"),
    [
        (HIDDEN, LEVEL, AdviceStatus.BLIND),
        (Measurement(0, Status.NO_SIGNALS), StandSignals(stale=True), AdviceStatus.BLIND),
        (Measurement(0, Status.CENTERING), LEVEL, AdviceStatus.NO_STRIP),
        (seen(5.0), replace(LEVEL, speed_m_s=-5.0), AdviceStatus.REVERSED),
        (seen(5.0), replace(LEVEL, speed_m_s=0.0), AdviceStatus.NO_SPEED),
        (seen(5.0), replace(LEVEL, speed_m_s=12.0), AdviceStatus.TOO_FAST),
        (seen(5.0), replace(LEVEL, exit_thickness_mm=1.0), AdviceStatus.TOO_FAST),
        (seen(5.0), StandSignals(), AdviceStatus.NO_TILT),
        (seen(5.0), StandSignals(tilt_mm=1.2), AdviceStatus.OUT_OF_TRAVEL),
    ],
)
def test_invalid_advice_has_a_reason_and_no_value(measurement, signals, status):
    assert advise([(seen(5.0), LEVEL)] * 5 + [(measurement, signals)])[-1] == Advice(status)


@pytest.mark.parametrize("frames", [12, 100])
@pytest.mark.parametrize(("measurement", "speed_m_s"), [(HIDDEN, 5.0), (seen(0.0), -5.0)])
def test_advice_resumes_from_the_tilt_that_the_operator_left(measurement, speed_m_s, frames):
    by_hand = StandSignals(tilt_mm=0.4)
    break_ = [(measurement, replace(by_hand, speed_m_s=speed_m_s))] * frames
    first, second = advise([(seen(20.0), LEVEL)] * 20 + break_ + [(seen(-30.0), by_hand)] * 2)[-2:]
    assert first.tilt_mm == 0.4
    assert second.tilt_mm == pytest.approx(0.4, abs=1.001 * EXAMPLE.rate_mm_s / FPS)


def test_in_patchy_steam_each_frame_moves_the_advice_one_step_from_the_tilt_in_use():
    advice = advise([(seen(0.0), LEVEL)] * 5 + [(HIDDEN, LEVEL)] * 5 + [(seen(20.0), LEVEL)])
    assert advice[-1].tilt_mm == pytest.approx(-EXAMPLE.rate_mm_s / FPS)


@given(
    st.lists(
        st.tuples(st.none() | st.floats(-500, 500), st.floats(-9, 9), st.integers(1, 70)),
        min_size=5,
        max_size=9,
    )
)
def test_whatever_is_seen_the_advice_keeps_its_rate_and_travel(spells):
    frames = [
        (HIDDEN if error_mm is None else seen(error_mm), StandSignals(speed_m_s=speed_m_s))
        for error_mm, speed_m_s, count in spells
        for _ in range(count if error_mm is None else count // 4 + 1)
    ]
    advice = advise(frames, EXAMPLE.model_copy(update={"advice_is_applied": True, "travel_mm": 0.3}))
    valid = [each.tilt_mm for each in advice if each.status is AdviceStatus.OK]
    for before_mm, after_mm in itertools.pairwise(valid):
        assert abs(after_mm) <= 0.3 + 1e-9
        assert abs(after_mm - before_mm) <= EXAMPLE.rate_mm_s / FPS + 1e-9


def test_the_rolls_end_up_cancelling_the_tilt_error():
    track = steer(Mill(duration_s=20), perfect_camera)
    assert track.tilts_mm[-1] == pytest.approx(-0.05, abs=0.001)
    assert abs(track.offsets_mm[-1]) < 0.1


def test_without_delay_compensation_the_strip_would_be_lost():
    slow = Mill(delay_s=0.2, duration_s=10)
    assert settles(steer(slow, perfect_camera, EXAMPLE.model_copy(update={"delay_s": 0.2})))
    assert not settles(steer(slow, perfect_camera, EXAMPLE.model_copy(update={"delay_s": 0.0})))


GAINS_AND_WALKS = [
    {"exit_thickness_mm": 1 / b, "force_mn": a / b, "delay_s": late, "lag_s": late}
    for a, b, late in itertools.product((0.7, 1.3), repeat=3)
]


@pytest.mark.parametrize("factors", WRONG_BY + GAINS_AND_WALKS, ids=str)
def test_the_strip_settles_in_a_mill_that_is_30_percent_off(factors):
    assert settles(steer(Mill(duration_s=10).scaled(factors), noisy_camera()))


def test_advice_follows_the_pass_that_the_plc_describes():
    thick = Mill(duration_s=15).scaled({"exit_thickness_mm": 6, "force_mn": 1.5, "speed_m_s": 0.6})
    told = StandSignals(speed_m_s=3.0, force_mn=30.0, exit_thickness_mm=24.0)
    steering = Steering(EXAMPLE.model_copy(update={"advice_is_applied": True}), EXAMPLE_STAND, 1)
    track = roll(thick, perfect_camera, lambda frame, time_s: steering.advise(frame, told, time_s).tilt_mm)
    assert track.peak_mm < 5 < steer(thick, perfect_camera).peak_mm


@pytest.mark.parametrize(("every", "late"), [(1, 0), (1, 4), (3, 1)])
def test_a_slow_camera_or_a_late_report_of_the_tilt_does_no_harm(every, late):
    steering, reports = Steering(EXAMPLE, EXAMPLE_STAND, 1), deque([0.0] * (late + 1), late + 1)

    def plc(measurement, time_s):
        if round(time_s * FPS) % every == 0:
            advice = steering.advise(measurement, StandSignals(tilt_mm=reports[0]), time_s)
            reports.append(round(advice.tilt_mm, 3))
        return reports[-1]

    assert settles(roll(Mill(duration_s=10), noisy_camera(), plc))
