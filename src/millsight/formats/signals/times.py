"""A log's time column: seconds, times of day or dates."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from millsight.core.errors import InputError
from millsight.formats.signals.settings import SignalLogSettings
from millsight.formats.text_tables import Table

DAY_S = 86_400
SPREADSHEET_EPOCH_DAY = 25_569
"""1970-01-01, counted from 1899-12-30."""
SPREADSHEET_DAYS = (36_526, 73_051)
"""The years 2000 to 2099."""
UNIX_FROM_S = 9e8
"""No log counts 28 years from its own start, so a larger number is Unix time."""
_UNIT_S = {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "min": 60.0, "h": 3600.0}
_CLOCK = re.compile(
    r"(?:(.*?\S)[T ,_]+)?(\d{1,2}:\d\d(:\d\d([.,:]\d+)?)?)( ?[AaPp][Mm])?( ?)(Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
_MONTHS = ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")


@dataclass(frozen=True)
class Times:
    seconds: pl.Series
    """From 1970 if `dated`, else as the log gives them."""
    dated: bool = False
    """The log has dates or times of day, so its first row is its zero."""
    zoned: bool = False
    """The dates are UTC or name their offset."""
    day_known: bool = True

    def of(self, moment: datetime, table: Table) -> float:
        """`moment` on the scale of `seconds`."""
        if not self.dated:
            raise InputError(f"{table.path}: has no dates for video_start to refer to; use offset_s")
        if self.zoned != (moment.tzinfo is not None):
            has, fix = ("a", "end video_start with one, such as +01:00 or Z")
            if not self.zoned:
                has, fix = ("no", "give video_start on the log's own clock, without one")
            raise InputError(f"{table.path}: its times have {has} UTC offset: {fix}")
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if not self.day_known:  # The day on which the video starts nearest to the middle of the log.
            seconds -= DAY_S * round((seconds - self.seconds[len(self.seconds) // 2]) / DAY_S)
        return seconds


def read_times(table: Table, frame: pl.DataFrame, units: set[str], settings: SignalLogSettings) -> Times:
    """The `time` column of `frame`, which has no empty cells."""
    cells = frame["time"]
    if cells.dtype == pl.String and (settings.date_format or ":" in cells[0]):
        return _from_text(table, frame, settings)
    if cells.dtype == pl.Datetime:
        return Times(cells.dt.epoch("us") / 1e6, True, cells.dtype.time_zone is not None)  # type: ignore[attr-defined]
    if cells.dtype == pl.Duration:
        return Times(cells.dt.total_microseconds() / 1e6)
    if cells.dtype == pl.Time:
        return _times_of_day(cells.cast(pl.Int64) / 1e9)
    seconds = table.numbers(frame, "time", settings.decimal)
    table.refuse(frame, "time", ~seconds.is_finite(), "which is not a time")
    if _counts_days(seconds):
        return Times((seconds - SPREADSHEET_EPOCH_DAY) * DAY_S, dated=True)
    seconds *= next((scale for unit, scale in _UNIT_S.items() if unit in units), 1.0)
    while seconds[0] > 10 * UNIX_FROM_S:  # Unix milliseconds, microseconds or nanoseconds.
        seconds /= 1000
    return Times(seconds, dated=seconds[0] > UNIX_FROM_S, zoned=True)


def _counts_days(times: pl.Series) -> bool:
    """Whether these are a spreadsheet's dates. As seconds they would be too close together for any log."""
    if len(times) < 2 or not times.is_between(*SPREADSHEET_DAYS).all():
        return False
    values = times.to_numpy()
    close = bool(np.ptp(values) < max(1, 2e-4 * len(values)))
    return close and not np.allclose(values, values.round(4), rtol=0, atol=1e-9)


def _from_text(table: Table, frame: pl.DataFrame, settings: SignalLogSettings) -> Times:
    cells = frame["time"]
    first = _CLOCK.fullmatch(cells[0])
    if first and not settings.date_format:
        if not first[3]:
            table.refuse(
                frame, "time", cells.is_not_null(), "without seconds: export the log again with them"
            )
        cells = cells.str.replace(r"(:\d\d:\d\d)[,:](\d+)", "$1.$2")
    if first and not first[1] and not settings.date_format:
        clock = cells.str.to_time(_clock_format(first), strict=False)
        table.refuse(frame, "time", clock.is_null(), "which is not a time of day")
        return _times_of_day(clock.cast(pl.Int64) / 1e9)
    formats = [settings.date_format] if settings.date_format else _date_formats(first) if first else []
    if first and first[7] in ("Z", "UTC") and not settings.date_format:
        cells = cells.str.replace(r"(Z|UTC)$", "+00:00")
    readings = [_parse(cells, date_format, table) for date_format in formats]
    best = min(readings, key=pl.Series.null_count, default=cells.clear(len(cells)))
    table.refuse(frame, "time", best.is_null(), "which is not a known kind of date: set date_format")
    zoned = best.dtype.time_zone is not None  # type: ignore[attr-defined]
    choices = [Times(dates.dt.epoch("us") / 1e6, True, zoned) for dates in readings if not dates.has_nulls()]
    if settings.video_start and len(choices) > 1:
        start_s = choices[0].of(settings.video_start, table)
        near = [times for times in choices if abs(times.seconds[0] - start_s) < 2 * DAY_S]
        choices = near or choices
    # Within one day, the order of day and month changes nothing.
    if len({round(times.seconds[-1] - times.seconds[0]) for times in choices}) > 1:
        why = 'which may be day or month first: set date_format, such as "%d/%m/%Y %H:%M:%S%.f"'
        table.refuse(frame, "time", cells.is_not_null(), why)
    return choices[0]


def _parse(cells: pl.Series, date_format: str, table: Table) -> pl.Series:
    try:
        # Python's ".%f" counts nanoseconds in Polars.
        return cells.str.to_datetime(
            date_format.replace(".%f", "%.f"), time_unit="us", strict=False, cache=False
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{table.path}: date_format {date_format!r}: {str(error).splitlines()[0]}") from None


def _clock_format(parts: re.Match[str]) -> str:
    return "%I:%M:%S%.f" + parts[5][:-2] + "%p" if parts[5] else "%H:%M:%S%.f"


def _date_formats(parts: re.Match[str]) -> list[str]:
    """Every format that could have given this date."""
    date, between = parts[1], parts.string[parts.end(1) : parts.start(2)]
    if numeric := re.fullmatch(r"(\d+)([-./])\d+\2(\d+)", date):
        year = "%Y" if len(numeric[3]) == 4 else "%y"
        orders = [("%Y", "%m", "%d")] if len(numeric[1]) == 4 else [("%d", "%m", year)]
        if len(numeric[1]) < 4 and numeric[2] != ".":
            orders.append(("%m", "%d", year))
        days = [numeric[2].join(order) for order in orders]
    else:
        days = list(_MONTHS)
    zone = parts[6] + "%#z" if parts[7] else ""
    return [day + between + _clock_format(parts) + zone for day in days]


def _times_of_day(seconds: pl.Series) -> Times:
    midnights = (seconds.diff().fill_null(0) < -DAY_S / 2).cum_sum()
    return Times(seconds + DAY_S * midnights, dated=True, day_known=False)
