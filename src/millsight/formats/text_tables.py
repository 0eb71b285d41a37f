"""Reading tables as spreadsheets and recorders save them: delimited text in any dialect, or Parquet."""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NoReturn

import polars as pl

from millsight.core.errors import InputError
from millsight.formats.files import MEGABYTE, check_size
from millsight.formats.tables import FORMULA_STARTS

MAX_TABLE_MB = 4000
MAX_ROWS = 30_000_000
"""Over three days at 100 Hz. Reading takes about 200 bytes of memory a row."""
MAX_RECODED_MB = 1000
"""Text that is not UTF-8 is held in memory twice."""
HEAD_LINES = 200
DELIMITERS = ",;\t|"
LINE = "\0line"
"""The column that holds each row's line number."""

TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "high", "wahr", "ja", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "off", "low", "falsch", "nein", "faux", "falso"), 0.0),
}
NO_VALUE = ("nan", "na", "n/a", "#n/a", "#nv", "null", "none", "-", "--", "?", "\\n")
_UNIT = re.compile(r"(?<=\S)\s*[\[(]([^\[\]()\d]*|0/1)[\])]$")


def column_key(name: str) -> str:
    """A column's name without case, padding, separators or a unit in brackets."""
    return re.sub(r"[\s_-]+", "", _UNIT.sub("", name.strip().lstrip("#").strip(" \"'"))).casefold()


@dataclass(frozen=True)
class Table:
    """A table whose header has been found. Its cells are not read until `read`."""

    path: Path
    headings: Sequence[Sequence[str]]
    """For each column, its name and then the cells beside that in the header: its id, its unit."""
    cells: pl.LazyFrame
    """Columns named by their number, and `LINE`."""

    def find(self, *names: str) -> int | None:
        """The number of the column that has the first of `names` that any has."""
        for name in names:
            found = [n for n, cells in enumerate(self.headings) if column_key(name) == column_key(cells[0])]
            found = found or [
                n for n, cells in enumerate(self.headings) if column_key(name) in map(column_key, cells)
            ]
            if len(found) > 1:
                raise InputError(f"{self.path}: {len(found)} columns are named {name}")
            if found:
                return found[0]
        return None

    def units(self, column: int) -> set[str]:
        """Everything in a column's header that may be its unit."""
        name, *others = self.headings[column]
        bracket = _UNIT.search(name.strip())
        return {cell.strip(" []()").lower() for cell in (*others, bracket[1] if bracket else "")}

    def read(self, columns: Mapping[str, int]) -> pl.DataFrame:
        """`LINE` and the given columns, with text trimmed and empty cells null. Blank rows are left out."""
        schema = self.cells.collect_schema()
        chosen = {name: pl.col(str(column)) for name, column in columns.items()}
        for name, column in columns.items():
            if schema[str(column)] == pl.String:
                trimmed = chosen[name].str.strip_chars()
                chosen[name] = pl.when(trimmed != "").then(trimmed)
        beyond = str(len(self.headings))
        ragged = pl.col(beyond).str.strip_chars() != "" if beyond in schema else pl.lit(False)
        rows = self.cells.select(LINE, ragged.alias("\0ragged"), **chosen)
        try:
            frame = rows.filter(pl.any_horizontal(pl.col(list(chosen)).is_not_null())).collect(
                engine="streaming"
            )
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{self.path}: damaged, or a quotation mark is not closed ({reason})") from None
        if (line := frame[LINE].filter(frame["\0ragged"]).first()) is not None:
            raise InputError(
                f"{self.path}: line {line!s} has more cells than the header; "
                "with decimal commas, separate the cells with semicolons"
            )
        return frame.drop("\0ragged")

    def read_text(self, columns: Mapping[str, int]) -> pl.DataFrame:
        """As `read`, with every cell as text, and null for `n/a` and the like."""
        text = pl.col(list(columns)).cast(pl.String)
        return self.read(columns).with_columns(pl.when(~text.str.to_lowercase().is_in(NO_VALUE)).then(text))

    def refuse(self, frame: pl.DataFrame, name: str, wrong: pl.Series, why: str) -> None:
        """Stop at the first row that is `wrong`, if any is."""
        if wrong.any():
            row = frame.filter(wrong).row(0, named=True)
            value = "empty" if row[name] is None else f"{str(row[name])!r:.60}"
            raise InputError(f"{self.path}: line {row[LINE]}: {name} is {value}, {why}")

    def missing(self, what: str, advice: str = "") -> NoReturn:
        names = ", ".join(cells[0].strip() for cells in self.headings)
        raise InputError(f"{self.path}: has no {what}{advice}; its columns are {names:.200}")

    def numbers(self, frame: pl.DataFrame, name: str, decimal: str | None = None) -> pl.Series:
        """A column as floats: null if empty, NaN for `n/a` and the like, 1 and 0 for `true` and `false`."""
        cells = frame[name]
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64)
        numbers = cells.cast(pl.Float64, strict=False)
        plain = numbers.null_count() == cells.null_count()
        if plain and not _all_grouped(cells.head(HEAD_LINES), "."):
            return numbers
        clues = frame.select(name).head(HEAD_LINES), frame.select(name), frame
        mark = decimal or next(filter(None, map(_decimal_mark, clues)), None)
        if mark == "," and not cells.str.contains(".", literal=True).any():
            numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if numbers.null_count() == cells.null_count():
                return numbers
        if not mark:
            advice = 'which could be read two ways: set decimal = "," or "." in the settings'
            self.refuse(frame, name, cells.str.contains(r"^-?\d+,\d{3}$"), advice)
        text = cells.str.replace_many(["\u2212", "'", " ", "\u00a0", "\u202f"], ["-", "", "", "", ""])
        thousands = "." if mark == "," else ","
        grouped = text.str.contains(_grouped(thousands))
        text = text.str.replace_all(thousands, "", literal=True).zip_with(grouped, text)
        numbers = (text.str.replace(",", ".") if mark == "," else text).cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            words = TRUTH | dict.fromkeys(NO_VALUE, float("nan"))
            meant = text.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Float64)
            numbers = numbers.fill_null(meant)
            self.refuse(frame, name, numbers.is_null() & cells.is_not_null(), "which is not a number")
        return numbers


def open_table(path: Path, names: Collection[str], encoding: str = "utf-8") -> Table:
    """The table whose header is the first line that holds the most of `names`."""
    check_size(path, MAX_TABLE_MB)
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return _open_parquet(path)
    if encoding == "utf-8":
        return _open_text(path, path, names)
    check_size(path, MAX_RECODED_MB)
    try:
        return _open_text(path, path.read_text(encoding).encode(), names)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path}: cannot be read with encoding {encoding!r} ({error})") from None


def read_table(path: Path, columns: Mapping[str, type], optional: Collection[str] = ()) -> pl.DataFrame:
    """The given columns as `str`, `float`, `int` or `bool`. An absent `optional` one is left out."""
    table = open_table(path, columns)
    found = {name: column for name in columns if (column := table.find(name)) is not None}
    if absent := [name for name in columns if name not in found and name not in optional]:
        table.missing(f"column {absent[0]}")
    frame = table.read(found)
    return pl.DataFrame([_typed(table, frame, name, columns[name]) for name in found])


def _typed(table: Table, frame: pl.DataFrame, name: str, kind: type) -> pl.Series:
    if kind is str:
        text = frame[name].cast(pl.String)
        table.refuse(frame, name, text.str.contains("\ufffd"), "which is not UTF-8: save the file as UTF-8")
        return text.str.replace(f"^'([{re.escape(''.join(FORMULA_STARTS))}])", "$1")
    numbers = table.numbers(frame, name).fill_nan(None)
    if kind is bool:
        table.refuse(frame, name, ~numbers.is_in([0.0, 1.0]), "not 1 or 0")
    if kind is int:
        table.refuse(
            frame, name, numbers.cast(pl.Int64, strict=False).ne_missing(numbers), "not a whole number"
        )
    return numbers.cast(kind)


def _open_parquet(path: Path) -> Table:
    cells = pl.scan_parquet(path.absolute(), glob=False)
    try:
        names = cells.collect_schema().names()
        _check_rows(path, cells.select(pl.len()).collect().item())
    except pl.exceptions.PolarsError, OSError:
        raise InputError(f"{path}: the Parquet file is damaged or cut short") from None
    cells = cells.rename({name: str(number) for number, name in enumerate(names)})
    cells = cells.cast({pl.Categorical: pl.String}).with_row_index(LINE, 1)
    return Table(path, [[name] for name in names], cells)


def _open_text(path: Path, source: Path | bytes, names: Collection[str]) -> Table:
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        head = file.read(MEGABYTE).decode("utf-8-sig", errors="replace")
        end = "\n" if "\n" in head else "\r"
        blocks = iter(lambda: file.read(MEGABYTE), b"")
        for rows in accumulate((block.count(end.encode()) for block in blocks), initial=head.count(end)):
            _check_rows(path, rows)
    if not head.strip():
        raise InputError(f"{path}: is empty")
    if "\0" in head[:1000]:
        raise InputError(
            f'{path}: not UTF-8 text; save it as "CSV UTF-8" (a signal log may set encoding instead)'
        )
    lines = [
        line[: csv.field_size_limit() - 1].replace("\r", "")
        for line in head.split(end, HEAD_LINES)[:HEAD_LINES]
    ]
    keys = set(map(column_key, names))

    def fit(choice: tuple[int, str]) -> tuple[int, int, int]:
        cells = _split(lines[choice[0]], choice[1])
        return len(keys.intersection(map(column_key, cells))), -choice[0], len(cells)

    filled = [number for number, line in enumerate(lines) if line.strip()] or [0]
    number, delimiter = max(((number, delimiter) for number in filled for delimiter in DELIMITERS), key=fit)
    header = _split(lines[number], delimiter)
    beside = [_split(line, delimiter) for line in lines[number + 1 : number + 4] + lines[:number][-3:]]
    beside = [row for row in beside if len(row) == len(header) and not re.match(r"\s*-?\d", row[0])]
    cells = pl.scan_csv(
        source.absolute() if isinstance(source, Path) else source,
        has_header=False,
        separator=delimiter,
        eol_char=end,
        skip_lines=number + 1,
        # One column more than the header has, to catch rows that overflow it.
        schema={str(column): pl.String for column in range(len(header) + 1)},
        missing_columns="insert",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        encoding="utf8-lossy",
        glob=False,
    ).with_row_index(LINE, number + 2)
    headings = [[name, *(row[column] for row in beside)] for column, name in enumerate(header)]
    return Table(path, headings, cells.filter(~pl.col("0").str.starts_with("# ").fill_null(False)))


def _check_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path}: past the limit of {MAX_ROWS:,} rows; export a shorter time")


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _grouped(thousands: str) -> str:
    """A number such as 1,234,567.8."""
    return rf"^-?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([^{thousands}\d]\d+)?$"


def _all_grouped(cells: pl.Series, mark: str) -> bool:
    marked = cells.filter(cells.str.contains(mark, literal=True))
    return len(marked) > 0 and marked.str.contains(_grouped(mark)).all()


def _decimal_mark(frame: pl.DataFrame) -> str | None:
    """The mark in the first numbers where it cannot be a thousands separator, if there are any."""
    for mark in ",.":
        for cells in frame.select(pl.col(pl.String)):
            marked = cells.str.contains(rf"^[-+\u2212]?[\d.,' ]*[{mark}]\d+([eE][-+]?\d+)?$")
            if (marked & ~cells.str.contains(_grouped(mark))).any():
                return mark
    return None
