"""A strip camera's worker, fed by hand."""

import csv
import time
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.control.steering import StandSignals
from millsight.formats.models import shipped_model
from millsight.formats.video import open_recording
from millsight.plant import instruments
from millsight.plant.cameras.frames import Gap, LiveFrame
from millsight.plant.cameras.opening import Feed
from millsight.plant.cameras.settings import RecordingSource
from millsight.plant.demo.mill import STRIP_SEED, strip_scene
from millsight.plant.settings import StripCameraSettings
from millsight.plant.strip_worker import GaugeSetup, Measured, StripWorker, Timeline
from millsight.plant.views import Preview
from millsight.plant.worker import Idle, Trouble
from millsight.simulate.strip_trial import write_trial
from tests.plant.rig import pictures

FEED = Feed(RecordingSource(kind="recording", path="unopened.mp4"))


def worker_with(settings, log=None):
    messages, setup = [], settings and GaugeSetup("id", settings, shipped_model("strip"), log)
    return StripWorker(FEED, setup, StandSignals(), messages.append), messages


def test_a_replayed_recording_measures_as_the_file_command_does(tmp_path, millsight):
    write_trial(tmp_path, STRIP_SEED, 4, strip_scene())
    video, signals, config = (tmp_path / name for name in ("video.mp4", "signals.csv", "camera.toml"))
    done = millsight(
        "strip", "measure", video, "--config", config, "--signals", signals, "--out", tmp_path / "r.csv"
    )
    assert done.status == 0
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))

    source = RecordingSource(kind="recording", path=video, signals=signals)
    camera = StripCameraSettings(name="F1", source=source, config=config)
    worker, messages = worker_with(*instruments.as_replayed(camera, instruments.strip_settings(camera)))
    for frame in open_recording(video):
        worker.deliver(LiveFrame(frame.picture, frame.time_s, taken_at=frame.time_s))
        worker.step()
    live = [message.measurement for message in messages if isinstance(message, Measured)]
    assert [seen.status for seen in live] == [row["status"] for row in rows]
    errors_mm = [float(row["error_mm"]) for row in rows if row["error_mm"]]
    assert errors_mm
    assert [seen.error_mm for seen in live if seen.status == "ok"] == pytest.approx(errors_mm, abs=0.01)


def test_after_a_delay_the_newest_frame_wins_and_the_skipped_are_counted():
    worker, messages = worker_with(strip_scene().settings)
    long_ago = time.monotonic() - 10
    worker.deliver(Gap(2))
    for number, picture in enumerate(pictures()):
        worker.deliver(LiveFrame(picture, number / 30, taken_at=long_ago + number / 30))
    worker.step()
    assert messages[0].measurement.time_s == 14 / 30
    assert messages[0].dropped == 2 + 14


def test_a_picture_that_is_too_small_stays_a_problem_between_frames_and_is_shown():
    worker, messages = worker_with(strip_scene().settings)
    for item in (LiveFrame(np.zeros((120, 160), np.uint8)), Idle()):
        worker.deliver(item)
        worker.step()
    assert [type(message) for message in messages] == [Trouble, Preview, Trouble]
    assert "outside the 160x120 picture" in messages[2].problem


def test_a_camera_that_is_not_commissioned_only_shows_pictures():
    worker, messages = worker_with(None)
    worker.deliver(LiveFrame(pictures()[0]))
    worker.step()
    assert [type(message) for message in messages] == [Idle, Preview]


def times(stamps_s):
    timeline = Timeline()
    return [timeline.time_s(LiveFrame(None, stamp, taken_at=n / 25)) for n, stamp in enumerate(stamps_s)]


def test_the_streams_uneven_times_are_kept():
    assert times([7, 7.01, 7.1, 7.12]) == pytest.approx([7, 7.01, 7.1, 7.12])


@pytest.mark.parametrize("stamps_s", [[0] * 4, [None] * 4, [0, 0.04, -90, -89.96], [0, 0.04, 3600, 3600.04]])
def test_times_that_are_zero_absent_or_jump_follow_the_clock(stamps_s):
    assert times(stamps_s) == pytest.approx([0, 0.04, 0.08, 0.12])


@given(st.lists(st.none() | st.floats(-1e5, 1e5)))
def test_time_only_goes_forward(stamps_s):
    assert all(earlier < later for earlier, later in pairwise(times(stamps_s)))
