"""A strip camera's recording, played back with its signals."""

from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from millsight.core.errors import ConfigError
from millsight.core.signals import Signals
from millsight.formats.signals.log import read_signal_log
from millsight.formats.video import Frame, open_recording
from millsight.strip.settings import StripSettings


@dataclass(frozen=True)
class Footage:
    """A video or a folder of stills, and what the user said about it."""

    video: Path
    signals: Path | None = None
    signal_offset_s: float | None = None
    fps: float | None = None
    start: datetime | None = None
    """The date and time of the first frame."""

    def __post_init__(self) -> None:
        alignments = (self.signal_offset_s is not None) + (self.start is not None)
        if alignments > (self.signals is not None):
            raise ConfigError("line a log up with --signals and either --signal-offset or --video-start")


class Replay:
    """The frames of some footage, each with the signals of its moment. It can be played many times."""

    def __init__(self, footage: Footage, settings: StripSettings) -> None:
        self.footage = footage
        self.recording = recording = open_recording(footage.video, footage.fps, settings.bit_depth)
        try:
            settings.check_fits(recording.width, recording.height)
        except ConfigError as error:
            raise ConfigError(f"{footage.video}: {error}") from None
        self.settings = settings
        self.log = None
        alignments = (
            footage.signal_offset_s,
            footage.start,
            settings.signals.offset_s,
            settings.signals.video_start,
        )
        self.lined_up = any(alignment is not None for alignment in alignments)
        """The user has said how the log and the video line up."""
        if footage.signals:
            self.require_times("--signals")
            start = {"video_start": footage.start, "offset_s": None} if footage.start else {}
            reading = settings.signals.model_copy(update=start)
            self.log = read_signal_log(footage.signals, reading, footage.signal_offset_s)

    def require_times(self, by: str) -> None:
        if self.recording.fps is None:
            raise ConfigError(f"{self.footage.video}: stills have no times, and {by} needs them: give --fps")

    def __iter__(self) -> Generator[tuple[Frame, Signals | None]]:
        for frame in self.recording:
            yield frame, self.log.at(frame.time_s) if self.log and frame.time_s is not None else None
