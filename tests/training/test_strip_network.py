import numpy as np
import pytest
import torch

from millsight.core.geometry import Box, Side
from millsight.formats.models import shipped_model
from millsight.strip.edge import ALONG, MARKS, ROWS, read_edge
from millsight.strip.method import NO_HINTS, Region
from millsight.training import strip_edge, strip_network
from millsight.training.strip_lessons import simulated_lessons, stacked
from millsight.training.strip_model import edge_network


@pytest.mark.parametrize("seed", range(5))
def test_the_loss_judges_the_line_that_the_gauge_fits(seed):
    rng = np.random.default_rng(seed)
    misses, sigmas = rng.normal(0.4 + ALONG, 0.1), rng.uniform(0.5, 1.5, MARKS)
    beliefs = rng.uniform(0.5, 1, MARKS) * np.linspace(0.3, 1, MARKS)
    misses[0] = 20
    marks, in_view = np.array([100 + misses, sigmas, beliefs]), np.array([1, 0, 0, 0])
    edge = read_edge(marks, in_view, Region(Box(0, 0, 600, ROWS), Side.BOTTOM), NO_HINTS)
    expected = strip_network._surprise(*torch.tensor([edge.position_px - 100, np.log(edge.sigma_px)]))
    cells = (torch.tensor(each)[None, :, None] for each in (misses, sigmas, beliefs))
    assert strip_network._line_loss(*cells).item() == pytest.approx(expected.item(), rel=1e-3)


def test_a_model_that_learns_from_its_own_labels_grows_no_surer(monkeypatch):
    monkeypatch.setattr(strip_edge, "fit", lambda network, *_: network.scale_sigmas(0.5))
    monkeypatch.setattr(strip_edge, "edge_model", lambda network, *_: network)
    base, lessons = shipped_model("strip"), simulated_lessons([7])
    clear = stacked(lessons).clearest(len(lessons))
    free, held = (
        strip_edge.fine_tune(base, lessons, 4, 0, {}, own_labels).usual_sigma(clear)
        for own_labels in (False, True)
    )
    assert (2 * free, held) == pytest.approx([edge_network(base).usual_sigma(clear)] * 2, rel=0.01)
