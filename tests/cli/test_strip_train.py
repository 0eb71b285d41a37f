import json

import numpy as np
import polars as pl
import pytest

from millsight.formats.images import write_image
from millsight.formats.models import read_model, shipped_model, write_model
from tests.strip_footage import CAMERA, REFERENCE, colour_model, drawn

LABELLED = "images", "--labels", "masks", "--config", "camera.toml", "--jobs", 1, "--json"
TRAIN = "strip", "train", *LABELLED, "--out", "model.zip"
SEGMENTATION = *TRAIN, "--method", "segmentation"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Twelve labelled stills, from four hours."""
    for number in range(12):
        picture, name = drawn(65 + 3 * number, number % 5 - 2, number), f"hour_{number % 4}/{number}.png"
        write_image(tmp_path / "images" / name, picture)
        for part, channel in ("strip", 0), ("reference", 2):
            write_image(tmp_path / "masks" / part / name, (picture[..., channel] > 128) * np.uint8(255))
    (tmp_path / "camera.toml").write_text(CAMERA + REFERENCE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_published_method_learns_both_regions_and_holds_out_whole_groups(millsight, here, caplog):
    done = millsight(*SEGMENTATION, "--filters", 8, 8, "--steps", 140, "--held-out", 0.25)
    figures = json.loads(done.out)
    assert "images: 12" in caplog.text
    assert figures["training_stills"] == 9
    for part in "strip", "reference":
        held_out = figures["held_out"][part]
        assert (held_out["stills"], held_out["missed"]) == (3, 0)
        assert held_out["mae_px"] < 1
        assert held_out["iou"] > 0.8
    millsight(
        "strip",
        "measure",
        "images/hour_2",
        "--config",
        "camera.toml",
        "--model",
        "model.zip",
        "--out",
        "r.csv",
    )
    assert pl.read_csv(here / "r.csv")["edge_px"].to_list() == pytest.approx([70.5, 81.5, 92.5], abs=1)


def test_our_method_is_the_default_and_needs_no_polygon(millsight, here):
    (here / "masks" / "reference").rename(here / "unused")
    assert json.loads(millsight(*TRAIN, "--steps", 5).out)["held_out"]["strip"]["stills"] == 3
    assert read_model(here / "model.zip").method == "edge"
    assert "needs the fixed polygon" in millsight(*SEGMENTATION).err


def test_a_sweep_of_a_rigid_camera_has_no_reference_and_resumes(millsight, here, caplog):
    (here / "camera.toml").write_text(CAMERA)
    sweep = "strip", "sweep", *LABELLED, "--out", "sweep.csv", "--steps", 40, "--pairs", 1, "--filters", 4
    (first,) = json.loads(millsight(*sweep).out)["architectures"]
    both = json.loads(millsight(*sweep, "--filters", 8).out)["architectures"]
    assert "resumed: 1 results" in caplog.text
    assert both[0] == first
    table = pl.read_csv(here / "sweep.csv")
    assert table["region", "model", "pairs", "filters"].rows() == [("strip", 2, 1, 4), ("strip", 3, 1, 8)]
    assert {"recall", "iou", "f1", "specificity", "mae_mm", "std_mm", "frames_per_s"} < set(table.columns)


def test_a_perfect_model_is_scored_as_perfect_and_plotted(millsight, here):
    write_model(here / "model.zip", colour_model())
    done = millsight("strip", "evaluate", *LABELLED, "--model", "model.zip", "--report", "plots.html")
    for figures in map(json.loads(done.out).get, ("strip", "reference")):
        assert (figures["stills"], figures["iou"], figures["max_px"]) == pytest.approx((12, 1, 0), abs=1e-3)
    assert (here / "plots.html").read_text().count("data:image/png") == 2


@pytest.mark.parametrize(
    ("camera", "options", "said"),
    [
        (CAMERA.replace("bottom", "top"), [], "check edge_roi and strip_side"),
        (CAMERA.replace("144", "400"), [], "outside the 160x120 picture"),
        (CAMERA, ["--pairs", 1, 1], "are for --method segmentation"),
        (CAMERA, ["--out", "images/hour_0/0.png"], "is an input"),
    ],
)
def test_training_that_cannot_work_is_refused_before_it_starts(millsight, here, camera, options, said):
    (here / "camera.toml").write_text(camera)
    done = millsight(*TRAIN, *options)
    assert done.status == 2
    assert said in done.err


def test_adapting_writes_the_model_that_it_says_it_kept(millsight, here):
    for number in range(60):
        write_image(here / "clip" / f"{number}.png", drawn(75 + number // 12, seed=number))
        write_image(here / "clip" / f"{119 - number}.png", drawn(75 + number // 12, seed=119 - number))
    (here / "camera.toml").write_text(CAMERA)
    adapt = "strip", "adapt", "clip", "--config", "camera.toml", "--steps", 5, "--jobs", 1, "--json"
    assert "give --fps" in millsight(*adapt, "--out", "model.zip").err
    assert "is an input" in millsight(*adapt, "--fps", 25, "--out", "clip/0.png").err
    figures = json.loads(millsight(*adapt, "--fps", 25, "--out", "model.zip").out)
    unchanged = read_model(here / "model.zip").digest == shipped_model("strip").digest
    assert figures["kept"] == ("base" if unchanged else "adapted")
