import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.plant.rig import PATIENCE_S

expect.set_options(timeout=1000 * PATIENCE_S)


# Not for the whole session: Playwright keeps an event loop running, which other tests' asyncio would meet.
@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu-compositing"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page that fails its test on a script's error, or on a request beyond loopback."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: line.text.startswith("Failed to load") or faults.append(line.text))
    page.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    page.context.close()
    assert not faults
