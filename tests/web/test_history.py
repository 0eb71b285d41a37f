"""The history pages and the login page, on a store that the test fills."""

import csv
import math
import re
import time

import pytest
from playwright.sync_api import expect

from millsight.formats.images import encode_image
from millsight.plant.demo.mill import strip_scene
from millsight.store.evidence import Clip, SlabPictures
from millsight.strip.results import Measurement, Status
from tests.plant.mill import write_plant
from tests.plant.rig import PATIENCE_S, pictures
from tests.store.samples import LINE, fault, ok, slab_result
from tests.web.sites import HOSTILE, download, look, served
from tests.web.test_access import NO_CAMERA, USERS

START_S = round(time.time()) - 86400


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A day old: 120 short passes, then one that swings 50 mm to the drive side and raises an alarm."""
    with served(write_plant(tmp_path_factory.mktemp("site"), NO_CAMERA, more=USERS), cameras=False) as site:
        store = site.store
        log = store.strip_log("F1", store.add_setup("digest", strip_scene().settings), -1)
        for coil in range(120):
            log.add(START_S - 7200 + 20 * coil, ok(1), f"C{coil}")
        for tick in range(201):
            blind = Measurement(0, Status.OBSCURED) if 150 < tick < 170 else None
            log.add(START_S + tick / 10, blind or ok(50 * math.sin(math.pi * tick / 200)), HOSTILE)
        log.end_pass()
        site.store.raise_alarm(
            "a1", "F1", "off_centre_warning", "The strip is off centre", START_S + 10, HOSTILE
        )
        jpegs = [encode_image(picture, ".jpg") for picture in pictures()[:11]]
        Clip(store.folder, "a1").save([(START_S + 9 + n / 5, jpeg) for n, jpeg in enumerate(jpegs)])
        slab = slab_result(HOSTILE, [fault()])
        store.save_slab(slab, store.add_setup("digest", LINE), START_S, SlabPictures.begin(store.folder))
        assert store.flush(PATIENCE_S)
        yield site


def log_in(page, name, password="long enough"):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def test_from_a_coil_to_the_replay_of_its_alarm(site, page):
    page.goto(f"{site.url}/history?kind=passes")
    log_in(page, "erin")
    rows = page.locator("#list tbody tr")
    for shown in 50, 99:
        expect(rows).to_have_count(shown)
        page.get_by_role("button", name="Show older").click()
    expect(rows).to_have_count(121)
    page.get_by_label("To", exact=True).fill(time.strftime("%Y-%m-%dT%H:%M", time.localtime(START_S - 600)))
    expect(rows.first).to_contain_text("C119")
    page.get_by_label("To", exact=True).fill("")
    page.get_by_label("Coil, camera or text").fill(HOSTILE)
    expect(rows).to_have_count(1)
    rows.click()
    expect(page.locator("#title")).to_have_text(f"F1: coil {HOSTILE}")
    expect(page.locator("#facts")).to_contain_text("peak 50.0 mm drive side")
    look(page, "history-pass")

    with download(page, "Export CSV").open() as file:
        assert [(row["coil"], row["frames"]) for row in csv.DictReader(file)] == [(f"'{HOSTILE}", "201")]
    with download(page, "Export measurements").open() as file:
        assert [row["status"] for row in csv.DictReader(file)].count("obscured") == 19

    page.get_by_role("link", name="The strip is off centre").click()
    expect(page.locator("#moment")).to_have_text("50 mm drive side at 0.0 s")
    look(page, "history-alarm")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#moment")).to_have_text("49 mm drive side at +1.0 s")
    page.wait_for_function("() => document.querySelector('#replay img').naturalWidth === 704")


def test_a_viewer_logs_in_sees_a_slab_without_its_frames_and_can_change_nothing(site, page):
    other_origin = f"//localhost:{site.http.base_url.port}/"
    page.goto(f"{site.url}/login?next={other_origin}")
    log_in(page, "vic", "not this one")
    expect(page.locator("#refusal")).to_contain_text("Wrong name or password")
    look(page, "login")
    log_in(page, "vic")
    page.wait_for_url(site.url + other_origin)

    page.goto(f"{site.url}/slabs")
    expect(page.locator("#name")).to_have_text(HOSTILE)
    expect(page.locator("#place")).to_contain_text("the fault as its camera saw it")
    expect(page.get_by_role("button", name="Confirm")).to_be_hidden()
    look(page, "slabs-viewer")
    page.get_by_role("link", name="API").click()
    expect(page.locator("#routes")).to_contain_text("GET /api/state")
    look(page, "api")
    page.get_by_role("button", name="Log out").click()
    expect(page).to_have_url(re.compile("/login$"))
    assert page.request.get(f"{site.url}/api/state").status == 401
