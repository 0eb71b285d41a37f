from functools import partial

import cv2
import numpy as np
import pytest

from millsight.batch.slab_scoring import score_frames
from millsight.core.errors import ConfigError
from millsight.core.geometry import Box
from millsight.evaluate.slab import LabelledFrame, TrueFault, figures
from millsight.formats.models import read_model, write_model
from millsight.training.slab_gabor import operating_points, train
from tests.slab.drawn import photograph


def drawn(seed, faulty):
    """A left edge with a scratch that leaves it, and perhaps a rough dark wedge."""
    rng = np.random.default_rng(seed)
    picture = photograph(np.tile(np.arange(400) >= 80, (400, 1)), seed)
    depth, drop = rng.integers(40, 70, 2).tolist()
    cv2.line(picture, (82, 40), (82 + drop, 40 + depth), 170, 3)
    if not faulty:
        return picture, ()
    wedge = np.array([[80, 250], [80 + depth, 250 + drop], [80, 270 + drop]])
    inside = cv2.fillPoly(np.zeros_like(picture), [wedge], 1) > 0
    picture[inside] = rng.normal(80, 16, inside.sum())
    return picture, (TrueFault(Box(*cv2.boundingRect(wedge)), "edge"),)


def frames(seeds, group=str):
    return [LabelledFrame(str(seed), group(seed), partial(drawn, seed, seed % 2)) for seed in seeds]


@pytest.fixture(scope="module")
def model():
    return train(frames(range(24)))


def test_a_saved_model_tells_faults_from_scratches_on_new_frames(model, tmp_path):
    write_model(tmp_path / "model.zip", model)
    result = figures(
        score_frames(frames(range(100, 120)), read_model(tmp_path / "model.zip")), model.manifest["threshold"]
    )
    assert result["auroc"] == 1
    assert result["recall"]["hits"] >= 9 and result["false_alarms"] == 0


def test_only_the_detectors_that_met_a_fault_run(model):
    assert model.manifest["gabor"]["kinds"] == ["edge"]


def test_the_same_seed_gives_the_same_file(model):
    assert train(frames(range(24))).digest == model.digest


def test_operating_points_of_worked_scores():
    points = operating_points(
        np.array([0, 0.2, 0.6, 0.7, 0.9]), np.array([0, 0, 0.1, 0.3, 0.3, 0.4, 0.4, 0.8])
    )
    assert points == pytest.approx({"high-detection": 0.15, "balanced": 0.5, "low-false-alarm": 0.85})


@pytest.mark.parametrize("given", [frames(range(0, 8, 2)), frames(range(8), group=lambda seed: "one coil")])
def test_faults_in_fewer_than_two_groups_are_refused(given):
    with pytest.raises(ConfigError, match="two groups"):
        train(given)
