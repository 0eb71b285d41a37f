from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millsight.core.errors import InputError
from millsight.core.signals import Signals
from millsight.formats.signals.log import SignalLogSettings, read_signal_log, signal_names
from millsight.formats.signals.offset import suggest_offset

START = datetime(2024, 3, 14, 23, 59, 58)
HEADER = "time_s,strip_present,descaler,centering"
CLOCKS = {
    "seconds": lambda t: f"{t:.2f}",
    "decimal comma": lambda t: f"{t:.2f}".replace(".", ","),
    "iso": lambda t: (START + timedelta(seconds=t)).isoformat(timespec="milliseconds") + "+01:00",
    "german": lambda t: f"{START + timedelta(seconds=t):%d.%m.%Y %H:%M:%S.%f}",
    "american": lambda t: f"{START + timedelta(seconds=t):%m/%d/%Y %I:%M:%S.%f %p}",
    "time of day": lambda t: f"{START + timedelta(seconds=t):%H:%M:%S,%f}",
    "unix ms": lambda t: str(round(1000 * (START.replace(tzinfo=UTC).timestamp() + t))),
    "spreadsheet": lambda t: f"{45365.5 + t / 86400:.10f}",
}


@pytest.fixture
def read(tmp_path):
    def read(lines, offset_s=None, **settings):
        (tmp_path / "log.csv").write_text("\n".join(lines), encoding=settings.get("encoding", "utf-8"))
        return read_signal_log(tmp_path / "log.csv", SignalLogSettings(**settings), offset_s)

    return read


def present(log, *times_s):
    """`strip_present` at each time, None where the log does not know."""
    return [log.at(time_s).strip_present for time_s in times_s]


def beat(start_s, stop_s, value):
    return [f"{time_s:.2f},{value},0,0" for time_s in np.arange(start_s, stop_s - 1e-6, 0.01)]


@pytest.mark.parametrize("clock", CLOCKS)
@settings(max_examples=15)
@given(
    runs=st.lists(st.tuples(st.integers(3, 30), st.booleans(), st.booleans()), min_size=2, max_size=5),
    delimiter=st.sampled_from(";\t"),
    words=st.sampled_from([("0", "1"), ("FALSE", "TRUE"), ("0.0", "1.0"), ("off", "on")]),
    on_change=st.booleans(),
    dressed=st.booleans(),
)
def test_a_log_says_the_same_however_it_was_saved(
    tmp_path_factory, clock, runs, delimiter, words, on_change, dressed
):
    truth = [(strip, descaler) for length, strip, descaler in runs for _ in range(length)]
    words = ("0", "1") if clock == "decimal comma" and "." in words[0] else words
    rows = [
        [CLOCKS[clock](n / 20), words[strip], words[descaler]]
        for n, (strip, descaler) in enumerate(truth)
        if not (on_change and n and truth[n - 1] == truth[n])
    ]
    if clock == "spreadsheet" and len(rows) == 1:
        return  # one such number may as well be seconds
    header = [["time_s", "strip_present", "descaler"]]
    if dressed:
        header = [
            ["Stand F4, recorder 2"],
            [],
            [" TIME ", "Strip Present", "DESCALER"],
            ["[s]", "[-]", "[-]"],
            [],
        ]
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_text(
        "\n".join(map(delimiter.join, header + rows)),
        encoding="utf-8-sig" if dressed else "utf-8",
        newline="\r\n" if dressed else "\n",
    )
    log = read_signal_log(path, SignalLogSettings())
    assert [log.at(n / 20 + 0.02) for n in range(len(truth))] == [Signals(*state) for state in truth]
    assert log.at(-0.01).stale


def test_nothing_is_known_before_a_periodic_log_in_its_outage_or_after_it(read):
    log = read([HEADER, *beat(1, 2, 1), *beat(5, 6, 1)])
    assert present(log, 0.99, 1, 1.99, 2.1, 4.99, 5, 5.99, 6.1) == [None, 1, 1, None, None, 1, 1, None]
    assert log.at(3) == Signals(stale=True)


def test_a_lost_row_is_no_outage(read):
    assert present(read([HEADER, *beat(0, 1, 1), *beat(1.02, 2, 1)]), 1.01) == [True]


def test_a_log_written_when_any_column_changes_holds_its_values(read):
    times_s = [0, 0.4, 0.7, 3, 3.5, 9, 10, 60, 61]
    log = read(
        [HEADER + ",gap_mm", *(f"{time_s},{int(time_s > 5)},0,0,{n}" for n, time_s in enumerate(times_s))]
    )
    assert present(log, 2, 50, 500) == [False, True, True]


def test_an_invalid_sample_is_unknown_and_an_empty_one_holds(read):
    log = read([HEADER, "0,1,0,0", "1,,1,0", "2,NaN,0,0", "3,0,0,0"])
    assert present(log, 1.5, 2.5, 3.5) == [True, None, False]


def test_names_are_mapped_units_converted_and_senses_inverted(read):
    lines = [
        "Zeit [ms];HMD Ger\u00fcst 4;Bund;Breite [m];v (m/min)",
        "0;1;007;1,25;600",
        "500;0;=1+1;1,5;90,6",
    ]
    names = {"strip_present": "hmd ger\u00fcst 4", "coil_id": "Bund", "width_mm": "Breite", "speed_m_s": "v"}
    log = read(lines, encoding="cp1252", inverted=["strip_present"], **names)
    assert log.at(0.4) == Signals(False, None, None, "007", 1250, 10)
    assert log.at(0.6) == Signals(True, None, None, "=1+1", 1500, pytest.approx(1.51))


def test_an_offset_or_a_start_time_lines_the_log_up(read):
    lines = [HEADER, "2024-03-14 10:00:00,0,0,0", "2024-03-14 10:00:30,1,0,0"]
    for log in read(lines, 25), read(lines, offset_s=25), read(lines, video_start="2024-03-14T10:00:25"):
        assert present(log, 4.9, 5) == [False, True]


def test_newest_first_is_sorted(read):
    assert present(read([HEADER, "9,0,0,0", "4,1,0,0", "0,0,0,0"]), 3, 5, 10) == [False, True, False]


@pytest.mark.parametrize(
    "times", [[0.0, 2.0], [START, START + timedelta(seconds=2)], [timedelta(0), timedelta(seconds=2)]]
)
def test_parquet_has_seconds_dates_or_durations(tmp_path, times):
    pl.DataFrame({"time": times, "strip_present": [False, True], "coil_id": [7, 8]}).write_parquet(
        tmp_path / "a.parquet"
    )
    log = read_signal_log(tmp_path / "a.parquet", SignalLogSettings())
    assert (log.at(1.9), log.at(2)) == (Signals(False, coil_id="7"), Signals(True, coil_id="8"))


@pytest.mark.parametrize("strip_present", ["[3.0]", "HMD F4"])
def test_an_iba_export_is_mapped_by_id_or_by_name(read, tmp_path, strip_present):
    lines = ["clk;0,01", "version;8.2", "Time;[3.0];[3:1]", "time;HMD F4;Speed F4", "sec;;m/s"]
    lines += [f"14.03.2024 10:00:00.{n:02}0000;{int(n >= 10)};{n},5" for n in range(20)]
    log = read(lines, strip_present=strip_present, speed_m_s="[3:1]")
    assert (log.at(0.095), log.at(0.1)) == (Signals(False, speed_m_s=9.5), Signals(True, speed_m_s=10.5))
    assert signal_names(tmp_path / "log.csv", SignalLogSettings())[1:] == ["HMD F4", "Speed F4"]


def test_a_wincc_tag_is_unknown_while_invalid_or_the_runtime_is_off(read):
    samples = [
        ("HMD", 0, 0, 1),
        ("Temp", 1, "20,5", 1),
        ("HMD", 2, -1, 1),
        ("HMD", 4, 0, 0),
        ("HMD", 6, 1, 1),
        ("$RT_OFF$", 8, 0, 2),
        ("HMD", 20, 0, 1),
    ]
    lines = ['"VarName";"TimeString";"VarValue";"Validity";"Time_ms"']
    for tag, time_s, value, validity in samples:
        time_ms = f"{45365.5e6 + time_s / 0.0864:.4f}".replace(".", ",")
        lines.append(f'"{tag}";"14.03.2024 12:00:{time_s:02}";{value};{validity};{time_ms}')
    log = read([*lines, '"$RT_COUNT$";8;;;'], strip_present="hmd", video_start="2024-03-14T12:00:01")
    assert present(log, 0, 2, 4, 6, 8, 20) == [False, True, None, True, None, False]


def test_real_wincc_logs(data):
    folder = data / "formats" / "wincc"
    tags = signal_names(folder / "File_TT-S6_0.head.csv", SignalLogSettings())
    assert len(tags) == 3
    rows = [line.split(";") for line in (folder / "File_TT-S6_0.head.csv").read_text("cp1252").splitlines()]
    last = [float(row[2].replace(",", ".")) for row in rows if row[0].strip('"') == tags[0]][-1]
    log = read_signal_log(folder / "File_TT-S6_0.head.csv", SignalLogSettings(width_mm=tags[0]))
    assert log.at(log.span_s[1]).width_mm == last
    with pytest.raises(InputError, match="it has no signals"):
        read_signal_log(folder / "File_Potencia0.csv", SignalLogSettings())


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            [HEADER, "01/02/2024 23:59:59,1,0,0", "02/02/2024 00:00:01,0,0,0"],
            "day or month first: set date_format",
        ),
        ([HEADER, "14.03.2024 10:00,1,0,0"], "without seconds"),
        ([HEADER, *["0,1,0,0"] * 9, *["1,1,0,0"] * 9], "it was rounded"),
        ([HEADER, *beat(0, 3, 1), *beat(1, 2, 0)], "line 302: time goes back"),
        ([HEADER, "0,1,0,0", "1,24,0,0"], "line 3: strip_present is '24', not 0 or 1"),
        (["time_s,strip_present,descaler_on", "0,1,0"], 'set descaler = "descaler_on"'),
        (["when,strip_present", "0,1"], "has no column time_s"),
        (["time_s,a,b", "0,1,1"], r"map them in \[strip.signals\]; it has time_s, a, b"),
        ([HEADER], "no rows"),
    ],
)
def test_an_unclear_log_is_refused_with_the_cause(read, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(lines)


def test_the_offset_is_suggested_from_when_the_strip_shows(read):
    log = read(
        [HEADER, "0,0,0,0", "40,1,0,0", "47,0,0,0", "100,1,0,0", "112,0,0,0", "115,1,0,0", "140,0,0,0"]
    )
    times_s = np.arange(0, 20, 1 / 30)
    seen = [None if 6 < t < 7 else bool(2.5 <= t < 14.5 or t >= 17.5) for t in times_s]
    seen[20] = True
    assert suggest_offset(log, times_s, seen).offset_s == pytest.approx(97.5, abs=1 / 30)


def test_no_offset_is_suggested_if_several_fit_alike(read):
    log = read([HEADER, *(f"{10 * n},{n % 2},0,0" for n in range(12))])
    times_s = np.arange(0, 8, 0.1)
    assert suggest_offset(log, times_s, list(times_s > 3)) is None


def test_an_infinite_width_is_unknown(read):
    log = read([f"{HEADER},width_mm", "0,1,0,0,1200", "1,1,0,0,inf"])
    assert [log.at(time_s).width_mm for time_s in (0, 1)] == [1200, None]
