"""A recording replayed at its own pace."""

import time
from collections.abc import Iterator

from millsight.core.errors import InputError
from millsight.formats.video import open_recording
from millsight.plant.cameras.frames import Frames, Gap, LiveFrame
from millsight.plant.cameras.settings import RecordingSource

PULSE_S = 0.1


def recording_frames(source: RecordingSource, bit_depth: int | None) -> Frames:
    recording = open_recording(source.path, source.fps, bit_depth, evenly=True)
    if not recording.fps:
        raise InputError(f"{source}: stills have no pace of their own; set fps")
    started_at = time.monotonic()
    while True:
        time_s = 0.0
        for frame in recording:
            time_s = frame.time_s or time_s
            yield from _wait_until(started_at + time_s)
            yield Gap() if frame.picture is None else LiveFrame(frame.picture, time_s)
        if not source.loop:
            break
        started_at += time_s + 1 / recording.fps
    while True:
        yield from _wait_until(time.monotonic() + PULSE_S)


def _wait_until(due: float) -> Iterator[None]:
    while (left_s := due - time.monotonic()) > 0:
        time.sleep(min(left_s, PULSE_S))
        if left_s >= PULSE_S / 2:
            yield None
