import json
from functools import partial

import pytest
from PIL import Image

from millsight.batch import steer

STAND = """
[steering.stand]
force_mn = 20
mill_modulus_mn_mm = 5
plastic_modulus_mn_mm = 10
screw_span_m = 3
width_m = 1.2
exit_thickness_mm = 4
"""


def test_through_the_real_gauge_the_peak_is_under_half_the_operators(millsight, tmp_path, monkeypatch):
    monkeypatch.setattr(steer, "STEAM_AFTER_STEP_S", (0.2,))  # The benchmark searches every moment.
    monkeypatch.setattr(steer, "WRONG_BY", [{"speed_m_s": 1.3}])
    monkeypatch.setattr(steer, "Mill", partial(steer.Mill, step_at_s=0.3, duration_s=5.3))
    run = millsight("strip", "steer", "--simulate", "--json", "--out", tmp_path / "plot.png")
    figures = json.loads(run.out)
    assert (run.status, figures["open_loop_peak_mm"]) == (0, 100)
    assert figures["operator_guide_s"] > 2 * figures["open_loop_guide_s"]
    assert 5 < figures["controlled_peak_mm"] <= figures["operator_peak_mm"] / 2
    assert figures["controlled_peak_mm"] < figures["wrong_stand_peak_mm"] < 100
    assert 0.1 < figures["longest_blind_s"] < figures["open_loop_guide_s"]
    assert Image.open(tmp_path / "plot.png").size == (1100, 660)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "add --simulate"),
        (["--simulate", "--out", "plot.csv"], "must end in .png"),
        (["--simulate", "--tilt-error", "nan"], "--tilt-error"),
    ],
)
def test_wrong_usage_gets_one_line(millsight, arguments, message):
    run = millsight("strip", "steer", *arguments)
    assert run.status == 2 and message in run.err


@pytest.mark.parametrize(
    ("text", "message"), [(STAND, "needs speed_m_s"), ("[steering]\nspeed_m_s = 15" + STAND, "too_fast")]
)
def test_a_stand_that_cannot_be_simulated_or_steered_is_refused(millsight, tmp_path, text, message):
    (tmp_path / "steering.toml").write_text(text)
    run = millsight("strip", "steer", "--simulate", "--config", tmp_path / "steering.toml")
    assert run.status == 2 and message in run.err
