"""`format_1.zip` is a data folder as the first release wrote it. Never rebuild it: migrate it."""

import json
import zipfile
from pathlib import Path

import pytest

from millsight.store import history, reviews
from millsight.store.evidence import Clip, SlabPictures
from millsight.store.history import Alarm, Change, Search, Setup, Slab
from millsight.store.labels import export_labels
from millsight.store.settings import StoreSettings
from millsight.store.store import Store
from millsight.store.strip_log import Pass
from millsight.strip.settings import StripSettings
from tests.store.samples import PATIENCE_S


@pytest.fixture
def old(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall(tmp_path)
    with Store(tmp_path, StoreSettings(max_age_days=1e5, min_free_gb=0)) as store:
        assert store.flush(PATIENCE_S)
        yield store


def test_its_strip_records_are_read(old):
    (found,) = history.find(old.database, Pass, Search(), 9)
    assert (found.coil, found.frames, found.peak_mm) == ("C1", 3, -35)
    rows = history.measurements(old.database, "F1", found.at_s, found.end_s + 1)
    assert [row.error_mm for row in rows] == [2, -35, 4]
    assert StripSettings(**history.get(old.database, Setup, found.setup_id).settings).mm_per_px == 2.5
    (alarm,) = history.find(old.database, Alarm, Search("C1"), 9)
    assert (alarm.acknowledged_by, len(Clip(old.folder, alarm.id).times_ms())) == ("operator", 2)


def test_its_slabs_reviews_and_models_are_read(old):
    journalled, reviewed = history.find(old.database, Slab, Search(), 9)
    assert (journalled.slab, reviews.slab_map(old, journalled.id).uninspected[0].length_mm) == ("S2", 50)
    assert SlabPictures(old.folder, reviewed.id).crop_path(1).exists()
    assert json.loads(export_labels(old)["labels.json"])["annotations"][0]["bbox"] == [30, 400, 20, 40]
    assert [change.who for change in history.find(old.database, Change, Search(), 9)] == ["quality"]
    (choice,) = old.models.history.uses
    assert (choice.threshold, old.models.path(choice.digest).exists()) == (0.4, True)
