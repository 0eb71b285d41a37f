import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from millsight.formats.config import read_settings
from millsight.store.evidence import SlabPictures
from millsight.strip.settings import CameraFile
from tests.plant.mill import short_slab, write_plant
from tests.plant.rig import PATIENCE_S
from tests.store.samples import LINE, fault, slab_result
from tests.web.sites import served
from tests.web.test_access import DRAFT, NO_CAMERA, USERS, VIEWER

DOCS = Path(__file__).parents[2] / "docs/api.md"
ODD = st.sampled_from(["", "0", "-1", "1e400", "nan", "9" * 30, "top", "%", "\0", "é", "a" * 300])
VALUES = st.recursive(
    ODD | st.none() | st.integers(-9, 10**20) | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["x", "a"]), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    plant_file = write_plant(tmp_path_factory.mktemp("site"), NO_CAMERA, short_slab())
    with served(plant_file, cameras=False) as site:
        store = site.store
        store.save_slab(
            slab_result("S", [fault()]), store.add_setup("d", LINE), 1e10, SlabPictures(store.folder, "s")
        )
        assert store.flush(PATIENCE_S)
        site.paths = site.http.get("/api/openapi.json").json()["paths"]
        yield site


def test_the_manual_lists_exactly_the_routes(tmp_path):
    with served(write_plant(tmp_path, NO_CAMERA, more=USERS), cameras=False) as site:
        paths = site.http.get("/api/openapi.json", auth=VIEWER).json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"^\| `([A-Z]+ /[^`]*)` \|", DOCS.read_text(), re.MULTILINE)) == routes


@settings(max_examples=12)
@given(st.data())
def test_odd_queries_get_an_answer_or_one_line(site, data):
    for path, methods in site.paths.items():
        if fields := methods.get("get", {}).get("parameters"):
            query = {field["name"]: data.draw(ODD) for field in fields if data.draw(st.booleans())}
            url = path.replace("{camera}", "F1").replace("{key}", "s")
            answer = site.http.get(re.sub(r"{\w+}", "9" * data.draw(st.integers(1, 30)), url), params=query)
            assert answer.status_code in (200, 404, 422), (url, query)
            assert answer.is_success or "\n" not in answer.json()["detail"]


@given(
    st.sampled_from(["mm_per_px", "edge_roi", "strip_side", "perspective", "limits", "signals", "x"]), VALUES
)
def test_odd_settings_are_refused_or_saved_as_a_file_that_loads(site, key, value):
    answer = site.http.put("/api/setup/F1", json={"strip": DRAFT["strip"] | {key: value}})
    assert answer.status_code in (200, 422)
    station = site.plant.strips["F1"]
    assert read_settings(station.config, CameraFile).strip == station.settings


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("PUT", "/api/models/in-use", {"digest": "../x"}, "no such model"),
        ("POST", "/api/models/roll-back", None, "no earlier model"),
        ("POST", "/api/strips/F1/setpoint", None, "sees no edge"),
        ("PUT", "/api/slabs/s/faults/1/decision", {"decision": "maybe"}, "'confirmed' or 'rejected'"),
        ("GET", "/api/strips/F1/trend?since_s=0&until_s=1e6", None, "at most 7200 seconds"),
    ],
)
def test_a_refusal_names_its_cause(site, method, path, body, words):
    answer = site.http.request(method, path, json=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (422, True)


def test_a_refused_threshold_leaves_the_model_in_use(site):
    before = site.http.get("/api/models").json()
    answer = site.http.put("/api/models/in-use", json=before["in_use"] | {"threshold": 7})
    assert answer.status_code == 422
    assert site.http.get("/api/models").json() == before


def test_without_its_database_the_pulpit_works_and_history_says_why_not(tmp_path, postgres):
    plant_file = write_plant(tmp_path, NO_CAMERA, more=f'[store]\nurl = "{postgres.url}"')
    postgres.stop()
    with served(plant_file, cameras=False) as site:
        assert site.http.get("/api/state").is_success
        answer = site.http.get("/api/passes")
        assert (answer.status_code, "unchecked" in answer.text) == (503, False)
        postgres.start()
        assert site.http.get("/api/passes", params={"text": "\0"}).json() == []
