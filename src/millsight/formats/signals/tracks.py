"""One signal through time: from its samples to the value that holds at each moment."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from millsight.core.errors import InputError
from millsight.formats.signals.settings import SignalLogSettings

Floats = NDArray[np.float64]

OUTAGE_PERIODS = 3.5
"""Silence for longer than this many periods is an outage; a row or two lost is not."""
MIN_OUTAGE_S = 0.2
"""Loggers on Windows miss their beat by up to about this."""
HOLD_PERIODS = 1.5
"""How long the last row before an outage, or the last of all, is believed."""
UNEVEN_BEAT = 1.5
"""If a quarter of the steps are this much longer than another quarter, rows are written on a change."""
BEAT_ROWS = 100_000
JITTER_S = 1.0
"""Rows written out of order by less than this are simply sorted."""


@dataclass(frozen=True)
class Track:
    """The times at which a signal changes, from minus infinity, and its value from each. NaN is unknown."""

    times_s: Floats
    values: Floats

    @classmethod
    def of(cls, times_s: Floats, values: Floats, silences: Floats) -> Track:
        """From samples in time order. The value is unknown within each (start, end) of `silences`."""
        track = cls(times_s, values)._changes()
        edges_s = np.append(-np.inf, np.sort(silences[np.isfinite(silences)]))
        places = track.times_s.searchsorted(edges_s, "right")
        times_s = np.insert(track.times_s, places, edges_s)
        values = np.insert(track.values, places, np.append(np.nan, track.values)[places])
        for start, end in times_s.searchsorted(silences).tolist():
            values[start:end] = np.nan
        return cls(times_s, values)._changes()

    def at(self, times_s: Floats | float) -> Floats:
        return self.values[self.times_s.searchsorted(times_s, "right") - 1]

    def _changes(self) -> Track:
        now, before = self.values[1:], self.values[:-1]
        changed = np.ones(len(self.values), bool)
        changed[1:] = (now != before) & ~(np.isnan(now) & np.isnan(before))
        return self if changed.all() else Track(self.times_s[changed], self.values[changed])


def is_periodic(times_s: Floats, states: NDArray[np.number]) -> bool:
    """Whether rows are written on a beat: most then repeat the row before, and come evenly or fast."""
    if len(states) < 3 or np.mean(states[1:] == states[:-1]) <= 0.5:
        return False
    steps = np.diff(times_s[:BEAT_ROWS])
    short, long = np.quantile(steps[steps > 0], [0.25, 0.75], method="nearest") if steps.any() else (0, 0)
    return bool(long <= max(UNEVEN_BEAT * short, MIN_OUTAGE_S))


def find_silences(times_s: Floats, periodic: bool, settings: SignalLogSettings) -> Floats:
    """(start, end) of each outage in rows written at `times_s`, and of the time after the last."""
    if settings.on_change is not None:
        periodic = not settings.on_change
    steps = np.diff(times_s, append=np.inf)
    beats = steps[:-1][steps[:-1] > 0][:: len(steps) // BEAT_ROWS + 1]
    if periodic and len(beats):
        period_s = float(np.quantile(beats, 0.75, method="lower"))
        gap_s = settings.max_gap_s or max(OUTAGE_PERIODS * period_s, MIN_OUTAGE_S)
        hold_s = settings.max_gap_s or HOLD_PERIODS * period_s
    else:
        gap_s = hold_s = settings.max_gap_s or np.inf
    before = np.flatnonzero(steps > gap_s)
    return np.column_stack([times_s[before] + hold_s, np.append(times_s, np.inf)[before + 1]])


def time_order(times_s: Floats, lines: NDArray[np.integer], path: Path) -> slice | NDArray[np.intp]:
    """The index that sorts rows. Newest-first and ring-buffer logs have one; a clock set back has none."""
    steps = np.diff(times_s)
    if (steps >= 0).all():
        return slice(None)
    if (steps <= 0).all():
        return slice(None, None, -1)
    starts = np.append(0, np.flatnonzero(steps < -JITTER_S) + 1)
    first, last = np.minimum.reduceat(times_s, starts), np.maximum.reduceat(times_s, starts)
    runs = np.argsort(first)
    if (first[runs][1:] < last[runs][:-1]).any():
        raise InputError(
            f"{path}: line {lines[starts[1]]}: time goes back by {-steps[starts[1] - 1]:g} s; "
            "if the clock was changed or two logs were joined, cut the log there, otherwise sort it by time"
        )
    return np.argsort(times_s, kind="stable")
