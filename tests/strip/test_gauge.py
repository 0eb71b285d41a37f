from dataclasses import replace

import cv2
import numpy as np
import pytest

from millsight.core.errors import ConfigError, InputError
from millsight.core.geometry import Side
from millsight.core.signals import Signals
from millsight.simulate.strip_scene import MM_PER_PX, Moment
from millsight.strip.gauge import StripGauge
from millsight.strip.results import CameraState, Status
from tests.strip.mill import EMPTY, ROLLING, Camera, picture, scene


def errors(measurements):
    return [measurement.error_mm for measurement in measurements]


def statuses(measurements):
    return {measurement.status for measurement in measurements}


@pytest.mark.parametrize("side", Side)
def test_the_error_is_positive_away_from_the_strip_side(side):
    camera = Camera(scene(202, side)).centre()
    assert errors(camera.play(4, offset_mm=5)) == pytest.approx([5] * 4, abs=1.5)
    moved_px = camera.scene.edge(Moment(0, 5)).position_px - camera.scene.edge(Moment(0)).position_px
    assert (moved_px > 0) == (side in (Side.TOP, Side.LEFT))


def test_edge_px_is_the_edge_in_the_picture_before_any_setpoint():
    first = Camera().play(1)[0]
    assert (first.status, first.error_mm) == (Status.NO_SETPOINT, None)
    assert first.edge_px == pytest.approx(scene().edge(Moment(0)).position_px, abs=0.7)


def test_a_real_jump_comes_through_without_a_value_in_between():
    after = Camera().centre().play(4, offset_mm=-45)
    assert errors(after[1:]) == pytest.approx([-45] * 3, abs=1.5)
    assert after[0].error_mm is None or after[0].error_mm == pytest.approx(-45, abs=1.5)


@pytest.mark.parametrize(
    ("signals", "status"),
    [
        (EMPTY, Status.NO_STRIP),
        (replace(ROLLING, descaler=True), Status.DESCALING),
        (replace(ROLLING, centering=True), Status.CENTERING),
        (replace(ROLLING, stale=True), Status.NO_SIGNALS),
    ],
)
def test_signals_gate_a_picture_that_could_be_measured(signals, status):
    gated = Camera().centre().play(2, signals)
    assert statuses(gated) == {status}
    assert errors(gated) == [None, None]


@pytest.mark.parametrize(
    ("state", "status"),
    [
        ({"whiteout": 1.0}, Status.OBSCURED),
        ({"offset_mm": -330}, Status.EDGE_OUTSIDE),
        ({"offset_mm": 330}, Status.EDGE_OUTSIDE),
    ],
)
def test_an_edge_that_cannot_be_seen_has_a_reason_and_the_gauge_recovers(state, status):
    camera = Camera().centre()
    assert statuses(camera.play(3, **state)) == {status}
    assert errors(camera.play(2)) == pytest.approx([0, 0], abs=1.5)


def test_a_black_picture_with_a_caption_is_black():
    frame = cv2.putText(np.full((480, 704, 3), 16, np.uint8), "NO VIDEO", (20, 40), 0, 1, (255,) * 3, 2)
    assert Camera().centre().show(frame).status is Status.BLACK


def test_a_repeated_picture_is_frozen_after_a_tenth_of_a_second():
    camera = Camera().centre()
    repeated = [camera.show(picture(scene(), Moment(0))) for _ in range(6)]
    assert statuses(repeated[3:]) == {Status.FROZEN}
    assert camera.play(2)[1].status is Status.OK


def test_a_hidden_reference_gives_no_value():
    camera = Camera().centre()

    def covered(frame):
        frame = frame.copy()
        frame[: scene().settings.edge_roi.y] = 120
        return frame

    camera.change = covered
    assert statuses(camera.play(3)) == {Status.REFERENCE_LOST}


def test_the_background_stands_in_for_a_covered_reference():
    camera = Camera().centre()
    box = scene().settings.reference_roi.grown(8)
    camera.change = lambda frame: cv2.rectangle(frame.copy(), tuple(vars(box).values()), (150,) * 3, -1)
    assert errors(camera.play(6)) == pytest.approx([0] * 6, abs=1.5)


def test_a_knock_is_removed_and_reported():
    camera = Camera().centre()
    assert {measurement.camera for measurement in camera.play(24)} == {CameraState.STEADY}
    after = camera.play(48, knock_px=(6, 14))
    assert errors(after) == pytest.approx([0] * 48, abs=1.5)
    assert after[-1].camera is CameraState.MOVED


@pytest.mark.parametrize("knock_px", [(0, 55), (-70, 20), (30, -45)])
def test_a_large_knock_gives_the_right_value_or_none(knock_px):
    given = [mm for mm in errors(Camera().centre().play(6, knock_px=knock_px)) if mm is not None]
    assert len(given) >= 4
    assert given == pytest.approx([0] * len(given), abs=2)


def test_a_camera_turned_to_another_scene_needs_a_new_setpoint():
    camera = Camera().centre()
    top = scene().settings.edge_roi.y
    camera.change = lambda frame: np.vstack([np.roll(frame[:top], (-60, 330), (0, 1)), frame[top:]])
    after = camera.play(90)
    assert statuses(after) == {Status.REFERENCE_LOST, Status.CAMERA_MOVED}
    assert after[-1].status is Status.CAMERA_MOVED
    assert errors(camera.centre().play(4, offset_mm=5)[1:]) == pytest.approx([5] * 3, abs=1.5)


def test_a_long_line_in_another_scene_is_not_taken_for_the_reference():
    camera = Camera().centre()
    top = scene().settings.edge_roi.y
    camera.change = lambda frame: np.vstack([frame[:top][::-1, ::-1], frame[top:]])
    assert statuses(camera.play(24)) == {Status.REFERENCE_LOST}


def test_a_refocused_camera_is_reported():
    camera = Camera().centre()
    assert camera.play(90, defocus_px=2.2)[-1].camera is CameraState.REFOCUSED


def test_starting_in_steam_does_not_spoil_a_configured_setpoint():
    centred_px = np.mean([scene().edge(Moment(n / 30)).position_px for n in range(12)])
    camera = Camera(setpoint_px=centred_px, fixed_width=True)
    camera.play(6, whiteout=1.0)
    last = camera.play(48, offset_mm=5)[-1]
    assert (last.error_mm, last.camera) == (pytest.approx(5, abs=2), CameraState.STEADY)


def test_a_configured_setpoint_waits_for_the_width():
    camera = Camera(reference_roi=None, setpoint_px=300, setpoint_width_mm=1200)
    assert statuses(camera.play(1)) == {Status.NO_SETPOINT}
    camera.skipped_s = 1
    seen = camera.play(1, replace(ROLLING, width_mm=1260))[0]
    assert seen.error_mm == pytest.approx((300 - seen.edge_px) * MM_PER_PX - 30, abs=1)


def test_the_width_signal_corrects_for_a_wider_strip():
    camera = Camera().centre(width_mm=1200)
    assert errors(camera.play(2, replace(ROLLING, width_mm=1210), offset_mm=5)) == pytest.approx(
        [0, 0], abs=1.5
    )


@pytest.mark.parametrize(
    ("gap_s", "before", "after", "status"),
    [
        (8, None, None, Status.OK),
        (11, None, None, Status.NO_SETPOINT),
        (60, "A", "A", Status.OK),
        (1, "A", "B", Status.NO_SETPOINT),
    ],
)
def test_the_setpoint_outlives_a_reversal_but_not_the_strip(gap_s, before, after, status):
    camera = Camera().centre(coil_id=before)
    camera.play(2, replace(EMPTY, coil_id=before), present=False)
    camera.skipped_s = gap_s
    assert statuses(camera.play(2, replace(ROLLING, coil_id=after))) == {status}


def test_without_signals_the_picture_and_a_stated_moment_do():
    camera = Camera()
    assert statuses(camera.play(3, None, present=False)) == {Status.NO_STRIP}
    camera.play(12, None)
    camera.gauge.take_setpoint()
    camera.play(1, None)
    assert errors(camera.play(3, None, offset_mm=5)) == pytest.approx([5] * 3, abs=1.5)


def test_without_signals_a_frame_with_strip_in_one_field_only_is_not_measured():
    camera = Camera().centre()
    camera.play(2, None)
    frame = picture(scene(), Moment(0)).copy()
    frame[1::2] //= 3
    assert camera.show(frame, None).status is Status.NO_STRIP


def test_the_angle_is_that_of_the_edge_to_its_setpoint():
    jump, *turned = Camera().centre().play(4, angle_deg=1.0)
    assert jump.status is Status.IMPLAUSIBLE
    assert [abs(measurement.angle_deg) for measurement in turned] == pytest.approx([1] * 3, abs=0.15)


def test_both_edges_give_width_centre_and_camber():
    both = scene(202, Side.BOTTOM, True)
    camera = Camera(both).centre()
    last = camera.play(20, Signals(True, False, False, speed_m_s=10), offset_mm=5)[-1]
    assert last.width_mm == pytest.approx(both.width_mm, abs=4)
    assert (last.centre_mm, last.camber_mm) == pytest.approx((5, 0), abs=1.5)


def test_a_grey_picture_is_measured():
    camera = Camera(change=lambda frame: np.ascontiguousarray(frame[..., 0])).centre()
    assert errors(camera.play(3, offset_mm=5)) == pytest.approx([5] * 3, abs=1.5)


def test_a_4k_picture_is_measured():
    settings = scene().settings
    regions = {name: box.scaled(5) for name, box in settings.regions.items()}
    camera = Camera(
        None, lambda frame: cv2.resize(frame, None, fx=5, fy=5), mm_per_px=MM_PER_PX / 5, **regions
    )
    assert errors(camera.centre().play(3, offset_mm=5)) == pytest.approx([5] * 3, abs=1.5)


def test_frames_that_the_gauge_cannot_use_are_refused():
    gauge = StripGauge(scene().settings)
    with pytest.raises(InputError, match="8-bit"):
        gauge.measure(np.zeros((480, 704), np.float32), 0)
    with pytest.raises(ConfigError, match=r"edge_roi .* outside the 320x240 picture"):
        gauge.measure(np.zeros((240, 320), np.uint8), 0)
