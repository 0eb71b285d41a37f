"""Reading a signal log, and asking it about a frame."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from millsight.core.errors import ConfigError
from millsight.core.signals import Signals
from millsight.formats.signals import columns, wincc
from millsight.formats.signals.samples import GATES, SIGNALS
from millsight.formats.signals.settings import SignalLogSettings
from millsight.formats.signals.tracks import Track
from millsight.formats.text_tables import Table, open_table

ROUNDING_S = 2e-5
"""A row counts for a frame that it follows by only the rounding of dates to floats."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SignalLog:
    """The mill's signals through a recording. The log's time is the video's plus `offset_s`."""

    tracks: Mapping[str, Track]
    coil_ids: Sequence[str]
    """The `coil_id` track's values are places in this."""
    first_s: float
    last_s: float
    offset_s: float = 0.0

    @property
    def span_s(self) -> tuple[float, float]:
        """The times of the first and last rows, on the video's clock."""
        return self.first_s - self.offset_s, self.last_s - self.offset_s

    def shifted(self, offset_s: float) -> SignalLog:
        """The same log with another offset."""
        return replace(self, offset_s=offset_s)

    def at(self, time_s: float) -> Signals:
        """The signals at a time in the video. They are stale if one that gates the gauge is unknown."""
        moment_s = time_s + self.offset_s + ROUNDING_S
        values = {name: float(track.at(moment_s)) for name, track in self.tracks.items()}
        known = {name: value for name, value in values.items() if math.isfinite(value)}
        if not known or any(name in values and name not in known for name in GATES):
            return Signals(stale=True)
        present, descaler, centering = (bool(known[name]) if name in known else None for name in GATES)
        coil_id = self.coil_ids[int(known["coil_id"])] if "coil_id" in known else None
        return Signals(present, descaler, centering, coil_id, known.get("width_mm"), known.get("speed_m_s"))


def read_signal_log(path: Path, settings: SignalLogSettings, offset_s: float | None = None) -> SignalLog:
    """`offset_s`, the log's time at the video's first frame, overrides the settings' way of lining up."""
    if offset_s is not None and not math.isfinite(offset_s):
        raise ConfigError(f"the signal offset must be a number of seconds, not {offset_s}")
    table = _open(path, settings)
    samples = (wincc if wincc.is_wincc(table) else columns).read(table, settings)
    if absent := [name for name in GATES if name not in samples.tracks]:
        log.warning(
            "%s has no %s; if it has another name, map it in [strip.signals]", path, " or ".join(absent)
        )
    if offset_s is None:
        offset_s = settings.offset_s
    if offset_s is None and settings.video_start:
        offset_s = samples.times.of(settings.video_start, table) - samples.zero_s
    if offset_s is None and samples.times.dated:
        log.warning(
            "%s: its first row is taken as the video's first frame; "
            "if it is not, give --signal-offset, or video_start in [strip.signals]",
            path,
        )
    return SignalLog(samples.tracks, samples.coil_ids, samples.first_s, samples.last_s, offset_s or 0.0)


def signal_names(path: Path, settings: SignalLogSettings) -> list[str]:
    """The names in a log that `settings` could map: its columns, or its WinCC tags."""
    table = _open(path, settings)
    return wincc.tag_names(table) if wincc.is_wincc(table) else columns.column_names(table)


def _open(path: Path, settings: SignalLogSettings) -> Table:
    names = [getattr(settings, name) or name for name in ("time_s", *SIGNALS)]
    return open_table(path, [*names, *columns.TIME_NAMES, *wincc.COLUMNS], settings.encoding)
