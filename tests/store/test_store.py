import subprocess
import sys
import time

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from millsight.core.errors import ConfigError
from millsight.store import history, schema, writer
from millsight.store.database import Database, StoreError, check_database
from millsight.store.evidence import Clip, SlabPictures
from millsight.store.history import Alarm, Search, Setup, Slab
from millsight.store.settings import StoreSettings
from millsight.store.store import Store
from millsight.store.strip_log import Pass
from millsight.strip.results import Measurement, Status
from tests.store.samples import LINE, PATIENCE_S, fault, ok, slab_result, wait_until

NOW = time.time()


def count(store, table):
    with store.database.transaction() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_the_migrations_build_exactly_the_schema(store):
    with store.database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_from_a_newer_release_is_left_alone(store, settings):
    with store.database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer Millsight"), Database(store.folder, settings).transaction():
        pass


def test_measurements_are_cut_into_passes_by_gaps_and_coils(store):
    log = store.strip_log("F1", store.add_setup("digest", LINE), -1)
    frames = [(Measurement(0, Status.NO_STRIP), None), (ok(np.float32(2)), None), (ok(-8), "A")]
    frames += [(Measurement(0, Status.OBSCURED), "A"), (Measurement(0, Status.NO_STRIP), "A")]
    frames += [(ok(1), "A"), (ok(5), "B\0"), (Measurement(0, Status.NO_STRIP), None)]
    for second, (measurement, coil) in enumerate(frames):
        log.add(NOW + second, measurement, coil)
    assert store.flush(PATIENCE_S)

    third, second, first = history.find(store.database, Pass, Search(), 10)
    assert (first.coil, first.at_s, first.end_s) == ("A", NOW + 1, NOW + 3)
    assert (first.frames, first.measured, first.blind, first.mean_mm, first.peak_mm) == (3, 2, 1, -3, -8)
    assert (second.coil, third.coil) == ("A", "B\N{REPLACEMENT CHARACTER}")
    setup = history.get(store.database, Setup, first.setup_id)
    assert (setup.model_digest, setup.settings["cameras"][0]["name"]) == ("digest", "left")
    rows = history.measurements(store.database, "F1", NOW + 1, NOW + 4)
    assert [(row.status, row.error_mm) for row in rows] == [("ok", 2), ("ok", -8), ("obscured", None)]


def test_frames_within_one_tick_of_a_coarse_clock_are_all_kept(store):
    log = store.strip_log("F1", "setup", 1)
    for error_mm in 1, 2, 3:
        log.add(NOW, ok(error_mm))
    assert store.flush(PATIENCE_S)
    assert [row.error_mm for row in history.measurements(store.database, "F1", NOW, NOW + 1)] == [1, 2, 3]


def test_a_trend_keeps_peaks_and_shows_blindness(store):
    log = store.strip_log("F1", "setup", 1)
    for frame in range(2500):
        log.add(
            NOW + frame / 25, Measurement(0, Status.OBSCURED) if frame >= 2250 else ok(50 * (frame == 700))
        )
    assert store.flush(PATIENCE_S)
    points = history.trend(store.database, "F1", NOW - 0.01, NOW + 99.99, 10)
    assert [point.high_mm for point in points] == [0, 0, 50, 0, 0, 0, 0, 0, 0, None]
    assert [point.blind for point in points] == [False] * 9 + [True]
    assert len(list(history.measurements(store.database, "F1", NOW, NOW + 100))) == 2500


def test_searched_text_is_not_a_pattern(store):
    for number, subject in enumerate(["50%", "500", "'; DROP TABLE alarms; --", "Coil"]):
        store.raise_alarm(str(number), "F1", "blind", "", NOW + number, subject)
    assert store.flush(PATIENCE_S)
    for wanted, found in [("0%", "50%"), ("'; drop", "'; DROP TABLE alarms; --"), (" cOIL ", "Coil")]:
        assert [alarm.subject for alarm in history.find(store.database, Alarm, Search(wanted), 9)] == [found]


def test_an_alarm_keeps_its_life_and_the_seconds_around_it(tmp_path):
    with Store(tmp_path, StoreSettings(clip_before_s=2, clip_after_s=1)) as store:
        log = store.strip_log("F1", "setup", 1)
        for second in range(5):
            log.add_picture(1000 + second, b"before")
        store.raise_alarm("../a", "F1", "blind", "Blind", NOW)
        for second in range(-3, 3):
            log.add_picture(NOW + second, b"%d" % second)
        store.acknowledge_alarm("../a", "operator", NOW + 2)
        store.clear_alarm("../a", NOW + 3)
    alarm, clip = history.get(store.database, Alarm, "../a"), Clip(tmp_path, "../a")
    assert (alarm.acknowledged_by, alarm.cleared_s, alarm.setup_id) == ("operator", NOW + 3, "setup")
    assert [clip.jpeg(time_ms) for time_ms in clip.times_ms()] == [b"-2", b"-1", b"0", b"1"]
    assert clip.path.parent == tmp_path / "evidence/clips"


def test_results_wait_for_a_restarted_database(tmp_path, postgres):
    with Store(tmp_path, StoreSettings(url=postgres.url)) as store:
        setup = store.add_setup("digest", LINE)
        log = store.strip_log("F1", setup, 1)
        assert store.flush(PATIENCE_S)
        postgres.stop()
        for frame in range(1200):
            log.add(NOW + frame / 30, ok(1))
        store.save_slab(slab_result("S1", [fault()]), setup, NOW, SlabPictures.begin(tmp_path))
        wait_until(lambda: not store.health().ok)
        assert "unchecked" not in store.health().problem
        postgres.start()
        assert store.flush(PATIENCE_S)
        wait_until(lambda: store.health().ok)
        assert [count(store, table) for table in (schema.measurements, schema.faults)] == [1200, 1]


def test_a_verdict_outlives_a_run_that_never_saw_its_database(tmp_path, postgres):
    settings = StoreSettings(url=postgres.url)
    postgres.stop()
    with pytest.raises(ConfigError, match="database: "):
        check_database(tmp_path, settings)
    with Store(tmp_path, settings) as store:
        key = store.save_slab(
            slab_result("S1"), store.add_setup("d", LINE), NOW, SlabPictures.begin(tmp_path)
        )
    postgres.start()
    assert "unchecked" not in check_database(tmp_path, settings)
    with Store(tmp_path, settings) as store:
        assert store.flush(PATIENCE_S)
        assert history.get(store.database, Slab, key).slab == "S1"


def test_nothing_that_reports_a_result_waits_for_a_locked_database(store):
    setup = store.add_setup("digest", LINE)
    log = store.strip_log("F1", setup, 1)
    assert store.flush(PATIENCE_S)
    lock = {"sqlite": "BEGIN EXCLUSIVE", "postgresql": "LOCK TABLE measurements, slabs, alarms, passes"}
    with store.database.transaction() as connection:
        connection.exec_driver_sql(lock[store.database.engine.name])
        # This thread holds the lock, so a call that waited for the database would never return.
        for frame in range(300):
            log.add(NOW + frame / 30, ok(1), "not UTF-8: \udcff")
        store.raise_alarm("a", "F1", "blind", "Blind", NOW)
        store.save_slab(slab_result("S\udcff"), setup, NOW, SlabPictures.begin(store.folder))
        assert store.health().waiting > 300
    assert store.flush(PATIENCE_S)
    assert [count(store, table) for table in (schema.measurements, schema.alarms, schema.slabs)] == [
        300,
        1,
        1,
    ]


def test_rows_past_the_queue_limit_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_WAITING", 100)
    store = Store(tmp_path, StoreSettings())
    log = store.strip_log("F1", "setup", 1)
    for frame in range(130):
        log.add(NOW + frame / 30, ok(1))
    assert store.health().dropped == 30


@pytest.mark.parametrize(
    "url",
    [
        "mysql://user:secret@127.0.0.1/a",
        "secret",
        "postgresql://u:secret@h:x/a",
        "postgresql://u:a@secret@127.0.0.1/a",
    ],
)
def test_a_wrong_url_is_refused_without_showing_it(tmp_path, url):
    with pytest.raises(ConfigError, match="postgresql://user") as refusal:
        Store(tmp_path, StoreSettings(url=url))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("disk", ["roomy", "fills"])
def test_every_reported_verdict_survives_kill_9(tmp_path, disk):
    if disk == "fills":
        pytest.importorskip("resource", reason="this system cannot limit the size of a process's files")
    line = [sys.executable, "-m", "tests.store.busy_mill", tmp_path, disk]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as mill:
        reports = [mill.stdout.readline().split()]
        wanted = "ok" if disk == "roomy" else "failing"
        while len(reports) < 20 or reports[-10][2] != wanted:
            reports.append(mill.stdout.readline().split())
        mill.kill()

    with Store(tmp_path, StoreSettings()) as store:
        assert store.flush(PATIENCE_S)
        with store.database.transaction() as connection:
            assert connection.scalar(text("PRAGMA integrity_check")) == "ok"
            assert set(connection.scalars(select(schema.faults.c.slab_id))) >= {key for key, *_ in reports}
            newest_s = connection.scalar(func.max(schema.measurements.c.at_s))
    if disk == "roomy":
        assert newest_s > float(reports[-1][1]) - 1
