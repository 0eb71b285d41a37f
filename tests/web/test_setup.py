"""The commissioning engineer's path: `strip setup` on a recording."""

import csv
import re
import subprocess
import sys
import tomllib
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from millsight.formats.models import shipped_model
from millsight.formats.video import open_recording
from millsight.plant.demo.mill import strip_scene
from millsight.simulate.strip_scene import MM_PER_PX
from millsight.simulate.strip_trial import write_trial
from millsight.web.benches.recording import RecordingBench
from millsight.web.recording_app import recording_app
from millsight.web.server import serving
from millsight.web.settings import WebSettings
from tests.plant.rig import Camera
from tests.web.sites import drag, drag_region, look, on_picture, take_setpoint

SCENE = strip_scene()
FRAME = 150


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    write_trial(folder, 3, 5.2, SCENE)
    log = (folder / "signals.csv").read_text().replace("strip_present", "HMD <b>1</b>")
    (folder / "signals.csv").write_text(log.replace("centering", "Guides closed"))
    return folder


def column(path, name):
    with path.open() as file:
        return np.array([float(row[name] or "nan") for row in csv.DictReader(file)])


@contextmanager
def setup_command(*arguments):
    line = [sys.executable, "-m", "millsight", "strip", "setup", *arguments, "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as command:
        try:
            yield re.search(r"http://\S+", command.stdout.readline())[0]
        finally:
            command.terminate()


def scrub(page):
    expect(page.locator("#frame")).to_have_text("Frame 0 of 155")
    page.get_by_label("Frame", exact=True).fill(str(FRAME))


def give_scale(page):
    drag(page, on_picture(page, 100, 150), on_picture(page, 100 + 400 / MM_PER_PX, 150))
    page.get_by_label("Roll diameter").fill("400")


def test_from_a_recording_to_a_file_that_measures_it(trial, page, millsight, tmp_path):
    truth_mm, config = column(trial / "truth.csv", "error_mm"), tmp_path / "camera.toml"
    with setup_command(trial / "video.mp4", "--config", config) as url:
        page.goto(url)
        scrub(page)
        expect(page.get_by_role("button", name="Save")).to_be_disabled()
        look(page, "setup-empty")
        drag_region(page, SCENE.settings.edge_roi)
        drag_region(page, SCENE.settings.reference_roi)
        give_scale(page)
        page.get_by_label("Side of the edge with the steel").select_option("bottom")
        expect(page.locator("#outcome")).to_have_text("Edge found")
        page.get_by_label("Side with the operator").select_option("left")
        expect(page.locator("#outcome-detail")).to_have_text("operator_side must be bottom or top")
        page.get_by_label("Side with the operator").select_option("top")

        page.locator("#log-file").set_input_files(trial / "signals.csv")
        page.get_by_label("Strip present column").select_option("HMD <b>1</b>")
        page.get_by_label("Centering column").select_option("Guides closed")
        side = "operator" if truth_mm[FRAME] > 0 else "drive"
        expect(page.locator("#outcome")).to_contain_text(f"mm {side} side")
        shown_mm = float(page.locator("#outcome").text_content().split()[0])
        assert shown_mm == pytest.approx(abs(truth_mm[FRAME]), abs=3)
        expect(page.locator("#run p")).to_contain_text("No strip: 30 frames")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#saved")).to_contain_text(str(config))
        look(page, "setup-done")

    assert tomllib.loads(config.read_text())["strip"]["mm_per_px"] == pytest.approx(MM_PER_PX, rel=0.01)
    arguments = "--config", config, "--signals", trial / "signals.csv", "--out", tmp_path / "results.csv"
    assert millsight("strip", "measure", trial / "video.mp4", *arguments, "--jobs", 1).status == 0
    assert column(tmp_path / "results.csv", "error_mm")[FRAME] == pytest.approx(truth_mm[FRAME], abs=3)


def test_four_points_and_a_setpoint_join_a_file_that_keeps_its_comments(trial, page, tmp_path):
    config = tmp_path / "camera.toml"
    start = "# Stand F1\n[strip]\ncamber_length_m = 7.0\n"
    config.write_text((trial / "camera.toml").read_text().replace("[strip]\n", start))
    bench = RecordingBench(open_recording(trial / "video.mp4"), config, shipped_model("strip"), None)
    with serving(recording_app(bench, tmp_path), WebSettings(port=0)) as url:
        page.goto(url)
        scrub(page)
        page.get_by_role("button", name="Four points").click()
        for n, (x, y) in enumerate([(100, 200), (600, 200), (600, 450), (100, 450)], 1):
            page.mouse.click(*on_picture(page, x, y))
            page.get_by_label(f"Point {n} along").fill(str(2 * x))
            page.get_by_label(f"Point {n} across").fill(str(2 * y))
        expect(page.locator("#outcome-detail")).to_contain_text(re.compile(r"(1\.99|2\.00). mm a pixel"))
        page.get_by_role("button", name="The strip is centred here").click()
        expect(page.locator("#run p")).to_contain_text("Measuring: ")
        assert abs(float(page.locator("#outcome").text_content().split()[0])) < 1
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#saved")).to_contain_text("Saved as")
        assert "setpoint_px" not in config.read_text()

        page.get_by_label("Save this setpoint").check()
        expect(page.locator("#saved")).to_have_text("Not saved yet")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#saved")).to_contain_text("Saved as")
        look(page, "setup-points")

    strip = tomllib.loads(config.read_text())["strip"]
    assert config.read_text().startswith("# Stand F1")
    assert (strip["camber_length_m"], strip["fixed_width"], "mm_per_px" in strip) == (7, True, False)
    assert strip["perspective"]["plane_mm"][2] == [1200, 900]


def test_from_a_live_cameras_address_to_a_value_at_the_pulpit(page, tmp_path):
    config = tmp_path / "camera.toml"
    with Camera() as camera, setup_command(camera.url, "--config", config) as url:
        page.goto(url)
        expect(page.locator("#stage image[href]")).to_be_attached()
        drag_region(page, SCENE.settings.edge_roi)
        drag_region(page, SCENE.settings.reference_roi)
        give_scale(page)
        page.get_by_label("Side of the edge with the steel").select_option("bottom")
        page.get_by_label("Side with the operator").select_option("top")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#saved")).to_contain_text(str(config))
        look(page, "setup-address")
        take_setpoint(page)
    assert list(tmp_path.iterdir()) == [config]


def test_a_file_that_is_no_recording_gets_one_line(millsight, tmp_path):
    (tmp_path / "video.mp4").write_text("not a video")
    outcome = millsight("strip", "setup", tmp_path / "video.mp4", "--no-browser")
    assert (outcome.status, len(outcome.err.splitlines())) == (1, 1)
