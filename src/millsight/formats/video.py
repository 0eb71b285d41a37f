"""Recordings: a video file, or a folder of stills."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import batched, chain
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from millsight.core.errors import ConfigError, InputError
from millsight.core.geometry import Picture
from millsight.formats.decoding import Decoder
from millsight.formats.files import atomic
from millsight.formats.images import check_pixels, find_images, is_image_name, read_image

TICKS_PER_S = 90_000
RUN_PIXELS = 8_000_000
"""Decoded in one go. Frame by frame, the decoder and the gauge would drive each other out of the cache."""


@dataclass(frozen=True)
class Frame:
    number: int
    picture: Picture | None
    """None if the frame is damaged."""
    time_s: float | None
    """From the first frame. None for a still that stands alone."""
    name: str | None = None
    """A still's file name."""


class Recording(ABC):
    """Frames in order, as a player shows them. Each iteration starts from the first."""

    width: int
    height: int
    fps: float | None
    frame_count: int | None
    """As the file declares it, which may be wrong."""
    files: list[Path]
    problems: list[str]
    """What the last iteration could not read."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...


def open_recording(
    path: Path, fps: float | None = None, bit_depth: int | None = None, evenly: bool = False
) -> Recording:
    """`fps` gives times to stills, and to a bare video stream that has no timestamps.

    `evenly` decodes frame by frame, which is slower in all but makes no frame late.
    """
    if fps is not None and not 0 < fps < np.inf:
        raise ConfigError(f"--fps must be above 0, not {fps}")
    if path.is_file() and not is_image_name(path.name):
        return _Video(path, fps, evenly)
    return _Stills(find_images(path, deep=False), fps, bit_depth)


class FrameConverter:
    """Turns a stream's decoded frames into RGB with square pixels, upright, at the first frame's size."""

    def __init__(self, stream: VideoStream) -> None:
        self._aspect = stream.sample_aspect_ratio or 1
        self._reformatter = VideoReformatter()
        self._size: tuple[int, int] | None = None
        self._matrix = [[1, 0], [0, 1]]

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if self._size is None:
            self._size = round(frame.width * self._aspect), frame.height
            check_pixels(*self._size, "the video")
            if matrix := frame.side_data.get("DISPLAYMATRIX"):
                self._matrix = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
        picture: Picture = self._reformatter.reformat(frame, *self._size, "rgb24", threads=1).to_ndarray()
        (x_to_x, x_to_y), (y_to_x, y_to_y) = self._matrix
        if abs(x_to_y) > abs(x_to_x):
            picture, x_to_x, y_to_y = cv2.transpose(picture), y_to_x, x_to_y
        if x_to_x < 0:
            picture = cv2.flip(picture, 1)
        if y_to_y < 0:
            picture = cv2.flip(picture, 0)
        return np.ascontiguousarray(picture)


class _Stills(Recording):
    def __init__(self, files: list[Path], fps: float | None, bit_depth: int | None) -> None:
        self.files, self.fps, self.frame_count, self.problems = files, fps, len(files), []
        self._bit_depth = bit_depth
        self._shape: tuple[int, ...] | None = None
        first = next((frame.picture for frame in self if frame.picture is not None), None)
        if first is None:
            raise InputError(self.problems[0])
        self.height, self.width = self._shape = first.shape[:2]

    def __iter__(self) -> Iterator[Frame]:
        self.problems = []
        for number, file in enumerate(self.files):
            yield Frame(number, self._read(file), number / self.fps if self.fps else None, file.name)

    def _read(self, file: Path) -> Picture | None:
        try:
            picture = read_image(file, bit_depth=self._bit_depth)
        except InputError as error:
            self.problems.append(str(error))
            return None
        if self._shape and picture.shape[:2] != self._shape:
            height, width = picture.shape[:2]
            self.problems.append(
                f"{file}: is {width}x{height}; the first still is {self.width}x{self.height}"
            )
            return None
        return picture


class _Video(Recording):
    def __init__(self, path: Path, fps: float | None, evenly: bool) -> None:
        self._path, self.files, self.problems = path, [path], []
        with Decoder(path, fps) as decoder:
            self.fps, self.frame_count = decoder.fps, decoder.frame_count
            first = next((frame for frame, _ in decoder.frames()), None)
            if first is None:
                raise InputError(f"{path}: none of its frames can be decoded")
            self.height, self.width = FrameConverter(decoder.stream)(first).shape[:2]
        self._run = 1 if evenly else RUN_PIXELS // (self.width * self.height) + 1

    def __iter__(self) -> Iterator[Frame]:
        with Decoder(self._path, self.fps) as decoder:
            self.problems = decoder.problems
            convert = FrameConverter(decoder.stream)
            runs = batched(decoder.timed_frames(), self._run, strict=False)
            for number, ((frame, sound), time_s) in enumerate(chain.from_iterable(runs)):
                yield Frame(number, convert(frame) if sound else None, time_s)


@contextmanager
def write_video(
    path: Path, width: int, height: int, fps: float, inputs: Iterable[Path | None] = (), crf: int = 23
) -> Iterator[Callable[[Picture, float], None]]:
    """A function that adds a picture at a time in seconds to an H.264 file. A lower `crf` is finer."""
    if path.suffix.lower() not in (".mp4", ".mkv", ".mov"):
        raise ConfigError(f"{path}: name the video .mp4, .mkv or .mov")
    with atomic(path, inputs) as temporary, av.open(temporary, "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": "veryfast"})
        encoder = stream.codec_context
        encoder.width, encoder.height = width + width % 2, height + height % 2
        encoder.time_base, encoder.thread_count = Fraction(1, TICKS_PER_S), 1

        def write(picture: Picture, time_s: float) -> None:
            even: Picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            frame = av.VideoFrame.from_ndarray(even, "gray" if even.ndim == 2 else "rgb24")
            frame.pts = round(time_s * TICKS_PER_S)
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
