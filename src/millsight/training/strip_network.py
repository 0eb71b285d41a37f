"""The edge network: its layers and its loss."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from millsight.core.geometry import Picture
from millsight.strip.edge import ROWS, VIEWS

CELL_ROWS = 4
"""The network picks a cell of this many rows, then the edge's place in it."""
CELLS = ROWS // CELL_ROWS
HIDDEN, SEEN = 0.02, 0.1
"""Clarity below which a column must not be marked, and above which it must. Between, either will do."""


@dataclass(frozen=True)
class Lessons:
    """Binned regions and what is true of them."""

    pictures: Picture
    """(n, 2, ROWS, COLUMNS, 3): each region, and the same without a strip."""
    rows: NDArray[np.float32]
    """(n, MARKS): the edge's row in each column."""
    clarity: NDArray[np.float32]
    """(n, MARKS): how much of the edge's light reaches the camera; 0 where there is no edge."""
    views: NDArray[np.int64]
    """(n,): an index into `VIEWS`."""


class EdgeNetwork(nn.Module):
    """Fine layers place the edge; coarse ones, which see the whole region, decide which edge it is."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, (6, 2), 2, (2, 0))
        self.fine = nn.Conv2d(16, 24, (4, 3), (2, 1), 1)
        self.compare = nn.Conv2d(6, 8, (6, 2), 2, (2, 0))
        self.compared = nn.Conv2d(8, 24, (4, 3), (2, 1), 1, bias=False)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in [(24, 32), (32, 48), (48, 64)])
        self.whole = nn.Conv2d(64, 96, (6, 2))
        self.exposure = nn.Conv2d(2, 96, 1)
        self.spread = nn.Conv2d(96, 48 * 6, 1)
        self.views = nn.Conv2d(96, len(VIEWS), 1)
        self.coarse = nn.Conv2d(48, 32, 3, 1, 1)
        self.middle = nn.Conv2d(32, 24, 3, 1, 1)
        self.refine = nn.Conv2d(24, 16, (3, 1), 1, (1, 0))
        self.cells = nn.Conv2d(16, 3, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, a=3 if layer in (self.cells, self.views) else 0.5)
        nn.init.zeros_(self.compared.weight)  # So that weights learnt without the empty table still hold.

    def scores(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each cell's logit, row and log sigma, (n, CELLS, MARKS), and the logits of `VIEWS`."""
        x, table = (picture.permute(0, 3, 1, 2).float() for picture in pictures.unbind(1))
        mean = _mean(x)
        x = x - mean
        contrast = _mean(x.abs()) + 6
        x, table = x / contrast, (table - _mean(table)) / contrast
        compared = self.compared(self.compare(torch.cat([x, table], 1)).relu())
        fine = (self.fine(self.stem(x).relu()) + compared).relu()
        middle = self.down[0](fine).relu()
        coarse = self.down[1](middle).relu()
        exposure = self.exposure(torch.cat([mean, contrast], 1) / 64 - 1)
        whole = (self.whole(self.down[2](coarse).relu()) + exposure).relu()
        coarse = coarse + functional.interpolate(
            self.spread(whole).reshape(-1, 48, 6, 1), scale_factor=(2, 4)
        )
        middle = middle + functional.interpolate(self.coarse(coarse.relu()).relu(), scale_factor=2)
        fine = fine + functional.interpolate(self.middle(middle).relu(), scale_factor=2)
        logits, offsets, log_sigmas = self.cells(self.refine(fine).relu()).float().unbind(1)
        centres = (torch.arange(CELLS, device=x.device)[:, None] + 0.5) * CELL_ROWS - 0.5
        return logits, centres + 2 * offsets, log_sigmas.clamp(-3, 2), self.views(whole).float().flatten(1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The marks and beliefs that `strip.edge.read_edge` takes."""
        logits, rows, log_sigmas, views = self.scores(pictures)
        distance = torch.arange(CELLS, device=logits.device)[:, None] - logits.argmax(1, keepdim=True)
        weights = _log_beliefs(logits)[:, :CELLS].exp() * (distance.abs() <= 1) + 1e-12
        belief = weights.sum(1)
        row, sigma = ((weights * value).sum(1) / belief for value in (rows, log_sigmas.exp()))
        return torch.stack([row, sigma, belief], 1), views.softmax(1)

    def losses(self, pictures: Tensor, rows: Tensor, clarity: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """For each lesson: the loss in deciding whether and which edge there is, and in placing it."""
        logits, marked, log_sigmas, view_logits = self.scores(pictures)
        beliefs = _log_beliefs(logits)
        cell = (rows[:, None] + 0.5) / CELL_ROWS - 0.5
        distance = (torch.arange(CELLS, device=rows.device)[:, None] - cell).abs()
        right = torch.cat([(distance < 0.75) & (clarity > HIDDEN)[:, None], (clarity < SEEN)[:, None]], 1)
        choosing = -beliefs.masked_fill(~right, -1e4).logsumexp(1).mean(1)
        # Laplace likelihood, for long tails. Weighting by sigma keeps hard columns from being given up on.
        weights = (beliefs[:, :CELLS].exp() + 0.05) * (distance < 1.25) * (clarity > HIDDEN)[:, None]
        weights = (weights * (log_sigmas / 2).exp()).detach()
        misses = 2**0.5 * (marked - rows[:, None]).abs() / log_sigmas.exp() + log_sigmas
        placing = (weights * misses).sum(1).mean(1)
        return choosing + functional.cross_entropy(view_logits, views, reduction="none"), placing


def _mean(pictures: Tensor) -> Tensor:
    return pictures.mean((1, 2, 3), keepdim=True)


def _log_beliefs(logits: Tensor) -> Tensor:
    """Log probabilities of the cells and, last, of the edge being in none of them."""
    return functional.pad(logits, (0, 0, 0, 1)).log_softmax(1)
