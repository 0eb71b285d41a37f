"""`model_format_1.zip` is the first release's edge model, which takes no empty table. Never rebuild it."""

from pathlib import Path

import pytest
import torch

from millsight.formats.models import read_model
from millsight.simulate.strip_scene import Moment
from millsight.strip.edge import binned, find_edge
from millsight.strip.gauge import StripGauge
from millsight.strip.method import edge_regions
from millsight.training.strip_lessons import simulated_lessons, stacked
from millsight.training.strip_model import _from_rows_first, edge_model, edge_network
from millsight.training.strip_network import EdgeNetwork
from tests.strip.mill import EMPTY, Camera, picture, scene

MODEL = read_model(Path(__file__).with_name("model_format_1.zip"))


def test_it_measures():
    camera = Camera()
    camera.gauge = StripGauge(scene().settings, MODEL)
    camera.play(6, EMPTY, present=False)
    assert camera.centre().play(3, offset_mm=5)[-1].error_mm == pytest.approx(5, abs=1.5)


def test_training_goes_on_from_all_that_it_knows():
    carried_on = edge_model(edge_network(MODEL), stacked(simulated_lessons([0])), {})
    region = edge_regions(scene().settings)[0]
    shown, table = (binned(picture(scene(), Moment(0, present=there)), region) for there in (True, False))
    before, after = (find_edge(model, shown, region, table=table) for model in (MODEL, carried_on))
    assert after.position_px == pytest.approx(before.position_px, abs=1e-3)


def test_a_stored_table_layer_with_rows_first_computes_the_same():
    torch.manual_seed(0)
    stored, pictures = torch.nn.Conv2d(6, 8, (6, 2), 2, (2, 0)), torch.rand(1, 2, 192, 32, 3)
    layer = EdgeNetwork().compare
    layer.load_state_dict({"weight": _from_rows_first("compare.weight", stored.weight), "bias": stored.bias})
    before = stored(pictures.permute(0, 1, 4, 2, 3).flatten(1, 2))
    torch.testing.assert_close(layer(pictures.flatten(3).mT), before.mT)
