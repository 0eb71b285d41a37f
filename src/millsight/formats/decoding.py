"""Decoding a video file into frames with rising times, and noticing where it is damaged."""

import bisect
import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self, TypeVar

import av
from av.video.stream import VideoStream

from millsight.core.errors import InputError
from millsight.formats.images import MAX_PIXELS, check_pixels

T = TypeVar("T")

REORDER_FRAMES = 8
"""How far a timestamp may be from its frame: encoders put fewer B-frames than this in a row."""
MISSING_END_FRAMES = 2.5
"""Whole files end up to this many frames before the length that their header declares."""
TRANSPORT_PACKET_BYTES = (188, 192, 204)


class Decoder:
    """One pass through a file's video stream, on one thread. `fps` is for a stream without timestamps."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self.problems: list[str] = []
        self._start_s, self._end_s = math.inf, -math.inf
        self._broke = False
        self._lost_at_s: float | None = None
        # A playlist must not make FFmpeg open anything but files.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
        try:
            self._container = av.open(f"file:{path}", options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            reason = "not a video, or cut off before its index was written"
            raise InputError(f"{path}: {error.strerror if error.errno == 13 else reason}") from None
        self.stream = self._video_stream()
        self._timestamped = not self._container.format.flags & av.format.Flags.no_timestamps.value
        rate = self.stream.guessed_rate if self._timestamped else fps or self.stream.codec_context.framerate
        if not (rate := rate or fps):
            raise InputError(f"{path}: has neither timestamps nor a frame rate; give --fps")
        self.fps = float(rate)
        self.frame_count = self.stream.frames or round(self._declared_s() * self.fps) or None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(self) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each frame, and whether it is sound. Damage carries on to the next key frame."""
        sound = True
        intra_only = self.stream.codec.intra_only
        for packet in self._packets():
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                sound = False
                if self._lost_at_s is None:
                    self._lost_at_s = max(self._end_s - self._start_s, 0)
                continue
            # Half a JPEG decodes without complaint, so its packet has to say so.
            cut = intra_only and packet.is_corrupt
            for frame in frames:
                sound = (sound or frame.key_frame) and not (frame.is_corrupt or cut)
                yield frame, sound

    def timed_frames(self) -> Iterator[tuple[tuple[av.VideoFrame, bool], float]]:
        """`frames`, each with its time from the first. At the end, `problems` is complete."""
        number, time_s, damaged, first_damaged = 0, 0.0, 0, 0
        for number, ((frame, sound), time_s) in enumerate(rising(self._stamped(), 1 / self.fps)):
            if not sound:
                first_damaged = first_damaged if damaged else number
                damaged += 1
            yield (frame, sound), time_s
        if damaged:
            self.problems.append(f"{self.path}: damaged frames: {damaged}, from frame {first_damaged} on")
        if self._cut_short():
            self.problems.append(
                f"{self.path}: truncated: it breaks off after frame {number}, at {time_s:.2f} s"
            )
        elif self._lost_at_s is not None and not damaged:
            self.problems.append(f"{self.path}: frames are lost at {self._lost_at_s:.2f} s")

    def _stamped(self) -> Iterator[tuple[tuple[av.VideoFrame, bool], float]]:
        """Each frame with its timestamp, carried on where the clock is missing or starts again."""
        latest_s, shift_s = -math.inf, 0.0
        for number, (frame, sound) in enumerate(self.frames()):
            next_s = latest_s + 1 / self.fps if number else 0.0
            time_s = frame.time + shift_s if self._timestamped and frame.time is not None else next_s
            if time_s < latest_s - REORDER_FRAMES / self.fps:
                self.problems.append(
                    f"{self.path}: its clock starts again at frame {number}; later times assume no pause there"
                )
                shift_s, time_s = shift_s + next_s - time_s, next_s
            latest_s = max(latest_s, time_s)
            yield (frame, sound), time_s

    def _packets(self) -> Iterator[av.Packet]:
        """The stream's packets, then an empty one that drains the decoder."""
        tick_s = float(self.stream.time_base or 0)
        try:
            for packet in self._container.demux(self.stream):
                if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                    self._start_s = min(self._start_s, ticks * tick_s)
                    self._end_s = max(self._end_s, (ticks + (packet.duration or 0)) * tick_s)
                if packet.size:
                    self._broke = packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            self._broke = True
        drain = av.Packet()
        drain.stream, drain.time_base = self.stream, self.stream.time_base
        yield drain

    def _video_stream(self) -> VideoStream:
        stream = self._container.streams.best("video")
        # FFmpeg offers to play a text file as terminal art.
        text = self._container.format.name in ("tty", "bin")
        if text or not isinstance(stream, VideoStream) or not stream.codec_context:
            raise InputError(f"{self.path}: holds no video that can be decoded")
        check_pixels(stream.width, stream.height, self.path)
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        return stream

    def _declared_s(self) -> float:
        """The video's length according to the file's header, or 0."""
        stream = self.stream
        ticks = stream.frames if self._container.format.name == "avi" else stream.duration
        if ticks and stream.time_base:
            return float(ticks * stream.time_base)
        # The file's own length may be that of a longer sound track.
        return (self._container.duration or 0) / av.time_base if len(self._container.streams) == 1 else 0

    def _cut_short(self) -> bool:
        if self._container.format.name == "mpegts":
            return all(self.path.stat().st_size % size for size in TRANSPORT_PACKET_BYTES)
        missing_s = self._declared_s() - self._end_s if self._timestamped else 0
        return self._broke or missing_s * self.fps > MISSING_END_FRAMES


def rising(stamped: Iterable[tuple[T, float]], period_s: float) -> Iterator[tuple[T, float]]:
    """The frames in the order given, with their timestamps sorted, made distinct and counted from 0."""
    frames: deque[T] = deque()
    times: list[float] = []
    origin_s, last_s = math.nan, -math.inf

    def take() -> tuple[T, float]:
        nonlocal origin_s, last_s
        time_s = times.pop(0)
        if math.isnan(origin_s):
            origin_s = time_s
        elif time_s <= last_s:  # Frames with one timestamp share the time up to the next.
            repeats = bisect.bisect_right(times, last_s)
            time_s = last_s + (
                (times[repeats] - last_s) / (repeats + 2) if repeats < len(times) else period_s
            )
        last_s = time_s
        return frames.popleft(), time_s - origin_s

    for frame, time_s in stamped:
        frames.append(frame)
        bisect.insort(times, time_s)
        if len(frames) > REORDER_FRAMES:
            yield take()
    while frames:
        yield take()
