import cv2
import numpy as np
import pytest

from millsight.core.geometry import Box
from millsight.simulate.strip_scene import Moment
from millsight.strip.results import Status
from millsight.strip.shake import ShakeTracker
from tests.strip.mill import picture, scene


def test_known_shifts_and_turns_are_found_through_a_veil():
    settings, still = scene().settings, picture(scene(), Moment(0))
    tracker, rng = ShakeTracker(settings), np.random.default_rng(0)
    tracker.find_pose(still, 0)
    for frame in range(1, 30):
        shift, turn_deg = rng.uniform(-9, 9, 2), rng.uniform(-0.3, 0.3)
        matrix = cv2.getRotationMatrix2D(settings.edge_roi.centre, -turn_deg, 1)
        matrix[:, 2] += shift
        shaken = cv2.warpAffine(still, matrix, (704, 480), borderMode=cv2.BORDER_REFLECT)
        veil = rng.uniform(0, 0.6)
        pose = tracker.find_pose(cv2.convertScaleAbs(shaken, alpha=1 - veil, beta=200 * veil), frame / 30)
        assert (pose.shift_x_px, pose.shift_y_px) == pytest.approx(shift, abs=0.15)
        assert np.degrees(pose.turn_rad) == pytest.approx(turn_deg, abs=0.03)


def test_a_third_of_a_dim_hall_is_enough_beside_steam_that_has_detail_of_its_own():
    still, tracker = picture(scene(), Moment(0)) // 4, ShakeTracker(scene().settings)
    for frame in range(12):
        tracker.find_pose(still, frame / 30)
    steamed = np.roll(still, 1, axis=0)
    billows = np.random.default_rng(0).integers(100, 115, (60, 60, 1), np.uint8)
    steamed[:, :460] = cv2.resize(billows, (460, 480))[..., None]
    assert tracker.find_pose(steamed, 0.4).shift_y_px == pytest.approx(1, abs=0.2)


def test_other_patches_come_to_help_a_reference_that_is_too_faint_alone():
    settings, still = scene().settings, picture(scene(), Moment(0)).copy()
    faint = settings.reference_roi.grown(4).crop(still)
    faint[:] = cv2.addWeighted(faint, 0.06, cv2.blur(faint, (61, 61)), 0.94, 0)
    tracker = ShakeTracker(settings)
    first, *_, last = (tracker.find_pose(np.roll(still, n % 2, axis=0), n / 30) for n in range(12))
    assert first is Status.REFERENCE_LOST
    assert last.shift_y_px == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("size", [(16, 16), (38, 38), (56, 24)])
def test_a_small_reference_is_enough_to_start_from(size):
    settings, still = scene().settings, picture(scene(), Moment(0))
    small = Box(settings.reference_roi.x + 30, settings.reference_roi.y + 25, *size)
    tracker = ShakeTracker(settings.model_copy(update={"reference_roi": small}))
    *_, last = (tracker.find_pose(np.roll(still, 2 * (n % 2), axis=0), n / 30) for n in range(12))
    assert last.shift_y_px == pytest.approx(2, abs=0.1)


def test_a_knock_that_turns_the_camera_is_followed():
    settings, still = scene().settings, picture(scene(), Moment(0))
    tracker = ShakeTracker(settings)
    for frame in range(12):
        tracker.find_pose(still, frame / 30)
    matrix = cv2.getRotationMatrix2D(settings.edge_roi.centre, -1.5, 1)
    pose = tracker.find_pose(cv2.warpAffine(still, matrix, (704, 480), borderMode=cv2.BORDER_REFLECT), 0.4)
    assert (pose.shift_y_px, np.degrees(pose.turn_rad)) == pytest.approx((0, 1.5), abs=0.1)


def test_upkeep_between_frames_changes_no_pose():
    hurried, prepared = ShakeTracker(scene().settings), ShakeTracker(scene().settings)
    for frame in range(20):
        shown = picture(scene(), Moment(frame / 30))
        assert prepared.find_pose(shown, frame / 30) == hurried.find_pose(shown, frame / 30)
        prepared.prepare()
