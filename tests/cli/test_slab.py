import base64
import csv
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from distributed import LocalCluster

from millsight.batch import slab as slab_batch
from millsight.batch.jobs import Workers
from millsight.batch.slab_simulation import write_frames
from millsight.core.geometry import Box
from millsight.evaluate.slab import finds
from millsight.formats.config import write_settings
from millsight.formats.images import read_image, write_image
from millsight.simulate.slab import Slab
from millsight.slab.results import ScarfingKind
from millsight.slab.settings import Face, LineFile

SLAB = "=1+1 &lt;"


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A start fault, a middle fault and a clean frame."""
    folder = tmp_path_factory.mktemp("frames")
    write_frames(folder, 0, 2, 1, list(ScarfingKind), Workers(1))
    return folder


@pytest.fixture
def inspect(millsight, tmp_path):
    def run(images, *options, out=tmp_path / "out"):
        return millsight("slab", "inspect", images, "--model", "demo", "--out", out, "--jobs", 1, *options)

    return run


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """One slab, with a fault that lies across two frames and two cameras."""
    folder = tmp_path_factory.mktemp("line")
    slab = Slab(11, {}, length_mm=500, faces=[Face.TOP])
    row = slab.window("top-left", 1).bottom - 60
    slab.faults.append(slab.make_fault(ScarfingKind.MIDDLE, Face.TOP, 4050, row, seed=0))
    write_settings(folder / "line.toml", LineFile(slab=slab.line))
    for camera in slab.line.cameras:
        for n in range(slab.frame_count):
            write_image(folder / "slabs" / SLAB / camera.name / f"{n}.bmp", slab.render(camera.name, n)[0])
    return folder, slab.faults[0].box


def test_inspect_lists_frames_and_faults_and_draws_the_faulty(inspect, simulated, tmp_path):
    outcome = inspect(simulated, "--json", "--mm-per-px", 0.25)
    assert (outcome.status, json.loads(outcome.out)["frames"]) == (
        0,
        {"fault": 2, "clean": 1, "not_inspected": 0},
    )
    frames, faults = (table(tmp_path / "out" / name) for name in ("frames.csv", "faults.csv"))
    assert [row["image"] for row in frames] == [f"images/frame_{n}.png" for n in range(3)]
    assert [row["kind"] for row in faults] == ["start", "middle"]
    for row in faults:
        box = Box(*(int(row[name]) for name in ("x", "y", "width", "height")))
        assert box.crop(read_image(simulated / row["image"].replace("images", "masks"))).any()
        assert float(row["length_mm"]) == box.height / 4
    assert len(list((tmp_path / "out" / "overlays").rglob("*.jpg"))) == 2


def test_a_second_run_with_another_threshold_replaces_the_first(inspect, simulated, tmp_path):
    shutil.copy(simulated / "images" / "frame_0.png", tmp_path)
    assert inspect(tmp_path).status == inspect(tmp_path, "--threshold", 1).status == 0
    assert [row["verdict"] for row in table(tmp_path / "out" / "frames.csv")] == ["clean"]
    assert not list(tmp_path.rglob("*.jpg"))


def test_a_bad_file_is_not_inspected_and_stops_nothing(inspect, simulated, tmp_path):
    whole = (simulated / "images" / "frame_2.png").read_bytes()
    (tmp_path / "a_cut.png").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "b_whole.png").write_bytes(whole)
    outcome = inspect(tmp_path)
    assert outcome.status == 1
    assert [row["verdict"] for row in table(tmp_path / "out" / "frames.csv")] == ["not_inspected", "clean"]


def test_an_interrupted_run_resumes(inspect, simulated, tmp_path, monkeypatch):
    inspect_frame, seen = slab_batch.inspect_frame, []

    def interrupted_once(judge, places, path):
        seen.append(path.stem)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return inspect_frame(judge, places, path)

    monkeypatch.setattr(slab_batch, "inspect_frame", interrupted_once)
    assert inspect(simulated).status != 0
    assert not (tmp_path / "out" / "frames.csv").exists()
    assert inspect(simulated).status == 0
    assert seen == ["frame_0", "frame_1", "frame_2", "frame_2"]
    assert len(table(tmp_path / "out" / "faults.csv")) == 2


def test_processes_and_a_cluster_give_the_same_results(millsight, inspect, simulated, tmp_path):
    evaluate = "slab", "evaluate", simulated / "images", "--labels", simulated / "masks", "--model", "demo"
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = "--scheduler", cluster.scheduler_address
        for name, options in {"one": (), "two": ("--jobs", 2), "cluster": remote}.items():
            assert inspect(simulated, *options, out=tmp_path / name).status == 0
            assert table(tmp_path / name / "faults.csv") == table(tmp_path / "one" / "faults.csv")
        assert millsight(*evaluate, "--json", *remote).out == millsight(*evaluate, "--json", "--jobs", 1).out


def test_evaluate_gives_rates_and_a_curve(millsight, simulated, tmp_path):
    labels = "--labels", simulated / "masks", "--index", simulated / "index.csv"
    outcome = millsight(
        "slab", "evaluate", simulated, *labels, "--model", "demo", "--out", tmp_path, "--jobs", 1
    )
    assert "true_detection_rate: 2 of 2, 100.00% (15.81% to 100.00%)" in outcome.out
    assert "  middle: 1 of 1" in outcome.out
    assert [row["false_detection_rate"] for row in table(tmp_path / "roc.csv")] == ["0.0", "0.0", "1.0"]
    assert [row["defective"] for row in table(tmp_path / "scores.csv")] == ["1", "1", "0"]
    assert "data:image/png" in (tmp_path / "evaluation.html").read_text()


def test_a_whole_slab_gets_a_verdict_a_grinding_list_and_a_map(inspect, line, tmp_path):
    folder, true = line
    assert inspect(folder / "slabs", "--config", folder / "line.toml").status == 0
    [slab], [fault] = (table(tmp_path / "out" / name) for name in ("slabs.csv", "faults.csv"))
    assert (slab["slab"], slab["verdict"], slab["faults"], slab["uninspected_mm"]) == (
        f"'{SLAB}",
        "grind",
        "1",
        "0.0",
    )
    place = Box(
        *(round(4 * float(fault[name])) for name in ("across_mm", "from_head_mm", "width_mm", "length_mm"))
    )
    assert finds(place, true) and place.intersection(true).area > true.area / 2
    assert (tmp_path / "out" / fault["crop"]).is_file()
    page = (tmp_path / "out" / slab["report"]).read_text()
    assert "Slab =1+1 &amp;lt;" in page
    drawing = ElementTree.fromstring(base64.b64decode(re.search(r"svg\+xml;base64,([^\"]+)", page)[1]))
    assert len(drawing.findall(".//{*}circle")) == 1


def test_lost_files_make_slabs_incomplete(inspect, line, tmp_path):
    slabs = shutil.copytree(line[0] / "slabs", tmp_path / "slabs")
    (slabs / SLAB / "top-left" / "1.bmp").unlink()
    (slabs / SLAB / "top-right" / "1.bmp").write_bytes(b"")
    (slabs / "empty" / "top-left").mkdir(parents=True)
    assert inspect(slabs, "--config", line[0] / "line.toml").status == 1
    assert [(row["verdict"], row["reason"]) for row in table(tmp_path / "out" / "slabs.csv")] == [
        ("incomplete", "top-left: missing frame; top-right: unreadable frame"),
        ("incomplete", "top-left: no frames; top-right: no frames"),
    ]


def test_wrong_usage_gets_one_line(inspect, simulated, line):
    for options, cause in [
        (("--threshold", "0,5"), "must be a number"),
        (("--threshold", "50"), "at most 1"),
        (("--config", line[0] / "line.toml"), "IMAGES/<slab>/<camera>/"),
    ]:
        outcome = inspect(simulated, *options)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1)
        assert cause in outcome.err


def test_an_unfamiliar_frame_is_judged_only_on_request(inspect, simulated, tmp_path):
    write_image(tmp_path / "dim.bmp", read_image(simulated / "images" / "frame_2.png") // 4)
    assert json.loads(inspect(tmp_path, "--json").out)["not_inspected_because"] == {"unfamiliar": 1}
    assert json.loads(inspect(tmp_path, "--json", "--accept-unfamiliar").out)["frames"]["not_inspected"] == 0


def test_simulate_writes_whole_slabs_and_never_over_other_files(millsight, tmp_path):
    command = (
        "simulate",
        "slab",
        "--out",
        tmp_path,
        "--slabs",
        1,
        "--length-mm",
        500,
        "--cameras",
        1,
        "--jobs",
        1,
    )
    assert millsight(*command).status == 0
    assert {path.name for path in (tmp_path / "slabs" / "slab_0").iterdir()} == {
        "top-centre",
        "bottom-centre",
    }
    assert {row["kind"] for row in table(tmp_path / "truth.csv")} <= set(ScarfingKind)
    assert millsight(*command).status == 2
