import os
import shutil
import threading
import time

import pytest

from millsight.store import history, reviews
from millsight.store.database import Database, StoreError
from millsight.store.evidence import SlabPictures
from millsight.store.history import Alarm, Search, Slab
from millsight.store.retention import DAY_S, ROW_BYTES, Retention
from millsight.store.settings import StoreSettings
from millsight.store.strip_log import Pass
from tests.store.samples import LINE, PATIENCE_S, fault, ok, slab_result

NOW = time.time()


def sweep(folder, settings, **limits):
    settings = settings.model_copy(update=limits)
    database = Database(folder, settings)
    try:
        Retention(folder, settings, database, threading.Event()).sweep(NOW)
    finally:
        database.engine.dispose()


def evidence(folder, kind, name, age_days, size=1000):
    path = folder / "evidence" / kind / name
    path.mkdir(parents=True)
    (path / "1.jpg").write_bytes(bytes(size))
    os.utime(path, (NOW - age_days * DAY_S,) * 2)


def kept(folder):
    return {path.parent.name for path in (folder / "evidence").rglob("*.jpg")}


def test_what_is_too_old_goes_unless_it_was_reviewed(store, settings):
    setup = store.add_setup("digest", LINE)
    logs = [store.strip_log(camera, setup, 1) for camera in ("F1", "F2")]
    for name, age_days in ("begun", 50), ("reviewed", 40), ("old", 31), ("new", 29):
        at_s = NOW - age_days * DAY_S
        for log in logs:
            log.add(at_s, ok(1), name)
        store.raise_alarm(name, "line", "blind", "", at_s)
        store.save_slab(
            slab_result(name, [fault(), fault()] * (name == "begun")),
            setup,
            at_s,
            SlabPictures(store.folder, name),
        )
        evidence(store.folder, "frames", name, age_days)
    assert store.flush(PATIENCE_S)
    reviews.finish(store, "reviewed", "erin")
    reviews.decide(store, "begun", 1, "confirmed", "erin")

    sweep(store.folder, settings, max_age_days=30)
    database = store.database
    assert [slab.slab for slab in history.find(database, Slab, Search(), 9)] == ["new", "reviewed", "begun"]
    assert [alarm.id for alarm in history.find(database, Alarm, Search(), 9)] == ["new"]
    assert [found.coil for found in history.find(database, Pass, Search(), 9)] == ["new", "new"]
    assert [len(list(history.measurements(database, log.camera, 0, NOW))) for log in logs] == [1, 1]
    assert kept(store.folder) == {"new", "reviewed", "begun"}


def test_the_oldest_measurements_make_room_and_their_passes_stay(store, settings):
    log = store.strip_log("F1", "setup", 1)
    for coil in range(5):
        for frame in range(100):
            log.add(NOW - 1000 + 100 * coil + frame / 30, ok(1), f"C{coil}")
    log.end_pass()
    assert store.flush(PATIENCE_S)
    sweep(store.folder, settings, max_size_gb=2 * 250 * ROW_BYTES[store.database.engine.name] / 1e9)
    rows = list(history.measurements(store.database, "F1", 0, NOW))
    assert (len(rows), rows[0].at_s) == (200, NOW - 700)
    assert len(history.find(store.database, Pass, Search(), 9)) == 5


def test_old_frames_go_before_crops_and_reviewed_frames_keep_half_of_the_room(tmp_path):
    for kind, name, age_days in (
        ("frames", "a", 3),
        ("crops", "b", 20),
        ("frames", "c", 0.1),
        ("frames", "d", 9),
    ):
        evidence(tmp_path, kind, name, age_days)
    SlabPictures(tmp_path, "d").keep()
    for room, names in (4500, "abcd"), (3500, "bcd"), (2500, "cd"), (1500, "c"), (500, ""):
        sweep(tmp_path, StoreSettings(min_free_gb=0), max_size_gb=room / 1e9)
        assert kept(tmp_path) == set(names)


def test_a_filling_disk_is_cleared_even_while_the_database_is_away(tmp_path):
    evidence(tmp_path, "frames", "a", 1)
    (tmp_path / "millsight.db").write_text("not a database")
    with pytest.raises(StoreError):
        sweep(tmp_path, StoreSettings(), min_free_gb=shutil.disk_usage(tmp_path).total / 1e9)
    assert not kept(tmp_path)
