"""The `[strip.signals]` table of `camera.toml`."""

from datetime import datetime
from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from millsight.core.settings import Settings

Gate = Literal["strip_present", "descaler", "centering"]


class SignalLogSettings(Settings):
    """How to read a signal log. A signal's key names its column, if that is not the key itself."""

    time_s: str | None = None
    strip_present: str | None = None
    descaler: str | None = None
    centering: str | None = None
    coil_id: str | None = None
    width_mm: str | None = None
    speed_m_s: str | None = None
    inverted: tuple[Gate, ...] = ()
    """Signals that are 0 when they are on."""
    offset_s: float | None = None
    """The log's time at the video's first frame. Dates are counted from the log's first row."""
    video_start: datetime | None = None
    """The date and time of the video's first frame, for a log with dates."""
    date_format: str | None = None
    """Such as "%d/%m/%Y %H:%M:%S%.f", for dates that could be read two ways."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers that could be read two ways."""
    encoding: str = "utf-8"
    """Needed only for a column name or coil id that is not ASCII, or for "utf-16"."""
    max_gap_s: PositiveFloat | None = None
    """A longer time between rows is an outage. By default it follows from the log's period."""
    on_change: bool | None = None
    """Rows are written only when a value changes, so silence is no outage. By default the rows decide."""

    @model_validator(mode="after")
    def _one_alignment(self) -> Self:
        if self.offset_s is not None and self.video_start is not None:
            raise ValueError("give either offset_s or video_start")
        return self
