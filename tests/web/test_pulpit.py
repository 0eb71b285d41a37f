"""A live camera from commissioning to the pulpit, and the operator's path. The tests share one plant."""

import re
import socket
import tomllib

import pytest
from playwright.sync_api import expect

from millsight.plant.demo.mill import strip_scene
from millsight.strip.results import Status
from tests.plant.mill import centre, stand_in_plc, write_plant
from tests.plant.rig import Camera, clip, until
from tests.web.sites import HOSTILE, drag_region, look, served, take_setpoint

SIGNALS = """
[plc.signals]
source = "modbus"
strip = ["strip_present", "descaler", "centering", "coil_id"]
"""
COIL = HOSTILE[:32]


@pytest.fixture(scope="module")
def mill(tmp_path_factory):
    with Camera() as camera:
        plant_file = write_plant(tmp_path_factory.mktemp("mill"), {"F1": camera.url}, more=SIGNALS)
        with served(plant_file) as mill, stand_in_plc(plant_file, mill.plant.links.ports["modbus"]) as plc:
            mill.camera, mill.plc, mill.folder = camera, plc, plant_file.parent
            yield mill


@pytest.fixture
def pulpit(mill, page):
    """The pulpit, showing a centred strip."""
    mill.camera.clip, mill.camera.dead = clip(), False
    until(lambda: mill.camera.sent[-1][1] is clip())
    mill.plc.send("F1", descaler=False)
    centre(mill.plc, "F1", coil_id=COIL)
    page.clock.install()
    page.goto(mill.url)
    expect(page.locator("#offset")).to_have_text(re.compile("^[012]$"))
    return page


def test_the_operator_reads_the_side_acknowledges_and_sees_blindness(mill, pulpit):
    expect(pulpit.locator("#coil")).to_have_text(f"Coil {COIL}")
    # The operator stands on the steel's side of the edge, so an edge that moves out goes to the drive side.
    mill.camera.clip = clip(45.0)
    expect(pulpit.locator("#value")).to_have_text(re.compile(r"4[2-8]mm►\s+▲ Warning: to drive side"))
    expect(pulpit.locator("#advice")).to_have_text("Steering advice is off")
    expect(pulpit.locator("#video canvas")).to_be_visible()
    look(pulpit, "pulpit-warning")

    alarm = pulpit.locator("#alarms li", has_text="30 mm or more off centre")
    alarm.get_by_role("button").click()
    expect(alarm).to_contain_text("✓ acknowledged")
    until(lambda: mill.http.get("/api/changes", params={"text": "Acknowledged F1"}).json())

    mill.plc.send("F1", descaler=True)
    expect(pulpit.locator("#reason")).to_have_text("Descaling")
    assert pulpit.locator("#offset").text_content() == ""
    look(pulpit, "pulpit-blind")


def test_a_stopped_camera_takes_the_number_and_the_picture_away(mill, pulpit):
    expect(pulpit.locator("#video canvas")).to_be_visible()
    mill.camera.dead = True
    expect(pulpit.locator("#reason")).to_have_text(Status.NO_DATA.reason)
    expect(pulpit.locator("#no-video")).to_be_visible()
    expect(pulpit.locator("#advice")).to_have_text("Steering advice is off")
    expect(pulpit.locator("#problems")).to_contain_text("F1")
    look(pulpit, "pulpit-no-camera")


def test_the_wiring_check_shows_a_signal_change(mill, page):
    mill.plc.send("F1", descaler=False)
    page.goto(f"{mill.url}/tags")
    value = page.locator("tr", has_text="The descaler is on").locator(".value")
    expect(value).to_have_text("0 (off)")
    mill.plc.send("F1", descaler=True)
    expect(value).to_have_text("1 (on)")
    look(page, "tags")


def test_a_live_camera_takes_new_settings_without_a_restart(mill, pulpit):
    page, roi = pulpit, strip_scene().settings.edge_roi.grown(-4)
    page.get_by_role("link", name="Set-up").click()
    expect(page.locator("#outcome")).to_contain_text(" mm")
    page.get_by_role("button", name="Edge", exact=True).click()
    drag_region(page, roi)
    expect(page.locator("#outcome")).to_have_text("Edge found")
    look(page, "setup-live")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#saved")).to_contain_text("Saved as")

    saved = tomllib.loads((mill.folder / "camera.toml").read_text())["strip"]
    assert saved["edge_roi"] == pytest.approx(vars(roi), abs=1)
    assert vars(mill.plant.strips["F1"].settings.edge_roi) == saved["edge_roi"]
    take_setpoint(page)


def test_a_browser_that_reads_nothing_holds_up_neither_the_plc_nor_other_browsers(mill):
    mill.camera.dead = False
    until(lambda: mill.http.get("/api/strips/F1/picture").is_success)
    with socket.create_connection(("127.0.0.1", mill.http.base_url.port)) as stalled:
        stalled.sendall(b"GET /api/strips/F1/picture HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500)
        beat = mill.plc.read("F1")["heartbeat"]
        until(lambda: (mill.plc.read("F1")["heartbeat"] - beat) % 2**16 > 30)
        assert mill.http.get("/api/state").json()["strips"][0]["name"] == "F1"


def says_so_within_a_second(page, stop):
    """By the page's own clock, which the test holds, so that a busy machine cannot change the outcome."""
    expect(page.locator("#dead")).to_be_hidden()
    stop()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 0.3)
    page.clock.run_for(700)
    assert page.locator("#dead").is_visible()
    assert page.locator("#offset").text_content() == ""
    assert page.locator("#reason").text_content() == "No answer from the server"
    assert page.locator("#video canvas").is_hidden()
    page.clock.resume()


def test_a_hung_server_shows_within_a_second_and_the_page_recovers(mill, pulpit):
    held = []

    def hang():
        pulpit.route("**/api/**", lambda route: held.append(route))
        until(lambda: pulpit.wait_for_timeout(20) or len(held) >= 3)

    says_so_within_a_second(pulpit, hang)
    pulpit.unroute_all(behavior="ignoreErrors")
    expect(pulpit.locator("#offset")).to_have_text(re.compile("^[012]$"))
    expect(pulpit.locator("#dead")).to_be_hidden()


def test_a_dead_server_shows_within_a_second(mill, pulpit):
    says_so_within_a_second(pulpit, mill.stop_pages)
    look(pulpit, "pulpit-dead")
