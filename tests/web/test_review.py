"""The quality engineer's path, on slabs that the live service inspects."""

import re
import zipfile
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from millsight.formats.images import write_image
from millsight.formats.labels import load_labelled
from millsight.formats.models import shipped_model, write_model
from millsight.simulate.slab import Slab
from millsight.slab.settings import Face
from tests.plant.mill import write_plant
from tests.plant.rig import until
from tests.web.sites import download, drag, look, served

FAULTY = Slab(1_000_001, {"edge": 2}, 900, 1, [Face.TOP])
LINE = 'folder = "frames"\nframe_period_s = 0.2\nend_after_s = 1.0'


@pytest.fixture
def line(tmp_path):
    (tmp_path / "frames").mkdir()
    with served(write_plant(tmp_path, slab=FAULTY, line=LINE)) as line:
        line.frames = [FAULTY.render("top-centre", n) for n in range(FAULTY.frame_count)]
        line.folder = tmp_path
        yield line


def inspect(line, name, lose=None):
    """Put the slab into the watched folder, and return its map."""
    for n, (picture, _) in enumerate(line.frames):
        if n != lose:
            write_image(line.folder / "frames/.new/top-centre" / f"frame_{n}.jpg", picture)
    (line.folder / "frames/.new").rename(line.folder / "frames" / name)
    (found,) = until(lambda: line.http.get("/api/slabs", params={"text": name}).json())
    return line.http.get(f"/api/slabs/{found['id']}").json()


def on_map(page, along, across):
    """A place on the top face, as shares of its length and width."""
    face = page.locator(".face").bounding_box()
    return face["x"] + along * face["width"], face["y"] + across * face["height"]


def test_from_a_verdict_to_labels_a_new_model_and_back(line, page, tmp_path):
    slab = inspect(line, "S1 & co")
    inspect(line, "S2", lose=2)
    faults = [mark for mark in slab["marks"] if mark["origin"] == "found"]
    assert len(faults) >= 2
    page.goto(line.url)
    expect(page.locator("#slabs a").first).to_contain_text("Incomplete")
    look(page, "pulpit-slabs-only")
    page.locator("#slabs a").first.click()
    expect(page.locator(".face .uninspected")).to_have_count(1)
    look(page, "slabs-incomplete")

    page.get_by_label("Slab name").fill("1 & C")
    expect(page.locator("#list tbody tr")).to_have_count(1)
    page.locator("#list tbody tr").click()
    expect(page.locator("#zoom .mark.chosen")).to_contain_text("1 ")
    look(page, "slabs")
    worst = max(faults, key=lambda fault: fault["score"])
    page.keyboard.type("".join("c" if fault is worst else "r" for fault in faults))
    expect(page.locator("#review")).to_have_text("✓ Reviewed")

    page.mouse.click(*on_map(page, 0.5, 0.5))
    expect(page.locator("#place")).to_contain_text(re.compile(r"Top face, 4[45]\d mm from the head"))
    page.get_by_label("A drag adds").fill("crack")
    drag(page, on_map(page, 0.4, 0.4), on_map(page, 0.45, 0.6))
    expect(page.locator("#faults tr", has_text="crack")).to_contain_text("✓ Added")
    expect(page.locator("#zoom .mark.chosen")).to_contain_text("crack")
    look(page, "slabs-reviewed")

    with zipfile.ZipFile(download(page, "Export labels")) as archive:
        archive.extractall(tmp_path / "export")
    labelled = load_labelled(tmp_path / "export/images", tmp_path / "export/labels.json")
    assert sorted(labelled.classes) == sorted({"crack", worst["kind"]})
    assert len({example.group for example in labelled.examples}) == 1
    truth = {f"{1000 * n:08}": true for n, (_, true) in enumerate(line.frames)}
    confirmed = [(e, box) for e in labelled.examples for kind, box in e.boxes() if kind != "crack"]
    assert any(box.intersection(true.box) for e, box in confirmed for true in truth[e.path.stem[-8:]])

    compare_use_and_roll_back(line, page, slab, len(faults))


def compare_use_and_roll_back(line, page, slab, faults):
    page.get_by_role("link", name="Models").click()
    current, other = page.locator("#current"), page.locator("#candidate")
    expect(current.locator(".found")).to_have_text("1 of 2")
    expect(current.locator(".false-alarms")).to_have_text(f"{faults - 1}.00")
    expect(page.locator("#exported")).to_contain_text("1 slab exported as labels")
    current.get_by_role("slider").fill("1")
    expect(current.locator(".false-alarms")).to_have_text("0.00")

    page.locator("#model-file").set_input_files(line.folder / "line.toml")
    expect(page.locator("#notice")).to_contain_text("line.toml: damaged, or not a Millsight model")
    shipped = shipped_model("slab")
    strict = replace(shipped, manifest=shipped.manifest | {"threshold": 1.0})
    write_model(line.folder / "strict.zip", strict)
    page.locator("#model-file").set_input_files(line.folder / "strict.zip")
    expect(other.locator(".found")).to_have_text("0 of 2")
    other.get_by_role("slider").fill(f"{slab['threshold']:.3f}".rstrip("0"))
    expect(other.locator(".found")).to_have_text("1 of 2")
    look(page, "models")

    other.get_by_role("slider").fill("1")
    other.get_by_role("button", name="Put into use").click()
    expect(page.locator("#in-use")).to_contain_text("strict.zip")
    judged = inspect(line, "S3")
    assert (judged["model_digest"], judged["verdict"]) == (strict.digest, "pass")
    page.get_by_role("button", name="Roll back to slab.zip").click()
    expect(page.locator("#in-use")).to_contain_text("slab.zip")
    judged = inspect(line, "S4")
    assert (judged["model_digest"], judged["verdict"]) == (shipped.digest, "grind")
    changes = [change["what"] for change in line.http.get("/api/changes").json()]
    assert [what.split(" model")[0] for what in changes[:3]] == ["Rolled back to", "Put into use", "Added"]
