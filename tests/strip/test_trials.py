"""The shipped model on clips from another renderer. The benchmark gives the exact figures."""

import json

import pytest


@pytest.mark.parametrize("name", ["steam", "glare", "dull-top", "photo"])
def test_the_gauge_carries_over_to_a_camera_that_it_never_saw(millsight, data, tmp_path, name):
    clip, results = data / "trials" / name, tmp_path / "results.csv"
    inputs = clip / "video.mp4", "--config", clip / "camera.toml", "--signals", clip / "signals.csv"
    assert millsight("strip", "measure", *inputs, "--out", results).status == 0
    figures = json.loads(millsight("strip", "evaluate", results, "--truth", clip / "truth.csv", "--json").out)
    assert (figures["gross"], figures["misgated"]) == (0, 0)
    assert figures["coverage"] >= 0.95
    assert figures["mae_mm"] < 1.5
