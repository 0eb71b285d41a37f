import itertools
import time

import numpy as np
import pytest

from millsight.formats.video import write_video
from millsight.plant.cameras.recording import recording_frames
from millsight.plant.cameras.settings import RecordingSource

TIMES_S = [0, 0.02, 0.15, 0.2]


@pytest.fixture
def video(tmp_path):
    with write_video(tmp_path / "pass.mkv", 64, 48, 25) as write:
        for time_s in TIMES_S:
            write(np.full((48, 64), 100, np.uint8), time_s)
    return tmp_path / "pass.mkv"


def test_no_frame_comes_before_its_own_time_and_a_loop_starts_again(video):
    started_at = time.monotonic()
    source = RecordingSource(kind="recording", path=video, loop=True)
    frames = list(itertools.islice(filter(None, recording_frames(source, None)), 8))
    assert [frame.time_s for frame in frames] == pytest.approx(TIMES_S * 2, abs=0.002)
    due_s = TIMES_S + [TIMES_S[-1] + time_s for time_s in TIMES_S]
    assert all(frame.taken_at - started_at >= time_s for frame, time_s in zip(frames, due_s, strict=True))


def test_after_its_end_a_recording_gives_no_more_frames(video):
    items = recording_frames(RecordingSource(kind="recording", path=video), None)
    assert len(list(itertools.islice(filter(None, items), 4))) == 4
    assert [next(items), next(items)] == [None, None]
