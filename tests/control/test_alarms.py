import math

import numpy as np
import pytest

from millsight.control.alarms import AlarmKind, AlarmSettings, slab_alarm
from millsight.control.drift import Drift
from millsight.control.steering import AdviceStatus, StandSignals, SteeringSettings
from millsight.control.strip import StripControl
from millsight.core.geometry import Box
from millsight.strip.results import CameraState, Measurement, Status
from millsight.strip.settings import StripSettings

FPS = 30
CAMERA = StripSettings(mm_per_px=2.0, strip_side="bottom", edge_roi=Box(0, 0, 200, 100))
TIMES_S = np.arange(10 * FPS) / FPS


def assess(frames):
    """Each frame is an offset, a status or a whole measurement."""
    control = StripControl(CAMERA, AlarmSettings(), SteeringSettings())
    for number, frame in enumerate(frames):
        if not isinstance(frame, Measurement):
            frame = Measurement(0, frame) if isinstance(frame, Status) else Measurement(0, Status.OK, frame)
        yield control.update(frame, StandSignals(), number / FPS)


def changes(frames, kind):
    """The numbers of the frames that raise and clear an alarm, in turn."""
    return [n for n, found in enumerate(assess(frames)) for event in found.events if event.kind is kind]


def test_steering_is_off_by_default():
    advice = next(assess([5.0])).advice
    assert (advice.status, advice.tilt_mm) == (AdviceStatus.OFF, None)


@pytest.mark.parametrize("side", [-1, 1])
def test_an_offset_that_hovers_at_a_limit_raises_one_alarm(side):
    offsets = side * np.array([29, 31, 29, 31, 26, 61, 59, 61, 52, 50, 25])
    assert changes(offsets, AlarmKind.OFF_CENTRE_WARNING) == [1, 10]
    assert changes(offsets, AlarmKind.OFF_CENTRE_ALARM) == [5, 9]


def test_going_blind_clears_no_alarm_but_the_strips_leaving_does():
    frames = [100.0, Status.OBSCURED, Status.NO_DATA, Status.DESCALING, Status.NO_STRIP]
    assert changes(frames, AlarmKind.OFF_CENTRE_ALARM) == changes(frames, AlarmKind.GUIDE_NEAR) == [0, 4]


def test_blindness_is_an_alarm_after_a_second_and_clears_after_another():
    frames = [0.0] + [Status.OBSCURED] * 60 + [0.0] * 60
    assert changes(frames, AlarmKind.BLIND) == pytest.approx([30, 90], abs=1)


def test_a_rare_good_frame_does_not_hide_blindness():
    assert len(changes(([Status.OBSCURED] * 20 + [0.0]) * 5, AlarmKind.BLIND)) == 1


def test_descaling_and_an_empty_table_are_no_alarm_but_a_stuck_descaler_signal_is():
    assert changes([Status.NO_STRIP] * 600 + [Status.DESCALING] * 150, AlarmKind.BLIND) == []
    assert changes([Status.DESCALING] * 600, AlarmKind.BLIND) == pytest.approx([450], abs=1)


@pytest.mark.parametrize("state", [CameraState.MOVED, CameraState.REFOCUSED])
def test_a_moved_camera_is_an_alarm_until_it_measures_steadily(state):
    frames = [0.0, Measurement(0, Status.OK, 0.0, camera=state), Status.OBSCURED, 0.0]
    assert changes(frames, AlarmKind.CAMERA_MOVED) == [1, 3]


def test_only_a_slab_to_grind_is_an_alarm():
    assert slab_alarm("S1", "pass", 0) is None
    assert slab_alarm("S1", "grind", 2).message == "Slab S1 is to be ground: 2 faults"
    assert slab_alarm("S1", "incomplete", 0) is None
    assert slab_alarm("S1", "incomplete", 1).message.endswith("1 fault, and not all of it was seen")


@pytest.mark.parametrize(
    ("path", "expected_s"),
    [
        (lambda t: 20 * t, (100 - 20) / 20),
        (lambda t: 40 - 30 * t, (100 + 10) / 30),
        (lambda t: -25 * t**2, math.sqrt(100 / 25) - 1),
        (lambda t: 50 + t, None),
    ],
)
def test_time_to_the_guide_follows_the_motion(path, expected_s):
    drift = Drift(100)
    predicted_s = [drift.time_to_guide(t, path(t)) for t in TIMES_S[: FPS + 1]][-1]
    assert predicted_s == (expected_s and pytest.approx(expected_s, rel=0.01))


def test_a_runaway_is_announced_before_it_reaches_the_off_centre_alarm():
    offsets = np.cosh(3.2 * TIMES_S[:50]) + np.random.default_rng(0).normal(0, 0.7, 50)
    (raised,) = changes(offsets, AlarmKind.GUIDE_NEAR)
    assert offsets[raised] < 40


def test_noise_close_to_a_guide_predicts_no_touch():
    assert changes(80 + np.random.default_rng(0).normal(0, 1.5, 900), AlarmKind.GUIDE_NEAR) == []


def test_swings_towards_a_guide_are_one_alarm_that_clears_when_they_end():
    offsets = np.r_[40 - 30 * np.cos(np.pi * TIMES_S), np.full(100, 10.0)]
    raised, cleared = changes(offsets, AlarmKind.GUIDE_NEAR)
    assert raised < FPS and cleared > len(TIMES_S)
