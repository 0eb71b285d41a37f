"""The bank of good patches that `--all-good` compares frames with."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from millsight.core.progress import progress
from millsight.formats.models import Model
from millsight.slab.anomaly import METHOD, PATCH_PX, Bank, describe, smoothed
from millsight.slab.network import Plane
from millsight.slab.view import View
from millsight.training.export import export_graph
from millsight.training.slab_8_bits import products_in_8_bits
from millsight.training.slab_backbone import Backbone
from millsight.training.slab_survey import Surveyed

PATCHES_A_FRAME = 256
"""As many as one thread describes and looks up within 150 ms, on a processor without VNNI."""
WIDEST_PATCH_PX = 32
"""In working pixels. A frame that is still large after its reduction gets more patches."""
BANK_PATCHES = 6000
MOST_VIEWS = 300
"""Frames are drawn from all groups up to this number, and mirrored if they are fewer."""
RARITY_POWER = 6
"""A patch's chance of joining the bank grows with this power of its distance from it."""


class _Lookup(nn.Module):
    """Features (n, width) to the distance of each from the nearest in the bank."""

    def __init__(self, bank: Plane) -> None:
        super().__init__()
        self.middle = nn.Buffer(torch.from_numpy(bank.mean(0)))
        self.columns = nn.Buffer((torch.from_numpy(bank) - self.middle).T.contiguous())
        self.halves = nn.Buffer(self.columns.square().sum(0) / 2)

    def forward(self, features: Tensor) -> Tensor:
        features = features - self.middle
        nearest = (features @ self.columns - self.halves).amax(1)
        return (features.square().sum(1) - 2 * nearest).clamp(min=1e-4).sqrt()


def choose_zoom(pixels: float, reduction: int) -> float:
    """The backbone's pixels to one of a frame's. It never enlarges."""
    return min(PATCH_PX / min(math.sqrt(pixels / PATCHES_A_FRAME), WIDEST_PATCH_PX * reduction), 1.0)


def fill_bank(
    frames: Sequence[Surveyed], backbone: Backbone, reduction: int, seed: int
) -> tuple[Bank, dict[str, bytes]]:
    """The bank's settings and graphs. Its features come from the 8-bit graph that will inspect."""
    random = np.random.default_rng(seed)
    zoom = choose_zoom(float(np.median([each.pixels for each in frames])), reduction)
    windows = [random.random((1, 1, a * PATCH_PX, b * PATCH_PX), np.float32) for a, b in ((5, 7), (9, 4))]
    model = Model(
        METHOD, {}, {"backbone": products_in_8_bits(export_graph(backbone, windows, free_axes=(2, 3)))}
    )
    views = _views(frames, random)
    kept: list[Plane] = []
    strangers: list[float] = []
    met: set[str] = set()
    for each, mirrored in progress(views, "describing good frames"):
        picture = each.frame.load()[0]
        view = View(np.ascontiguousarray(picture[:, ::-1]) if mirrored else picture)
        grid = describe(view, zoom, lambda window: model.run("backbone", window)[0])
        features = grid.reshape(-1, grid.shape[2])
        distances = np.ones(len(features), np.float32)
        if kept:
            distances = _Lookup(np.concatenate(kept))(torch.from_numpy(features)).numpy()
            if each.frame.group not in met or len(met) == 1:
                strangers.append(float(smoothed(distances.reshape(grid.shape[:2])).max()))
        met.add(each.frame.group)
        chances = distances.astype(np.float64) ** RARITY_POWER
        count = min(BANK_PATCHES // len(views), len(features))
        kept.append(features[random.choice(len(features), count, replace=False, p=chances / chances.sum())])
    lookup = export_graph(
        _Lookup(np.concatenate(kept)), [features + 0.02, features[:3] - 0.02], free_axes=(0,)
    )
    bank = Bank(zoom=zoom, usual_distance=float(np.median(strangers[len(strangers) // 2 :])))
    return bank, model.graphs | {"bank": products_in_8_bits(lookup)}


def _views(frames: Sequence[Surveyed], random: Generator) -> list[tuple[Surveyed, bool]]:
    """Frames, and whether to mirror them. Groups come whole, so the first of each is new to the bank."""
    shuffled = [frames[number] for number in random.permutation(len(frames)).tolist()]
    views = [(each, mirrored) for mirrored in (False, True) for each in shuffled][:MOST_VIEWS]
    turn = {each.frame.group: random.random() for each in frames}
    return sorted(views, key=lambda view: turn[view[0].frame.group])
