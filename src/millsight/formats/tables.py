"""Writing result tables a row at a time, as CSV or Parquet."""

import codecs
import csv
import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from millsight.core.errors import ConfigError
from millsight.formats.files import MEGABYTE, atomic, discard_unfinished

DECIMALS = 6
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
"""A spreadsheet runs a cell that starts like this, unless an apostrophe comes first."""

Columns = Mapping[str, type]
"""Each column's name, and `int`, `float`, `bool` or `str`."""


@contextmanager
def write_table(
    path: Path, columns: Columns, inputs: Iterable[Path | None] = ()
) -> Iterator[Callable[[Sequence[Any]], None]]:
    """A function that writes one row, None for an empty cell. The file appears when the block ends."""
    parquet = is_parquet_name(path)
    if not parquet and path.suffix.lower() not in (".csv", ".txt", ""):
        raise ConfigError(f"{path}: name the table .csv or .parquet")
    formats = [_CELLS[kind] for kind in columns.values()]
    if parquet:
        formats = [str if kind is str else _CELLS[kind] for kind in columns.values()]
    with atomic(path, inputs) as temporary:
        with temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)

            def write(row: Sequence[Any]) -> None:
                cells = zip(formats, row, strict=True)
                writer.writerow([None if value is None else cell(value) for cell, value in cells])

            yield write
        if parquet:
            _to_parquet(temporary, columns)
        else:
            _mark_if_not_ascii(temporary)
    discard_unfinished([path])


def is_parquet_name(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _number(value: float) -> float | None:
    return round(float(value), DECIMALS) + 0.0 if math.isfinite(value) else None


def _text(value: object) -> str:
    text = str(value)
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


_CELLS: dict[type, Callable[[Any], Any]] = {int: int, bool: int, float: _number, str: _text}


def _to_parquet(path: Path, columns: Columns) -> None:
    import polars as pl

    schema = pl.Schema({name: int if kind is bool else kind for name, kind in columns.items()})
    with atomic(path) as temporary:
        pl.scan_csv(path, schema=schema, glob=False).cast(pl.Schema(columns)).sink_parquet(temporary)


def _mark_if_not_ascii(path: Path) -> None:
    """Excel takes a CSV file for UTF-8 only if it starts with a byte order mark."""
    with path.open("rb") as file:
        if all(block.isascii() for block in iter(lambda: file.read(MEGABYTE), b"")):
            return
    with atomic(path) as temporary, temporary.open("wb") as marked, path.open("rb") as file:
        marked.write(codecs.BOM_UTF8)
        shutil.copyfileobj(file, marked)
