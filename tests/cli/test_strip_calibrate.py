import json
import tomllib

import numpy as np
import pytest

from millsight.formats.images import read_image, write_image
from tests.strip_footage import CAMERA, drawn

CALIBRATE = "strip", "calibrate", "table.png", "--config", "camera.toml"
POINTS = "--point 20,60,0,0 --point 140,60,240,0 --point 140,100,240,80 --point 20,100,0,80"


@pytest.fixture(autouse=True)
def camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / "table.png", drawn(None))
    (tmp_path / "camera.toml").write_text(CAMERA)
    return tmp_path / "camera.toml"


def test_a_roll_gives_the_scale_and_a_grid_of_that_scale(millsight, camera):
    figures = json.loads(millsight(*CALIBRATE, "--roll-mm", 100, "--roll", "10,10,40,50", "--json").out)
    assert figures["mm_per_px"] == pytest.approx(2)
    assert camera.read_text() == CAMERA
    blue = read_image(camera.with_name("calibration.png"))[85:90, 20:140, 2].min(axis=0)
    assert (20 + np.flatnonzero(blue > 200)).tolist() == [25, 50, 75, 100, 125]


def test_write_changes_only_the_scale(millsight, camera):
    millsight(*CALIBRATE, "--roll-mm", 400, "--roll-px", 100, "--write")
    assert camera.read_text() == CAMERA.replace("2.5", "4.0")


def test_a_file_with_no_scale_yet_can_be_calibrated(millsight, camera):
    camera.write_text(CAMERA.replace("mm_per_px = 2.5", ""))
    assert millsight(*CALIBRATE, "--roll-mm", 400, "--roll-px", 100, "--write").status == 0
    assert tomllib.loads(camera.read_text())["strip"]["mm_per_px"] == 4


def test_four_points_replace_the_scale_with_a_perspective(millsight, camera):
    millsight(*CALIBRATE, *POINTS.split(), "--write")
    assert "mm_per_px" not in tomllib.loads(camera.read_text())["strip"]
    assert json.loads(millsight(*CALIBRATE, "--json").out)["mm_per_px"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--roll-mm 400", "either --roll or --roll-px"),
        ("--roll-mm 400 --roll 1,2,3", "four numbers"),
        ("--roll-mm 400 --roll 10,10,900,10", "outside the 160x120 picture"),
        ("--point 1,2,3,4", "four points"),
        ("--point 20,60,0,0 --point 140,60,0,240 --point 140,100,80,240 --point 20,100,80,0", "along"),
        ("--point 10,110,0,0 --point 150,110,240,0 --point 120,95,240,80 --point 40,95,0,80", "horizon"),
        ("--out table.png", "is an input"),
    ],
)
def test_a_wrong_calibration_is_refused_and_not_written(millsight, camera, arguments, said):
    done = millsight(*CALIBRATE, *arguments.split(), "--write")
    assert done.status == 2
    assert said in done.err
    assert camera.read_text() == CAMERA
