import numpy as np
import pytest

from millsight.core.errors import InputError
from millsight.core.geometry import Box, Side
from millsight.evaluate.strip import score_results
from millsight.evaluate.strip_labels import true_edge
from millsight.evaluate.strip_stills import Sighting, pixel_counts, still_figures
from millsight.strip.method import Region
from millsight.strip.settings import StripSettings

RESULTS = """frame,status,error_mm,uncertainty_mm
0,ok,1,1
1,ok,3,1
2,ok,17,1
3,obscured,,
4,ok,5,1
"""
TRUTH = """frame,phase,error_mm
0,rolling,2
1,rolling,0
2,whiteout,5
3,rolling,1
4,no_strip,
"""


def score(folder, results, truth):
    (folder / "results.csv").write_text(results)
    (folder / "truth.csv").write_text(truth)
    return score_results(folder / "results.csv", folder / "truth.csv")[0]


def test_results_are_scored_as_worked_by_hand(tmp_path):
    assert score(tmp_path, RESULTS, TRUTH) == pytest.approx(
        {
            **{"frames": 5, "compared": 3, "gross": 1, "misgated": 1},
            **{"mae_mm": 16 / 3, "std_mm": 206**0.5 / 3, "median_mm": 3, "p99_mm": 12, "max_mm": 12},
            **{"coverage": 2 / 3, "within_2_sigma": 1 / 3},
        }
    )


def test_truth_may_cover_a_few_frames_and_lack_phases(tmp_path):
    figures = score(tmp_path, RESULTS, "Frame;Error_mm\n3;1\n1;2,5\n")
    assert (figures["mae_mm"], figures["coverage"]) == (0.5, 0.5)


@pytest.mark.parametrize(("more", "said"), [("5,rolling,0\n", "lacks 1 of"), ("4,rolling,0\n", "of its own")])
def test_truth_that_does_not_match_the_results_is_refused(tmp_path, more, said):
    with pytest.raises(InputError, match=said):
        score(tmp_path, RESULTS, TRUTH + more)


def test_equations_4_to_7_and_the_position_figures_are_as_worked_by_hand():
    truth = np.array([1] * 8 + [0] * 12, bool)
    predicted = np.array([1] * 6 + [0] * 2 + [1] * 3 + [0] * 9, bool)
    pixels = pixel_counts(predicted, truth)
    positions = (11, 10), (7, 10), (None, 10), (4, None)
    settings = StripSettings(mm_per_px=2, strip_side="top", edge_roi=Box(0, 0, 40, 20))
    figures = still_figures("strip", [Sighting(*pair, 0.01, pixels) for pair in positions], settings)
    expected = {"recall": 6 / 8, "iou": 6 / 11, "f1": 12 / 17, "specificity": 9 / 12, "frames_per_s": 100}
    expected |= {"mae_px": 2, "mae_mm": 4, "std_mm": 2, "missed": 1, "found_without_label": 1}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_the_true_edge_is_the_labels_line_despite_a_notch():
    rows, columns = np.mgrid[:200, :90]
    mask = columns < 40 + 0.05 * (rows - 99.5)
    mask[20:26, 30:] = False
    edge = true_edge(mask, Region(Box(10, 0, 70, 200), Side.LEFT))
    assert edge.position_px == pytest.approx(40, abs=0.1)
    assert edge.slope == pytest.approx(0.05, abs=0.002)
    assert true_edge(mask, Region(Box(10, 0, 70, 200), Side.RIGHT)) is None
