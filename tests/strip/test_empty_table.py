import cv2
import numpy as np
import pytest

from millsight.core.geometry import Box, Side
from millsight.simulate.strip_scene import Moment, Scene
from millsight.strip.edge import binned
from millsight.strip.empty_table import EmptyTable
from millsight.strip.gauge import StripGauge
from millsight.strip.method import Edge, Pose, Region
from tests.strip.mill import EMPTY, ROLLING, Camera, scene

ALONG_ROWS, ALONG_COLUMNS = Box(40, 180, 420, 140), Box(180, 40, 140, 420)
PIVOT = 330, 340
HALL = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 12, 3), np.uint8), (500, 500))


def held(camera):
    (table,) = camera.gauge.method.tables.values()
    return table.at(Pose())


@pytest.mark.parametrize("side", Side)
def test_the_table_is_shown_as_the_shaken_camera_would_see_it(side):
    def seen(pose):
        matrix = cv2.getRotationMatrix2D(PIVOT, -np.degrees(pose.turn_rad), 1)
        matrix[:, 2] += pose.shift_x_px, pose.shift_y_px
        return binned(cv2.warpAffine(HALL, matrix, (500, 500)), region)

    region = Region(ALONG_ROWS if side.horizontal else ALONG_COLUMNS, side)
    then, now = Pose(-2, 3, -0.01), Pose(5, -3, 0.02)
    table = EmptyTable(region, PIVOT)
    table.see(seen(then), then)
    before, after = (
        cv2.absdiff(shown, seen(now))[12:-12, 2:-2].mean() for shown in (seen(then), table.at(now))
    )
    assert after < 0.2 * before


def test_a_clear_picture_outlasts_a_puff_of_steam_but_not_a_change():
    region = Region(ALONG_ROWS, Side.BOTTOM)
    table, clear = EmptyTable(region, PIVOT), binned(HALL, region)
    table.see(clear, Pose())
    for _ in range(5):
        table.see(clear // 2, Pose())
    assert (table.at(Pose()) == clear).all()
    for _ in range(50):
        table.see(clear // 2, Pose())
    assert (table.at(Pose()) == clear // 2).all()


@pytest.mark.parametrize("signals", [EMPTY, None])
def test_the_table_is_learnt_from_frames_without_a_strip(signals):
    camera = Camera()
    camera.play(6, signals, present=False)
    assert held(camera).any()


def test_a_strip_that_the_signal_denies_is_not_taken_for_the_table():
    camera = Camera()
    camera.play(12, EMPTY)
    assert not held(camera).any()


def test_a_still_is_measured_without_the_table():
    camera, frame = Camera(), scene().render(Moment(0))
    alone = camera.gauge.measure(frame, None, ROLLING)
    camera.play(6, EMPTY, present=False)
    assert camera.gauge.measure(frame, None, ROLLING).edge_px == alone.edge_px


@pytest.mark.parametrize("before", [{"signals": EMPTY, "present": False}, {"offset_mm": -50}])
def test_a_rail_of_the_strips_colour_is_not_taken_for_its_edge_once_it_has_been_seen(before):
    mill = scene(217, Side.RIGHT)
    camera = Camera(mill)
    camera.play(6, **before)
    camera.centre()
    for offset_mm in range(-1, -14, -1):
        camera.play(1, offset_mm=offset_mm)
    for offset_mm in mill.rails_mm[0] - np.arange(4, 13, 4):
        assert camera.play(8, offset_mm=offset_mm)[-1].error_mm == pytest.approx(offset_mm, abs=2)


def test_the_far_edge_has_its_own_table():
    mill = Scene(285, both_edges=True)
    gauge = StripGauge(mill.settings)
    gauge.measure(mill.render(Moment(0, present=False)), 0, EMPTY)
    for number, offset_mm in enumerate(np.linspace(-50, 50, 14), 2):
        moment = Moment(0.31 * number, offset_mm)
        width_mm = gauge.measure(mill.render(moment), moment.time_s, ROLLING).width_mm
        assert width_mm is None or width_mm == pytest.approx(mill.width_mm, abs=3)
    assert width_mm


@pytest.mark.parametrize("frames", [1, 2])
def test_what_the_strip_uncovers_counts_from_its_second_frame(frames):
    region = Region(ALONG_ROWS, Side.BOTTOM)
    table, hall = EmptyTable(region, PIVOT), binned(HALL, region)
    for edge_px in [220] * 2 + [290] * frames + [220] * 2:
        table.see_beside(hall, Pose(), Edge(edge_px))
    known = (table.at(Pose()) == hall).all((1, 2))
    assert known[:45].all() and known[60:140].all() == (frames == 2) and not known[155:].any()


@pytest.mark.parametrize(("frames", "knocked"), [(5, False), (40, True)])
def test_the_table_outlasts_a_wide_swing_and_is_learnt_anew_after_a_knock(frames, knocked):
    region, away = Region(ALONG_ROWS, Side.BOTTOM), Pose(0, 30)
    table, hall = EmptyTable(region, PIVOT), binned(HALL, region)
    table.see(hall, Pose())
    for _ in range(frames):
        table.see_beside(hall, away, Edge(280))
    assert table.at(away).any() == knocked
    assert (table.at(Pose()) == hall).all() != knocked


def test_a_table_that_is_out_of_date_does_no_harm():
    region = scene().settings.edge_roi

    def rebuilt(frame):
        frame = frame.copy()
        region.crop(frame)[:] = np.roll(region.crop(frame), (25, 90), (0, 1)) // 2
        return frame

    camera = Camera(change=rebuilt)
    camera.play(6, EMPTY, present=False)
    assert held(camera).any()
    camera.change = lambda frame: frame
    assert camera.centre().play(3, offset_mm=5)[-1].error_mm == pytest.approx(5, abs=1.5)
