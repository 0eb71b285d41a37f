from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from millsight.core.geometry import Box
from millsight.evaluate.slab import TrueFault
from millsight.simulate.slab import single_frame
from millsight.slab.view import View
from millsight.training import slab_network, slab_start_recipe
from millsight.training.slab_layers import DEMO_START, SURFACES_START, starting_layers, without_kinds
from millsight.training.slab_marks import add_mark
from millsight.training.slab_network import Effort, choose_start, fit, review
from millsight.training.slab_shelf import shelve
from millsight.training.slab_surfaces import surface


def ground(path, seed, cracked):
    """A ground face, drawn in another way than the made-up surfaces, perhaps with a crack along its grain."""
    random = np.random.default_rng(seed)
    picture = 120 + random.normal(0, 5, 200) + random.normal(0, 4, (200, 200))
    crack = np.zeros((200, 200), np.uint8)
    path_x = 100 + random.normal(0, 0.5, 80).cumsum()
    crack[np.arange(60, 140), path_x.astype(int)] = cracked
    picture = cv2.GaussianBlur(picture * (1 - 0.5 * crack), (0, 0), 0.6).astype(np.uint8)
    faults = [TrueFault(Box(*cv2.boundingRect(crack)), "crack")] * cracked
    return shelve(path / f"{seed}-{cracked}", View(picture), faults, 1, ["crack"])


@pytest.mark.parametrize("seed", range(40))
def test_a_mark_lies_on_the_steel_and_leaves_the_background_alone(seed):
    random = np.random.default_rng(seed)
    picture = surface(random, 96) / np.float32(100)
    steel = np.indices(picture.shape)[1] >= 20
    marked, mask = add_mark(random, picture, steel)
    assert marked.dtype == np.float32
    assert np.isfinite(marked).all()
    assert np.array_equal(marked[~steel], picture[~steel])
    assert mask.any()
    # A seam's mask takes in both sides of it.
    assert (marked != picture)[mask & steel].sum() >= 0.3 * (mask & steel).sum()


def test_the_start_for_any_surface_sees_a_crack_along_the_grain_untaught(tmp_path):
    layers = starting_layers(1, SURFACES_START["faults"])
    cracks = [review(layers, ground(tmp_path, seed, True)).faults[0][0] for seed in range(8)]
    clean = [review(layers, ground(tmp_path, seed, False)).good[0][0] for seed in range(8)]
    assert min(cracks) > max(clean) + 1


def test_another_surface_starts_from_the_made_up_ones(tmp_path):
    sheets = [ground(tmp_path, seed, cracked) for seed in range(5) for cracked in (True, False)]
    assert choose_start(sheets, "cpu")[0] == choose_start(sheets[1::2], "cpu")[0] == SURFACES_START


def test_frames_like_the_demos_start_from_it_and_gently(tmp_path, monkeypatch):
    monkeypatch.setattr(slab_network, "BATCH", 4)
    frames = [single_frame(900 + seed, "edge") for seed in range(4)]
    sheets = [shelve(tmp_path / str(n), View(f), truth, 4, ["edge"]) for n, (f, truth) in enumerate(frames)]
    start, effort = choose_start(sheets, "cpu")
    assert (start, effort.steps) == (DEMO_START, slab_network.FEWEST_STEPS)

    layers, before = (starting_layers(1, start["faults"]) for _ in range(2))
    fit(layers, sheets, replace(effort, steps=2), 0, "cpu")
    assert not torch.equal(layers.fault.weight, before.fault.weight)
    assert all(map(torch.equal, layers.buffers(), before.buffers(), strict=True))


def test_the_recipe_writes_weights_like_the_shipped_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(slab_network, "BATCH", 4)
    monkeypatch.setattr(slab_start_recipe, "SURFACES", 3)
    monkeypatch.setattr(slab_start_recipe, "EFFORT", Effort(steps=2))
    slab_start_recipe.write_start(tmp_path / "start")
    made, shipped = load_file(tmp_path / "start"), without_kinds(starting_layers(1, SURFACES_START["faults"]))
    assert {name: part.shape for name, part in made.items()} == {n: p.shape for n, p in shipped.items()}
    assert all(torch.isfinite(part).all() for part in made.values())
