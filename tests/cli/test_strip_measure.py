import csv
import json
import shutil
from datetime import datetime, timedelta

import av
import polars as pl
import pytest

from millsight.formats.images import write_image
from millsight.formats.models import write_model
from millsight.formats.video import write_video
from tests.strip_footage import CAMERA, FPS, colour_model, drawn, write_log, write_pass

STATUSES = ["no_strip"] * 25 + ["centering"] * 25 + ["ok"] * 40 + ["descaling"] * 10
MEASURE = "strip", "measure", "--config", "camera.toml", "--model", "model.zip"
LOGGED = *MEASURE, "pass.mp4", "--signals", "pass.csv"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    write_pass(folder / "pass.mp4")
    write_log(folder / "pass.csv")
    write_model(folder / "model.zip", colour_model())
    (folder / "camera.toml").write_text(CAMERA)
    return folder


@pytest.fixture(autouse=True)
def here(recorded, tmp_path, monkeypatch):
    shutil.copytree(recorded, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_every_frame_gets_a_row_and_only_ok_rows_have_a_value(millsight, here):
    done = millsight(*LOGGED, "--out", "results.csv", "--json")
    assert done.status == 0
    assert json.loads(done.out)["statuses"] == {"ok": 40, "no_strip": 25, "centering": 25, "descaling": 10}
    rows = pl.read_csv(here / "results.csv")
    assert rows.columns[:6] == ["frame", "time_s", "status", "error_mm", "uncertainty_mm", "edge_px"]
    assert rows["frame"].to_list() == list(range(100))
    assert rows["time_s"].to_list() == pytest.approx([n / FPS for n in range(100)])
    assert rows["status"].to_list() == STATUSES
    assert rows["error_mm"].to_list() == [None] * 50 + [10] * 25 + [-15] * 15 + [None] * 10
    assert rows["edge_px"][30] == 79.5


def test_parquet_holds_what_csv_does(millsight, here):
    for name in "results.csv", "results.parquet":
        millsight(*LOGGED, "--out", name)
    assert pl.read_parquet(here / "results.parquet").rows() == pl.read_csv(here / "results.csv").rows()


def test_without_a_log_the_setpoint_is_taken_at_the_stated_moment(millsight, here):
    assert millsight(*MEASURE, "pass.mp4", "--setpoint-at", 1.6, "--out", "results.csv").status == 0
    assert column(here / "results.csv", "status") == ["no_strip"] * 25 + ["no_setpoint"] * 15 + ["ok"] * 60
    assert column(here / "results.csv", "error_mm")[-1] == "-15.0"


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ([], 0, "no setpoint: it needs"),
        (["--setpoint-at", 0.2], 0, "hidden at"),
        (["--setpoint-at", 9], 1, "ends before"),
    ],
)
def test_a_run_without_a_setpoint_says_why(millsight, here, caplog, options, status, said):
    done = millsight(*MEASURE, "pass.mp4", *options, "--out", "results.csv")
    assert done.status == status
    assert said in caplog.text + done.err
    assert "ok" not in column(here / "results.csv", "status")


def test_the_suggested_offset_lines_a_log_up(millsight, here, caplog):
    write_log(here / "pass.csv", lead_s=7)
    done = millsight(*LOGGED, "--out", "results.csv", "--report", "report.html", "--json")
    offset_s = json.loads(done.out)["suggested_signal_offset_s"]
    assert (done.status, offset_s) == (1, pytest.approx(7, abs=1 / FPS))
    assert millsight(*LOGGED, "--out", "results.csv", "--signal-offset", 0).status == 0
    assert f"--signal-offset {offset_s}" in caplog.text
    assert f"--signal-offset {offset_s}" in (here / "report.html").read_text()
    done = millsight(*LOGGED, "--out", "results.csv", "--signal-offset", offset_s, "--json")
    assert "suggested_signal_offset_s" not in json.loads(done.out)
    assert column(here / "results.csv", "status") == STATUSES


def test_a_start_time_lines_up_a_log_with_dates(millsight, here):
    write_log(here / "pass.csv", 7, lambda s: f"{datetime(2026, 3, 1, 14) + timedelta(seconds=s):%F %T.%f}")
    millsight(*LOGGED, "--video-start", "2026-03-01T14:00:07", "--out", "results.csv")
    assert column(here / "results.csv", "status") == STATUSES


def test_frames_after_the_log_ends_are_not_measured(millsight, here):
    (here / "pass.csv").write_text("\n".join((here / "pass.csv").read_text().splitlines()[:126]))
    millsight(*LOGGED, "--out", "results.csv")
    assert set(column(here / "results.csv", "status")[75:]) == {"no_signals"}


def test_stills_stand_alone_in_natural_order_and_a_bad_one_stops_nothing(millsight, here):
    for name, row in ("frame_9.png", 70), ("frame_10.png", 90), ("=1+1.png", 80):
        write_image(here / "stills" / name, drawn(row))
    (here / "stills" / "frame_11.png").write_text("not a picture")
    (here / "camera.toml").write_text(CAMERA + "setpoint_px = 79.5\nfixed_width = true\n")
    done = millsight(*MEASURE, "stills", "--out", "results.csv", "--report", "r.html", "--overlay", "o.mp4")
    assert done.status == 1
    assert "frame_11.png" in done.err
    assert pl.read_csv(here / "results.csv")["time_s", "status", "error_mm", "image"].rows() == [
        (None, "ok", 0, "'=1+1.png"),
        (None, "ok", 25, "frame_9.png"),
        (None, "ok", -25, "frame_10.png"),
        (None, "no_data", None, "frame_11.png"),
    ]
    assert "give --fps" in millsight(*MEASURE, "stills", "--signals", "pass.csv", "--out", "r.csv").err
    millsight(*MEASURE, "stills", "--fps", 4, "--out", "results.csv")
    assert column(here / "results.csv", "time_s") == ["0.0", "0.25", "0.5", "0.75"]


def test_the_overlay_shows_the_edge_and_the_setpoint_in_every_frame(millsight, here):
    millsight(*LOGGED, "--out", "results.csv", "--overlay", "seen.mp4")
    with av.open(here / "seen.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) == 100
    green = frames[80][55:105, 60:120, 1].mean(axis=1)
    assert 55 + green[:28].argmax() in (79, 80)
    assert 55 + 28 + green[28:].argmax() in (85, 86)


def test_several_recordings_give_the_same_results_in_any_number_of_processes(millsight, here):
    for folder in "day", "night":
        (here / folder).mkdir()
        shutil.copy(here / "pass.mp4", here / folder)
    write_log(here / "early.csv", lead_s=3)
    recordings = "day/pass.mp4", "night/pass.mp4", "--signals", "pass.csv", "--signals", "early.csv"
    offsets = "--signal-offset", 0, "--signal-offset", 3
    millsight(*LOGGED, "--out", "alone.csv")
    for jobs in 1, 2:
        assert millsight(*MEASURE, *recordings, *offsets, "--out", f"out{jobs}", "--jobs", jobs).status == 0
        tables = {path.name: path.read_text() for path in (here / f"out{jobs}").iterdir()}
        assert tables == dict.fromkeys(["day_pass.csv", "night_pass.csv"], (here / "alone.csv").read_text())


def test_bad_recordings_do_not_stop_the_others_and_logs_are_found_by_name(millsight, here, caplog):
    (here / "broken.mp4").write_text("not a video")
    with write_video(here / "small.mp4", 64, 48, FPS) as write:
        write(drawn(None)[:48, :64], 0)
    for name in "broken.csv", "Small.TXT":
        write_log(here / name)
    done = millsight(
        *MEASURE, "broken.mp4", "small.mp4", "pass.mp4", "--signals", ".", "--out", "out", "--jobs", 1
    )
    assert done.status == 1
    assert "broken.mp4: not a video" in caplog.text
    assert "small.mp4: edge_roi reaches" in done.err
    assert [path.name for path in (here / "out").iterdir()] == ["pass.csv"]
    assert column(here / "out" / "pass.csv", "status") == STATUSES


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--signals pass.csv --out pass.csv", "is an input"),
        ("--signals pass.csv --out .", "is an input"),
        ("--out camera.toml", "is an input"),
        ("--out r.csv --report model.zip", "is an input"),
        ("--out r.csv --overlay pass.mp4", "is an input"),
        ("--out r.csv --report r.csv", "two outputs"),
        ("--out r.csv --overlay o.gif", "name the video"),
        ("--out r.csv --report r.pdf", "name it .html"),
        ("--out r.csv --signal-offset 2", "with --signals"),
        ("--out r.csv --signals pass.csv --signal-offset 2 --video-start 2026-03-01", "either"),
        ("--out r.csv --setpoint-at 1 --setpoint-at 2", "given 2 times"),
        ("--out r.csv other.mp4", "name a folder"),
        ("--out out pass.mp4", "named twice"),
        ("--out out other.mp4 --signals .", "no logs named other"),
    ],
)
def test_wrong_usage_is_refused_in_one_line_and_writes_nothing(millsight, here, arguments, said):
    before = {path: path.read_bytes() for path in here.iterdir()}
    done = millsight(*MEASURE, "pass.mp4", *arguments.split())
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert said in done.err
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_awkward_containers_give_a_row_a_frame_with_rising_times(millsight, here, data):
    videos = [
        data / "footage" / "containers" / name for name in ("video02.avi", "video_90.mov", "sample_h265.ts")
    ]
    assert millsight(*MEASURE, *videos, "--out", "out", "--jobs", 1).status == 0
    for video, frames in zip(videos, (748, 3, 30), strict=True):
        times = pl.read_csv(here / "out" / f"{video.stem}.csv")["time_s"]
        assert (len(times), times[0]) == (frames, 0)
        assert times.diff().min() > 0
