"""What the layouts of a signal log share: finding each signal, and reading its values."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import get_args

import polars as pl

from millsight.core.errors import InputError
from millsight.formats.signals.settings import Gate, SignalLogSettings
from millsight.formats.signals.times import Times
from millsight.formats.signals.tracks import Track
from millsight.formats.text_tables import Table, column_key

GATES: tuple[str, ...] = get_args(Gate)
SIGNALS = (*GATES, "coil_id", "width_mm", "speed_m_s")
_SCALES = {"width_mm": {"m": 1000.0, "cm": 10.0, "in": 25.4}, "speed_m_s": {"m/min": 1 / 60, "mm/s": 1e-3}}


@dataclass
class Samples:
    """A log as a layout's reader fills it in. A dated log's times are counted from its first row."""

    table: Table
    settings: SignalLogSettings
    times: Times
    tracks: dict[str, Track] = field(default_factory=dict)
    coil_ids: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        seconds = self.times.seconds.to_numpy()
        self.zero_s = float(seconds.min()) if self.times.dated else 0.0
        self.seconds = seconds - self.zero_s
        self.first_s, self.last_s = float(self.seconds.min()), float(self.seconds.max())

    def values(self, frame: pl.DataFrame, name: str, units: set[str]) -> pl.Series:
        """A signal's column as numbers: null where there is no sample, NaN where it is invalid."""
        if name == "coil_id":
            ids = frame[name].cast(pl.String)
            self.coil_ids = ids.drop_nulls().unique(maintain_order=True).to_list()
            if any("\ufffd" in coil_id for coil_id in self.coil_ids):
                why = 'which is not UTF-8: set encoding, such as "cp1252"'
                self.table.refuse(frame, name, ids.str.contains("\ufffd"), why)
            return ids.cast(pl.Enum(self.coil_ids)).to_physical().cast(pl.Float64)
        numbers = self.table.numbers(frame, name, self.settings.decimal)
        if name not in GATES:
            return numbers * next((scale for unit, scale in _SCALES[name].items() if unit in units), 1.0)
        # Visual Basic, and so WinCC, writes true as -1.
        numbers = numbers.abs()
        self.table.refuse(frame, name, (numbers != 0) & (numbers != 1) & numbers.is_not_nan(), "not 0 or 1")
        return 1 - numbers if name in self.settings.inverted else numbers


def find_signals[T](
    table: Table, settings: SignalLogSettings, find: Callable[[str], T | None], present: Sequence[str]
) -> dict[str, T]:
    """Where each signal is. `find` looks one name up, and `present` lists the names in the log."""
    listing = f"it has {', '.join(present) or 'no signals':.200}"
    if "\ufffd" in listing:
        listing += ' (not UTF-8: set encoding, such as "cp1252")'
    found = {}
    for name in SIGNALS:
        mapped = getattr(settings, name)
        if (place := find(mapped or name)) is not None:
            found[name] = place
        elif mapped:
            raise InputError(
                f"{table.path}: has no {mapped!r}, which [strip.signals] names for {name}; {listing}"
            )
        elif name in GATES and (near := _nearly(name, present)):
            raise InputError(
                f'{table.path}: has no {name}; if {near!r} is that, set {name} = "{near}" in [strip.signals]'
            )
    if not found:
        raise InputError(
            f"{table.path}: has none of {', '.join(GATES)}: map them in [strip.signals]; {listing}"
        )
    return found


def _nearly(name: str, present: Sequence[str]) -> str | None:
    """A name so like `name` that going on without that gate would be a silent misread."""
    keys = {column_key(other): other for other in present}
    wanted = column_key(name)
    near = [key for key in keys if wanted in key] or difflib.get_close_matches(wanted, keys, 1, 0.7)
    return keys[near[0]] if near else None
