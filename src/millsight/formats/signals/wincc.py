"""WinCC tag logs: a row for each sample of each tag."""

import numpy as np
import polars as pl

from millsight.formats.signals.samples import GATES, Samples, find_signals
from millsight.formats.signals.settings import SignalLogSettings
from millsight.formats.signals.times import DAY_S, SPREADSHEET_EPOCH_DAY, Times
from millsight.formats.signals.tracks import Track, find_silences, is_periodic, time_order
from millsight.formats.text_tables import LINE, Table, column_key

COLUMNS = ("VarName", "VarValue", "Validity", "Time_ms")
VALID = 1


def is_wincc(table: Table) -> bool:
    return table.find("VarName") is not None


def tag_names(table: Table) -> list[str]:
    return _tags(table.read({"VarName": table.find("VarName") or 0}))


def _tags(frame: pl.DataFrame) -> list[str]:
    names = frame["VarName"].cast(pl.String).unique(maintain_order=True)
    return [name for name in names if not name.startswith("$RT_") and name != "VarName"]


def read(table: Table, settings: SignalLogSettings) -> Samples:
    columns = {name: column for name in COLUMNS if (column := table.find(name)) is not None}
    if absent := set(COLUMNS) - set(columns):
        table.missing(f"column {min(absent)}, as a WinCC tag log should")
    frame = table.read(columns).filter(~pl.col("VarName").is_in(["$RT_COUNT$", "VarName"]))
    names = _tags(frame)
    tags = find_signals(table, settings, lambda name: _find(name, names), names)

    # Time_ms is millionths of a day, counted as a spreadsheet does, on the local clock.
    days = table.numbers(frame, "Time_ms", settings.decimal) / 1e6
    table.refuse(
        frame,
        "Time_ms",
        ~(days > SPREADSHEET_EPOCH_DAY).fill_null(False) | days.is_nan(),
        "which is not a WinCC time",
    )
    # A spreadsheet rounds it to 4.6327E+10, or to whole units of 86 ms.
    rounded = frame["Time_ms"].cast(pl.String).str.contains(r"^\d[.,]\d{1,9}[eE]")
    table.refuse(frame, "Time_ms", rounded, "rounded by a spreadsheet: use the file as WinCC wrote it")
    samples = Samples(table, settings, Times((days - SPREADSHEET_EPOCH_DAY) * DAY_S, dated=True))
    frame = frame.with_columns(time=samples.seconds, valid=table.numbers(frame, "Validity") == VALID)
    stops_s = frame.filter(VarName="$RT_OFF$")["time"].to_numpy()
    for name, tag in tags.items():
        rows = frame.filter(VarName=tag).rename({"VarValue": name})
        rows = rows[time_order(rows["time"].to_numpy(), rows[LINE].to_numpy(), table.path)]
        rows = rows.with_columns(pl.when("valid").then(name))
        times_s, values = rows["time"].to_numpy(), samples.values(rows, name, set()).to_numpy()
        # After the runtime stops, a tag is unknown until its next sample.
        restarts_s = np.append(times_s, np.inf)[times_s.searchsorted(stops_s, "right")]
        silences = find_silences(times_s, name in GATES and is_periodic(times_s, values), settings)
        samples.tracks[name] = Track.of(
            times_s, values, np.vstack([silences, np.column_stack([stops_s, restarts_s])])
        )
    return samples


def _find(name: str, tags: list[str]) -> str | None:
    return name if name in tags else next((tag for tag in tags if column_key(tag) == column_key(name)), None)
