import csv

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.core.errors import ConfigError, InputError
from millsight.formats.tables import write_table
from millsight.formats.text_tables import read_table

COLUMNS = {"frame": int, "slab": str, "error_mm": float, "ok": bool}


def write(path, rows):
    with write_table(path, COLUMNS) as add:
        for row in rows:
            add(row)
    return path


def test_pandas_reads_numbers_as_numbers_and_absent_values_as_absent(tmp_path):
    rows = [(0, 'Br\u00e4mme "7", a', -1.25, True), (1, None, float("nan"), False)]
    table = pd.read_csv(write(tmp_path / "a.csv", rows))
    assert list(table.columns) == list(COLUMNS)
    assert table.iloc[0].tolist() == [0, 'Br\u00e4mme "7", a', -1.25, 1]
    assert table.iloc[1].isna().tolist() == [False, True, True, False]


def test_only_text_beyond_ascii_gets_the_mark_that_excel_needs(tmp_path):
    assert write(tmp_path / "a.csv", [(0, "\u00e4", 0, 0)]).read_bytes().startswith(b"\xef\xbb\xbfframe")
    assert write(tmp_path / "a.csv", [(0, "a", 0, 0)]).read_bytes().startswith(b"frame")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-2+3", "@SUM(A1)", "'a"])
def test_a_formula_stays_text_in_csv_and_unchanged_in_parquet(tmp_path, name):
    with write(tmp_path / "a.csv", [(0, name, -1.0, True)]).open() as file:
        assert list(csv.reader(file))[1] == ["0", f"'{name}", "-1.0", "1"]
    assert read_table(tmp_path / "a.csv", COLUMNS)["slab"][0] == name
    assert pl.read_parquet(write(tmp_path / "a.parquet", [(0, name, None, True)])).row(0) == (
        0,
        name,
        None,
        True,
    )


def test_a_table_is_not_written_under_another_formats_name(tmp_path):
    with pytest.raises(ConfigError, match=r"\.csv or \.parquet"):
        write(tmp_path / "a.xlsx", [])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_too_many_rows_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("millsight.formats.text_tables.MAX_ROWS", 5)
    with pytest.raises(InputError, match="past the limit of 5 rows"):
        read_table(write(tmp_path / name, [(0, "a", 0, 0)] * 6), COLUMNS)


def test_an_empty_parquet_table_keeps_its_types(tmp_path):
    assert pl.read_parquet(write(tmp_path / "a.parquet", [])).schema == pl.Schema(COLUMNS)


texts = st.text('ab \u00e9\u4e2d,;"|\t=<', min_size=1, max_size=6).map(lambda text: f"s{text}s")
rows = st.lists(
    st.tuples(
        st.integers(0, 10**6), texts, st.integers(-(10**6), 10**6).map(lambda n: n / 100), st.booleans()
    ),
    min_size=1,
    max_size=6,
)


@given(
    rows,
    st.sampled_from(",;\t"),
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.booleans(),
)
def test_any_spreadsheet_dialect_gives_the_same_table(
    tmp_path_factory, rows, delimiter, comma, end, title, bom
):
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    with path.open("w", encoding="utf-8-sig" if bom else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=end)
        writer.writerows([["Export of line 2"], []] * title + [[" Frame", "SLAB ", "Error mm", "OK"]])
        for frame, slab, error_mm, ok in rows:
            writer.writerow([frame, slab, f"{error_mm:.2f}".replace(".", ",."[not comma]), str(ok).upper()])
    assert read_table(path, COLUMNS).rows() == rows


@given(st.text('ab,;"\n\r01.\t\0\u00e9', max_size=40))
def test_any_text_gives_a_table_or_a_refusal(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("a,b\n" + text, encoding="utf-8", newline="")
    try:
        assert read_table(path, {"a": float, "b": str}).columns == ["a", "b"]
    except InputError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"a,b\n1,5,2\n", "line 2 has more cells than the header"),
        (b"a;b\n1,234;1\n", "could be read two ways"),
        (b"a,b\n1,1\nx,1\n", "line 3: a is 'x', which is not a number"),
        (b"a,A,b\n1,2,3\n", "2 columns are named a"),
        (b"a,c\n1,2\n", "has no column b"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        (b"PAR1 and no more", "Parquet file is damaged"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, contents, cause):
    (tmp_path / "a.csv").write_bytes(contents)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "a.csv", {"a": float, "b": float})
