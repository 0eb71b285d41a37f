import json
import pickle
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.core.errors import InputError
from millsight.formats import models
from millsight.formats.models import Model, read_model, write_model

MODEL = Model("edge", {"threshold": 0.25}, {"edge": bytes(range(256)) * 4})


def test_a_model_comes_back_the_same_and_is_always_the_same_bytes(tmp_path):
    for name in "ab":
        write_model(tmp_path / name, MODEL)
    assert read_model(tmp_path / "a") == MODEL
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"archive/data.pkl": pickle.dumps(1)}, "not a Millsight model"),
        ({"manifest.json": "[1]"}, "not a Millsight model"),
        ({"manifest.json": "[" * 100_000}, "damaged"),
        (
            {"manifest.json": json.dumps({"format": "millsight-model", "format_version": 3})},
            "newer Millsight",
        ),
        (
            {
                "manifest.json": json.dumps(
                    {"format": "millsight-model", "format_version": 1, "graphs": ["a"]}
                )
            },
            "damaged",
        ),
        ({"zeros": bytes(2_000_000)}, "unpacks to more than the limit"),
    ],
)
def test_a_foreign_newer_or_swollen_file_is_named_as_such(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(models, "MAX_MODEL_MB", 1)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    with pytest.raises(InputError, match=cause):
        read_model(tmp_path / "a.zip")


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_never_another_model(tmp_path_factory, place, change, cut):
    path = tmp_path_factory.getbasetemp() / "damaged.zip"
    write_model(path, MODEL)
    contents = bytearray(path.read_bytes())
    contents[int(place * len(contents))] ^= change
    path.write_bytes(contents[: int(place * len(contents))] if cut else contents)
    try:
        assert read_model(path) == MODEL
    except InputError as error:
        assert "Millsight model" in str(error)


def test_a_graph_that_is_no_network_gets_one_line():
    with pytest.raises(InputError, match="edge network cannot be loaded"):
        MODEL.session("edge")
