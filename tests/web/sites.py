"""A plant's pages, served from this process, and what a user does with a mouse."""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from millsight.cli.serving import PlantFile
from millsight.plant.service import Plant
from millsight.plant.settings import read_plant
from millsight.web.app import plant_app
from millsight.web.server import serving
from tests.plant.rig import PATIENCE_S, until

HOSTILE = """=<img src=x onerror=alert(1)>/../"%&#"""
"""A name that would do harm if it were taken for markup, a formula, a path or a query."""

CUT_OFF = """() => [...document.querySelectorAll("html, main, section")]
  .filter((part) => !part.matches(".scroll"))
  .filter((part) => part.scrollWidth > part.clientWidth + 2 || part.scrollHeight > part.clientHeight + 2)
  .map((part) => part.id || part.tagName)"""


@contextmanager
def served(plant_file, cameras=True):
    """Without `cameras` only the store runs. `.stop_pages()` ends the web server alone."""
    settings = read_plant(plant_file, PlantFile)
    plant, web = Plant(settings), settings.web.model_copy(update={"port": 0})
    with plant if cameras else plant.store, ExitStack() as pages:
        url = pages.enter_context(serving(plant_app(plant, web), web))
        with httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as http:
            yield SimpleNamespace(plant=plant, store=plant.store, url=url, http=http, stop_pages=pages.close)


def look(page, name):
    """Check that nothing is cut off, at both sizes. MILLSIGHT_SCREENSHOTS names a folder for pictures."""
    for width, height in (1920, 1080), (1280, 720):
        page.set_viewport_size({"width": width, "height": height})
        if folder := os.environ.get("MILLSIGHT_SCREENSHOTS"):
            page.wait_for_timeout(500)
            page.screenshot(path=Path(folder, f"{name}-{height}.png"))
        assert not (cut_off := page.evaluate(CUT_OFF)), cut_off


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def on_picture(page, x, y):
    """Where a pixel's corner on the set-up page is on the screen."""
    script = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    point = page.locator("#stage svg").evaluate(script, [x, y])
    return point["x"], point["y"]


def drag_region(page, box):
    drag(page, on_picture(page, box.x, box.y), on_picture(page, box.right, box.bottom))


def take_setpoint(page):
    """At the pulpit, until it shows a centred strip. A press is refused while a busy machine drops frames."""
    page.get_by_role("link", name="Pulpit").click()

    def centred():
        page.evaluate("document.querySelector('#take-setpoint:not([hidden])')?.click()")
        page.wait_for_timeout(1000)
        return page.locator("#offset").text_content() in ("0", "1", "2")

    page.get_by_role("button", name="The strip is centred now").wait_for()
    until(centred)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_text(name, exact=True).click()
    return started.value.path()
