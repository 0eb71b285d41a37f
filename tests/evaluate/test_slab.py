import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from millsight.core.geometry import Box
from millsight.evaluate.slab import ScoredFrame, TrueFault, auroc, figures, finds, rate, roc_points
from millsight.slab.results import Candidate, FrameResult, FrameVerdict

FAULT, ELSEWHERE = Box(100, 100, 10, 20), Box(300, 100, 10, 20)


def frame(faulty, *candidates, judged=True, unlocated=False):
    verdict = FrameVerdict.CLEAN if judged else FrameVerdict.NOT_INSPECTED
    found = tuple(Candidate(box, "edge", score) for box, score in candidates)
    result = FrameResult(verdict, max((c.score for c in found), default=0), candidates=found)
    return ScoredFrame((TrueFault(FAULT, "edge"),) * faulty, result, unlocated)


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        (Box(109, 119, 1, 1), True),
        (Box(110, 100, 5, 5), False),
        (Box(95, 90, 20, 40), True),
        (Box(95, 90, 20, 41), False),
    ],
)
def test_a_box_finds_a_fault_if_it_overlaps_and_has_at_most_four_times_its_area(box, expected):
    assert finds(box, FAULT) is expected


@pytest.mark.parametrize(("hits", "total"), [(21, 22), (8, 597), (0, 5), (5, 5)])
def test_intervals_are_exact(hits, total):
    ours = rate(hits, total)
    assert (ours.low, ours.high) == pytest.approx(tuple(binomtest(hits, total).proportion_ci()))


def test_auroc_agrees_with_scikit_learn_on_tied_scores():
    rng = np.random.default_rng(0)
    faulty, clean = rng.integers(2, 9, 30) / 10, rng.integers(0, 6, 50) / 10
    assert auroc(faulty, clean) == pytest.approx(roc_auc_score([1] * 30 + [0] * 50, [*faulty, *clean]))


def test_figures_of_a_worked_set():
    result = figures(
        [
            frame(1, (FAULT, 0.9)),
            frame(1, (FAULT, 0.3), (ELSEWHERE, 0.8)),
            frame(1, (FAULT, 0.9), judged=False),
            frame(0, (ELSEWHERE, 0.7), unlocated=True),
            frame(0, (ELSEWHERE, 0.5)),
            frame(0),
            frame(0, judged=False),
        ],
        threshold=0.5,
    )
    assert {
        name: (v["hits"], v["total"]) for name, v in result.items() if isinstance(v, dict) and "hits" in v
    } == {
        "true_detection_rate": (3, 4),
        "false_detection_rate": (1, 2),
        "candidate_recall": (2, 3),
        "recall": (1, 3),
        "precision": (1, 3),
    }
    assert (result["not_inspected"], result["false_alarms"], result["false_alarms_per_frame"]) == (2, 2, 0.5)


def test_without_clean_frames_there_is_no_false_detection_rate_or_curve():
    frames = [frame(1, (FAULT, 0.9))]
    result = figures(frames, 0.5)
    assert (result["auroc"], result["false_detection_rate"]["value"], roc_points(frames)) == (None, None, [])
