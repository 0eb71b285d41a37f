"""The HTTP interface and every page of a running service, with three days and with a month in its store."""

import shutil
import socket
import statistics
import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import Page, sync_playwright

from benchmarks.measuring import WORK, median_ms, table
from benchmarks.stored_days import KEEP_ALL, PASS_S, SLAB, fill
from millsight.plant.demo.mill import strip_scene
from tests.plant.mill import write_plant
from tests.plant.rig import Camera, Service, until

DAYS = 3, 30
PAGES = {
    "Pulpit, to the reading": ("/", "#camera:not(:empty)"),
    "Slabs, to the list and the map": ("/slabs", ".face .mark"),
    "Slabs, to a fault's pixels": ("/slabs", "#zoom .mark"),
    "Models, to the curve": ("/models", "#basis:not(:empty)"),
    "History, to the last pass and its trend": ("/history?text=F1&until_s={filled}", "#measurements[href]"),
    "History, a coil that is not there": ("/history?text=none", "#list .empty"),
    "History, to an alarm's clip": ("/history?kind=alarms&id=clip", "#replay img[src]"),
    "History, changes": ("/history?kind=changes", "#list > *"),
    "Set-up, to the picture and its result": ("/setup", "#stage image[href]"),
    "PLC tags": ("/tags", "#tags table"),
}
SETTLE_MS = 1500
"""Chromium is busy for a while with each new window, as a user's is not."""
TIME_OF = """(selector) => new MutationObserver(() => {
  if (document.querySelector(selector)) window.shownMs ??= performance.now();
}).observe(document, { subtree: true, childList: true, attributes: true })"""


def run() -> str:
    with Camera() as camera:
        (_, small_pages), (requests, pages) = columns = [_measure(days, camera) for days in DAYS]
    rows = [
        (name, f"{size / 1000:.1f}", f"{floor_ms:.2f}", *(f"{column[name][0]:.1f}" for column, _ in columns))
        for name, (_, size, floor_ms) in requests.items()
    ]
    header = [f"{days} days, ms" for days in DAYS]
    return "\n\n".join(
        [
            table(
                ["Page", *header, "The very first visit, ms"],
                [(name, small_pages[name][1], *pages[name][::-1]) for name in PAGES],
            ),
            table(["Request", "Answer, kB", "Bare round trip, ms", *header], rows),
        ]
    )


def stored(days: int) -> Path:
    folder = WORK / f"stored-{days}-days"
    if not (folder / "filled").exists():
        shutil.rmtree(folder, ignore_errors=True)
        fill(folder / "data", days)
        (folder / "filled").touch()
    return folder


def _measure(days: int, camera: Camera) -> tuple[dict[str, tuple], dict[str, tuple]]:
    folder = stored(days)
    plant_file = write_plant(
        folder, {"F1": camera.url}, SLAB, more=f"[store]\nmax_age_days = {KEEP_ALL.max_age_days}"
    )
    with Service(folder, plant_file, "--data", folder / "data", "--free-ports") as service:
        until(lambda: service.web.get("/api/strips/F1/picture").is_success)
        requests = {}
        for name, ask in requests_of(service.web).items():
            size = len(ask().raise_for_status().content)
            requests[name] = median_ms(ask, 1 if size > 1e6 else 7), size, _bare_ms(size)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            pages = {
                name: _page_ms(browser.new_page(viewport={"width": 1920, "height": 1080}), service, *shown)
                for name, shown in PAGES.items()
            }
            browser.close()
    return requests, pages


def requests_of(web: httpx.Client) -> dict[str, Callable[[], httpx.Response]]:
    def get(path: str, **query: object) -> Callable[[], httpx.Response]:
        return partial(web.get, f"/api/{path}", params=query)

    last = _last_whole_pass(web)
    one_pass = {"since_s": last["at_s"], "until_s": last["at_s"] + PASS_S}
    slab = web.get("/api/slabs/last").json()
    fault = next(mark for mark in slab["marks"] if mark["number"] == 1)
    view = {name: fault[name] for name in ("face", "along_mm", "across_mm")}
    draft = {"strip": strip_scene().settings.model_dump(mode="json") | {"mm_per_px": 3}}
    web.get("/api/setup/F1")
    return {
        "The state now": get("state"),
        "The live picture": get("strips/F1/picture"),
        "Every PLC tag": get("tags"),
        "Prometheus metrics": partial(web.get, "/metrics"),
        "Trying settings on a picture": partial(web.post, "/api/setup/F1/pictures/0/trial", json=draft),
        "The last 100 passes": get("passes"),
        "Passes: a search through all": get("passes", text="none"),
        "Alarms: a search through all": get("alarms", text="none"),
        "Slabs: a search through all": get("slabs", text="none"),
        "A pass's trend": get("strips/F1/trend", **one_pass),
        "Two hours' trend": get("strips/F1/trend", since_s=last["at_s"] - 7199, until_s=last["at_s"]),
        "A slab's map": get("slabs/last"),
        "Its pixels, 400 x 200 mm": get("slabs/last/picture", **view, length_mm=400, width_mm=200),
        "Its pixels, 2000 x 1000 mm": get(
            "slabs/last/picture", face="top", along_mm=0, across_mm=500, length_mm=2000, width_mm=1000
        ),
        "Deciding a fault": partial(web.put, "/api/slabs/last/faults/1/decision", json={"decision": None}),
        "The threshold curve": get("models/standing", digest=slab["model_digest"]),
        "Export: a pass's measurements": get("strips/F1/measurements.csv", **one_pass),
        "Export: every pass": get("passes.csv"),
    }


def _last_whole_pass(web: httpx.Client) -> dict:
    """The live camera adds a short pass at each run, which has no coil."""
    return next(row for row in web.get("/api/passes", params={"text": "F1"}).json() if row["coil"])


def _bare_ms(size: int) -> float:
    """The same client, and a socket that answers with as many ready bytes."""
    answer = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size + bytes(size)

    def serve(listener: socket.socket) -> None:
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while connection.recv(4096):
                connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener, httpx.Client(trust_env=False) as client:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        return median_ms(partial(client.get, f"http://127.0.0.1:{listener.getsockname()[1]}"), 7)


def _page_ms(page: Page, service: Service, path: str, selector: str) -> tuple[int, int]:
    """The first visit, with nothing in the browser's cache, and the usual one."""
    filled = datetime.fromtimestamp(_last_whole_pass(service.web)["at_s"] + PASS_S)
    path = path.format(filled=filled.isoformat(timespec="minutes"))
    page.add_init_script(f"({TIME_OF})({selector!r})")
    times_ms = []
    for _ in range(6):
        page.wait_for_timeout(SETTLE_MS)
        page.goto(service.ports["web"] + path)
        times_ms.append(page.wait_for_function("() => window.shownMs").json_value())
    page.context.close()
    return round(times_ms[0]), round(statistics.median(times_ms[1:]))
