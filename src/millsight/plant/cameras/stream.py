"""RTSP cameras and capture cards, through PyAV."""

import math
import time
from collections.abc import Iterator
from itertools import dropwhile

import av
from av.container import InputContainer

from millsight.core.errors import InputError
from millsight.formats.video import FrameConverter
from millsight.plant.cameras.frames import Frames, Gap, LiveFrame
from millsight.plant.cameras.settings import CaptureSource, RtspSource

OPEN_TIMEOUT_S = 3.0
READ_TIMEOUT_S = 1.0
MAX_LATE_S = 0.15
"""A frame that sat in a buffer for longer than this no longer shows where the strip is."""
MAX_BEHIND_S = 2.0
"""After this long with nothing but late frames, only a new connection empties the buffers."""

# Without these FFmpeg collects seconds of video to learn the frame rate, and replays them afterwards.
_PROMPT = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}


class Lateness:
    """How long each frame sat in buffers, from its timestamp and the best delivery seen so far."""

    def __init__(self) -> None:
        self._best_delay_s = math.inf
        self._last_time_s = math.inf

    def of(self, time_s: float, arrived_at: float, waited_s: float) -> float:
        step_s = time_s - self._last_time_s
        self._last_time_s = time_s
        # Waiting for a frame shows that the buffers are empty, so a camera whose clock is slow is forgiven.
        forgiven_s = min(waited_s, step_s) if step_s > 0 else math.inf
        self._best_delay_s = min(self._best_delay_s + forgiven_s, arrived_at - time_s)
        return arrived_at - time_s - self._best_delay_s


def stream_frames(source: RtspSource | CaptureSource, period_s: float | None) -> Frames:
    """Without `period_s`, late frames are dropped. With it none is, and a jump in time is a gap."""
    heard_at = time.monotonic()
    try:
        with _open(source, period_s) as container:
            if not container.streams.video:
                raise InputError(f"{source}: has no video")
            # What comes before the first key frame cannot be decoded, and is no loss.
            frames = dropwhile(lambda decoded: decoded[0] is None, _decode(container))
            for item in _whole(frames, period_s) if period_s else _prompt(frames, source):
                yield item
                heard_at = time.monotonic()
        problem = "the stream has ended"
    except av.FFmpegError as error:
        # FFmpeg reports a time-out as whatever it was doing: an exit, or invalid data.
        timed_out = time.monotonic() - heard_at >= min(OPEN_TIMEOUT_S, READ_TIMEOUT_S)
        silent = timed_out and isinstance(error, av.ExitError | av.InvalidDataError | av.TimeoutError)
        problem = "sends nothing" if silent else str(error.strerror)
    raise InputError(f"{source}: {problem}")


def _open(source: RtspSource | CaptureSource, period_s: float | None) -> InputContainer:
    timeout = OPEN_TIMEOUT_S, READ_TIMEOUT_S + (period_s or 0)
    if isinstance(source, RtspSource):
        options = _PROMPT | {"rtsp_transport": source.transport, "allowed_media_types": "video"}
        return av.open(source.url.get_secret_value(), options=options | source.options, timeout=timeout)
    if not any(source.driver in names.split(",") for names in av.formats_available):
        raise InputError(f"{source}: this build of PyAV has no {source.driver} driver")
    return av.open(source.device, format=source.driver, options=_PROMPT | source.options, timeout=timeout)


def _decode(container: InputContainer) -> Iterator[tuple[LiveFrame | None, float]]:
    """Each frame, or None for a damaged one, with the wait for it. Damage lasts to the next key frame."""
    stream = container.streams.video[0]
    stream.codec_context.thread_count = 1  # Each further thread holds a frame back.
    convert = FrameConverter(stream)
    asked_at, sound = time.monotonic(), True
    for packet in container.demux(stream):
        waited_s = time.monotonic() - asked_at
        try:
            for frame in packet.decode():
                decoded_at = time.monotonic()
                sound = (sound or frame.key_frame) and not frame.is_corrupt
                yield LiveFrame(convert(frame), frame.time, taken_at=decoded_at) if sound else None, waited_s
        except av.InvalidDataError:
            sound = False
            yield None, waited_s
        asked_at = time.monotonic()


def _prompt(frames: Iterator[tuple[LiveFrame | None, float]], source: object) -> Frames:
    lateness = Lateness()
    usable_at = time.monotonic()
    for frame, waited_s in frames:
        if frame and (
            frame.time_s is None or lateness.of(frame.time_s, frame.taken_at, waited_s) < MAX_LATE_S
        ):
            usable_at = frame.taken_at
            yield frame
        elif time.monotonic() - usable_at > MAX_BEHIND_S:
            raise InputError(f"{source}: frames arrive late or damaged")
        else:
            yield Gap()


def _whole(frames: Iterator[tuple[LiveFrame | None, float]], period_s: float) -> Frames:
    last_s = None
    for frame, _ in frames:
        time_s = frame.time_s if frame else None
        if (
            time_s is not None
            and last_s is not None
            and (lost := round((time_s - last_s) / period_s) - 1) > 0
        ):
            yield Gap(lost)
        last_s = time_s
        yield frame or Gap()
