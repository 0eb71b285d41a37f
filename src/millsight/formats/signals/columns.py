"""Logs with a column for each signal: plain CSV and Parquet, and ibaAnalyzer's text export."""

import logging
import re

import numpy as np
import polars as pl

from millsight.core.errors import InputError
from millsight.formats.signals.samples import GATES, Samples, find_signals
from millsight.formats.signals.settings import SignalLogSettings
from millsight.formats.signals.times import read_times
from millsight.formats.signals.tracks import Floats, Track, find_silences, is_periodic, time_order
from millsight.formats.text_tables import LINE, Table, column_key

TIME_NAMES = ("time_s", "time", "timestamp", "datetime", "time_ms", "zeit", "uhrzeit", "seconds", "t")
MIN_PERIOD_S = 5e-5
"""No mill recorder is faster."""
_IBA_ID = re.compile(r"\[\d+[:.]\d+\]")

log = logging.getLogger(__name__)


def column_names(table: Table) -> list[str]:
    """Each column's name. Where ibaAnalyzer puts a name below a signal's id, it is that."""
    named = ([cell.strip() for cell in cells if cell.strip()] for cells in table.headings)
    return [cells[1] if cells[1:] and _IBA_ID.fullmatch(cells[0]) else cells[0] for cells in named if cells]


def read(table: Table, settings: SignalLogSettings) -> Samples:
    signals = find_signals(table, settings, table.find, column_names(table))
    time = _time_column(table, settings)
    frame = _data_rows(table, time, signals)
    units = table.units(time) | ({"ms"} if column_key(table.headings[time][0]) == "timems" else set())
    samples = Samples(table, settings, read_times(table, frame, units, settings))
    order = time_order(samples.seconds, frame[LINE].to_numpy(), table.path)
    times_s = samples.seconds[order]
    values = {name: samples.values(frame, name, table.units(column)) for name, column in signals.items()}

    states = np.zeros(len(frame), np.int8)
    for name in values.keys() & GATES:
        states = 4 * states + values[name].fill_nan(2).cast(pl.Int8).forward_fill().fill_null(3).to_numpy()
    periodic = is_periodic(times_s, states[order])
    if periodic:
        _check_resolution(table, times_s)
    silences = find_silences(times_s, periodic, settings)
    if len(outages := silences[np.isfinite(silences[:, 1])]):
        log.warning(
            "%s: outages: %d, the first from %.2f s to %.2f s; if rows are written only on a change, "
            "set on_change = true in [strip.signals]",
            *(table.path, len(outages), *outages[0]),
        )
    for name, column in values.items():
        sampled = column.is_not_null().to_numpy()[order] if column.has_nulls() else slice(None)
        own_times_s, own, own_silences = times_s[sampled], column.to_numpy()[order][sampled], silences
        if not len(own) and name in GATES:
            raise InputError(f"{table.path}: its {name} column is empty")
        if periodic and column.has_nulls() and name in GATES:
            own_silences = np.vstack(
                [silences, find_silences(own_times_s, is_periodic(own_times_s, own), settings)]
            )
        samples.tracks[name] = Track.of(own_times_s, own, own_silences)
    return samples


def _time_column(table: Table, settings: SignalLogSettings) -> int:
    if settings.time_s:
        column = table.find(settings.time_s)
    elif (column := table.find(*TIME_NAMES)) is None:
        # ibaAnalyzer puts the time first, above or beside signal ids such as [3:1] and [3.1].
        ids = any(_IBA_ID.fullmatch(cell) for cells in table.headings for cell in cells)
        column = 0 if ids else table.find("date")
    if column is None:
        table.missing(
            f"column {settings.time_s or 'time_s'}", " (name the time's column as time_s in [strip.signals])"
        )
    return column


def _data_rows(table: Table, time: int, signals: dict[str, int]) -> pl.DataFrame:
    """The rows that hold samples, with the whole time in one column."""
    date = table.find("date", "datum")
    frame = table.read({"time": time, **signals, **({} if date in (None, time) else {"date": date or 0})})
    frame = frame.filter(
        pl.any_horizontal(pl.col(list(signals)).is_not_null()) | pl.col("time").is_not_null()
    )
    if frame["time"].dtype == pl.String:
        timed = frame["time"].str.contains(r"^[-+\u2212'.,]?\d|\d:\d\d").fill_null(False)
        rows = timed.arg_true()
        if not timed.all() and len(rows):
            # Units above and totals below are not samples, nor are remarks or a repeated header between.
            remark = pl.all_horizontal(pl.col(list(signals)).is_null()) | pl.col("time").is_in(
                table.headings[time]
            )
            frame = frame.filter(
                timed | ~remark.fill_null(False), pl.int_range(pl.len()).is_between(rows[0], rows[-1])
            )
    if frame.is_empty():
        raise InputError(f"{table.path}: has a header but no rows")
    table.refuse(frame, "time", frame["time"].is_null(), "but the row has values")
    if "date" in frame and re.match(r"\d+:", str(frame["time"][0])):
        day = pl.col("date").cast(pl.String).fill_null(strategy="forward")
        frame = frame.with_columns(time=day + " " + pl.col("time").cast(pl.String))
    return frame


def _check_resolution(table: Table, times_s: Floats) -> None:
    steps = np.diff(times_s)
    if len(steps) and np.mean(steps < MIN_PERIOD_S) > 0.6:
        raise InputError(
            f"{table.path}: most rows have the time of the row before: it was rounded or is not in seconds, "
            "as after saving from a spreadsheet; export the log again with fractions of a second"
        )
