"""Decoding a video file into frames with rising times, and noticing where it is damaged."""

import bisect
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

import av
from av.video.stream import VideoStream

from millsight.core.errors import InputError
from millsight.formats.images import MAX_PIXELS, check_pixels

REORDER_FRAMES = 8
"""How far a timestamp may be from its frame: encoders put fewer B-frames than this in a row."""
MISSING_END_FRAMES = 2.5
"""Whole files end up to this many frames before the length that their header declares."""
MAX_KEY_DISTANCE = 1000
TRANSPORT_PACKET_BYTES = (188, 192, 204)


class Decoder:
    """One pass through a file's video stream, on one thread. `fps` is for a stream without timestamps."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path = path
        self.problems: list[str] = []
        self._start_s, self._end_s = math.inf, -math.inf
        self._broke = False
        self._lineage = _Lineage()
        self._lost_at_s: float | None = None
        # A playlist must not make FFmpeg open anything but files.
        options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
        try:
            self._container = av.open(path.absolute(), options=options)
        except av.FFmpegError as error:
            reason = "not a video, or cut off before its index was written"
            raise InputError(
                f"{path}: {error.strerror if isinstance(error, PermissionError) else reason}"
            ) from None
        self.stream = self._video_stream()
        # FFmpeg's HEVC decoder does not say when the last frame is cut short, nor do these containers.
        self._hides_cut = self.stream.codec_context.name == "hevc" and self._container.format.name in (
            "mpegts",
            "hevc",
        )
        self._timestamped = not self._container.format.flags & av.format.Flags.no_timestamps.value
        rate = self.stream.guessed_rate if self._timestamped else fps or self.stream.codec_context.framerate
        self.fps = float(rate or fps or 0)
        if not self.fps:
            raise InputError(f"{path}: has neither timestamps nor a frame rate; give --fps")
        self.frame_count = self.stream.frames or round(self._declared_s() * self.fps) or None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(self) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each frame, and whether it is sound. Damage carries on to the next key frame."""
        sound = True
        for packet in self._packets():
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                sound = False
                self._lineage.spoil(packet.pts)
                if self._lost_at_s is None:
                    self._lost_at_s = max(self._end_s - self._start_s, 0)
                continue
            for frame in frames:
                sound = (sound or frame.key_frame) and not frame.is_corrupt
                if frame.is_corrupt:
                    self._lineage.spoil(frame.pts)
                yield frame, sound

    def timed_frames(self) -> Iterator[tuple[tuple[av.VideoFrame, bool], float]]:
        """`frames`, each with its time from the first. At the end, `problems` is complete."""
        number, time_s, damaged, first_damaged = 0, 0.0, 0, 0
        for number, ((frame, sound), time_s) in enumerate(rising(self._stamped(), 1 / self.fps)):
            sound = self._lineage.is_sound(frame.pts) and sound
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
                    f"{self.path}: its clock starts again at frame {number}; later times assume no pause"
                )
                shift_s, time_s = shift_s + next_s - time_s, next_s
            latest_s = max(latest_s, time_s)
            yield (frame, sound), time_s

    def _packets(self) -> Iterator[av.Packet]:
        """The stream's packets, then an empty one that drains the decoder."""
        last_pts = None
        since_key: deque[av.Packet] = deque(maxlen=MAX_KEY_DISTANCE)
        try:
            for packet in self._container.demux():
                ours = packet.stream_index == self.stream.index
                # Without a length of its own, the video has the file's, which a sound track may set.
                if ours or not self.stream.duration:
                    self._extend(packet)
                if ours and packet.size:
                    self._broke, last_pts = packet.is_corrupt, packet.pts
                    self._lineage.add(packet)
                    if self._hides_cut:
                        if packet.is_keyframe:
                            since_key.clear()
                        since_key.append(packet)
                    yield packet
        except av.FFmpegError:
            self._broke = True
        if self._container.format.name == "mpegts":  # It declares no length, and no length for a frame.
            self._broke = all(self.path.stat().st_size % size for size in TRANSPORT_PACKET_BYTES)
        self._broke = self._broke or self._last_is_cut(since_key)
        if self._broke:
            self._lineage.spoil(last_pts)
        drain = av.Packet()
        drain.stream, drain.time_base = self.stream, self.stream.time_base
        yield drain

    def _last_is_cut(self, packets: Sequence[av.Packet]) -> bool:
        """Decode the end again strictly. A whole file cannot be, as some cameras bend the standard."""
        if not packets or not packets[0].is_keyframe:
            return False
        strict = av.CodecContext.create("hevc", "r")
        strict.extradata, strict.thread_count = self.stream.codec_context.extradata, 1
        strict.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
        for count, packet in enumerate(packets, 1):
            try:
                strict.decode(packet)
            except av.FFmpegError:
                return count == len(packets) > 1
        return False

    def _extend(self, packet: av.Packet) -> None:
        if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
            tick_s = float(packet.time_base)
            self._start_s = min(self._start_s, ticks * tick_s)
            self._end_s = max(self._end_s, (ticks + (packet.duration or 0)) * tick_s)

    def _video_stream(self) -> VideoStream:
        stream = self._container.streams.best("video")
        # FFmpeg offers to play a text file as terminal art.
        text = self._container.format.name in ("tty", "bin")
        if text or not isinstance(stream, VideoStream) or not stream.codec_context:
            raise InputError(f"{self.path}: holds no video that can be decoded")
        check_pixels(stream.codec_context.width, stream.codec_context.height, self.path)
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        return stream

    def _declared_s(self) -> float:
        """The video's length according to the file's header, or 0."""
        stream = self.stream
        ticks = stream.frames if self._container.format.name == "avi" else stream.duration
        if ticks and stream.time_base:
            return float(ticks * stream.time_base)
        return (self._container.duration or 0) / av.time_base

    def _cut_short(self) -> bool:
        missing_s = self._declared_s() - self._end_s if self._timestamped else 0
        return self._broke or missing_s * self.fps > MISSING_END_FRAMES


class _Lineage:
    """Which frames are built on a damaged one. Some of those are shown before it."""

    def __init__(self) -> None:
        self._count = self._key = 0
        self._places: dict[int | None, tuple[int, int]] = {}
        """By timestamp, the place in the file of a frame's key frame, and its own."""
        self._first_damaged: dict[int, int] = {}

    def add(self, packet: av.Packet) -> None:
        self._count += 1
        if packet.is_keyframe:
            self._key = self._count
        if packet.pts is not None:
            self._places[packet.pts] = self._key, self._count
        if packet.is_corrupt:
            self.spoil(packet.pts)

    def spoil(self, pts: int | None) -> None:
        if pts in self._places:
            key, place = self._places[pts]
            self._first_damaged[key] = min(place, self._first_damaged.get(key, place))

    def is_sound(self, pts: int | None) -> bool:
        """Asked once for each frame."""
        key, place = self._places.pop(pts, (-1, 0))
        return place < self._first_damaged.get(key, math.inf)


def rising[T](stamped: Iterable[tuple[T, float]], period_s: float) -> Iterator[tuple[T, float]]:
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
