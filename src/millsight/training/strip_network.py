"""The edge network: its layers and its loss."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from millsight.core.geometry import Picture
from millsight.strip.edge import ALONG, COLUMNS, FAINT, ON_LINE_ROWS, ROWS, SHARED_ERROR, VIEWS

CELL_ROWS = 4
"""The network picks a cell of this many rows, then the edge's place in it."""
CELLS = ROWS // CELL_ROWS
HIDDEN, SEEN = 0.02, 0.1
"""Clarity below which a column must not be marked, and above which it must. Between, either will do."""
MARKS_WEIGHT, LINE_WEIGHT = 0.6, 1.2
"""The gauge uses only the line. An error that all marks share moves it far more than a mark's own does."""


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

    def clearest(self, count: int) -> Picture:
        return self.pictures[np.argsort(-self.clarity.min(1), kind="stable")[:count]]


class EdgeNetwork(nn.Module):
    """Fine layers place the edge; coarse ones, which see the whole region, decide which edge it is.

    Its layers are (columns, rows), since convolutions are quickest along a long last axis. The first
    ones take each picture as one channel, with a column's three colours side by side.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, 16, 6, (6, 2), (0, 2))
        self.fine = nn.Conv2d(16, 24, (3, 4), (1, 2), 1)
        self.compare = nn.Conv2d(2, 8, 6, (6, 2), (0, 2))
        self.compared = nn.Conv2d(8, 24, (3, 4), (1, 2), 1, bias=False)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in [(24, 32), (32, 48), (48, 64)])
        self.whole = nn.Conv2d(64, 96, (2, 6))
        self.exposure = nn.Conv2d(2, 96, 1)
        self.spread = nn.Conv2d(96, 48 * 6, 1)
        self.views = nn.Conv2d(96, len(VIEWS), 1)
        self.coarse = nn.Conv2d(48, 32, 3, 1, 1)
        self.middle = nn.Conv2d(32, 24, 3, 1, 1)
        self.refine = nn.Conv2d(24, 16, (1, 3), 1, (0, 1))
        self.cells = nn.Conv2d(16, 3, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, a=3 if layer in (self.cells, self.views) else 0.5)
        nn.init.zeros_(self.compared.weight)  # So that weights learnt without the empty table still hold.

    def scores(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each cell's logit, row and log sigma, (n, MARKS, CELLS), and the logits of `VIEWS`."""
        both = pictures.flatten(3).mT.flatten(2).float()
        means = both.mean(2, keepdim=True)
        both = both - means
        contrast = both[:, :1].abs().mean(2, keepdim=True) + 6
        both = (both * (1 / contrast)).view(-1, 2, COLUMNS * 3, ROWS)
        compared = self.compared(self.compare(both).relu())
        fine = (self.fine(self.stem(both[:, :1]).relu()) + compared).relu()
        middle = self.down[0](fine).relu()
        coarse = self.down[1](middle).relu()
        exposure = self.exposure(torch.cat([means[:, :1], contrast], 1)[..., None] / 64 - 1)
        whole = (self.whole(self.down[2](coarse).relu()) + exposure).relu()
        coarse = coarse + functional.interpolate(
            self.spread(whole).reshape(-1, 48, 1, 6), scale_factor=(4, 2)
        )
        middle = middle + functional.interpolate(self.coarse(coarse.relu()).relu(), scale_factor=2)
        fine = fine + functional.interpolate(self.middle(middle).relu(), scale_factor=2)
        logits, offsets, log_sigmas = self.cells(self.refine(fine).relu()).float().unbind(1)
        centres = (torch.arange(CELLS, device=both.device) + 0.5) * CELL_ROWS - 0.5
        return logits, centres + 2 * offsets, log_sigmas.clamp(-3, 2), self.views(whole).float().flatten(1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """The marks and beliefs that `strip.edge.read_edge` takes."""
        logits, rows, log_sigmas, views = self.scores(pictures)
        cells = torch.arange(CELLS, device=logits.device)
        near = functional.embedding(logits.argmax(2), ((cells[:, None] - cells).abs() <= 1).float())
        weights = _with_none(logits).softmax(2)[..., :CELLS] * near + 1e-12
        belief = weights.sum(2)[:, None]
        means = (torch.stack([rows, log_sigmas.exp()], 1) * weights[:, None]).sum(3) / belief
        return torch.cat([means, belief], 1), views.softmax(1)

    def losses(self, pictures: Tensor, rows: Tensor, clarity: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """For each lesson: the loss in deciding whether and which edge there is, and in placing it."""
        logits, marked, log_sigmas, view_logits = self.scores(pictures)
        beliefs = _with_none(logits).log_softmax(2)
        rows, clarity = rows[..., None], clarity[..., None]
        distance = (torch.arange(CELLS, device=rows.device) - ((rows + 0.5) / CELL_ROWS - 0.5)).abs()
        right = torch.cat([(distance < 0.75) & (clarity > HIDDEN), clarity < SEEN], 2)
        choosing = -beliefs.masked_fill(~right, -1e4).logsumexp(2).mean(1)
        chances, misses = beliefs[..., :CELLS].exp().detach() * (clarity > HIDDEN), marked - rows
        weights = (chances + 0.05 * (clarity > HIDDEN)) * (distance < 1.25)
        of_marks = (weights * _surprise(misses, log_sigmas)).sum(2).mean(1)
        of_line = _line_loss(misses, log_sigmas.exp(), chances * (distance < 1.5))
        deciding = choosing + functional.cross_entropy(view_logits, views, reduction="none")
        return deciding, MARKS_WEIGHT * of_marks + LINE_WEIGHT * of_line

    @torch.no_grad()
    def usual_sigma(self, pictures: Picture) -> float:
        return float(self(torch.from_numpy(pictures))[0][:, 1].median())

    @torch.no_grad()
    def scale_sigmas(self, factor: float) -> None:
        assert self.cells.bias is not None
        self.cells.bias[2] += math.log(factor)


def _surprise(misses: Tensor, log_sigmas: Tensor, widest: float = math.inf) -> Tensor:
    """Laplace likelihood, for long tails. Weighting by sigma keeps hard cases from being given up on."""
    sigmas = log_sigmas.exp()
    return sigmas.detach().clamp(max=widest).sqrt() * (2**0.5 * misses.abs() / sigmas + log_sigmas)


def _line_loss(misses: Tensor, sigmas: Tensor, chances: Tensor) -> Tensor:
    """Of the line that `strip.edge.read_edge` would fit. Each argument has a value for each cell."""
    chances = chances + 1e-9
    belief = chances.sum(2)
    misses, sigmas = ((chances * each).sum(2) / belief for each in (misses, sigmas))
    belief = belief * (misses.abs() < ON_LINE_ROWS) + 1e-6
    along, weights, support = misses.new_tensor(ALONG), belief / sigmas**2, belief.sum(1)
    total, first, second = weights.sum(1), weights @ along, weights @ along**2
    determinant = total * second - first**2 + 1e-6 * total**2
    miss = (second * (weights * misses).sum(1) - first * ((weights * misses) @ along)) / determinant
    variance = second / determinant + SHARED_ERROR**2 * support / total
    return _surprise(miss, variance.log() / 2, widest=1) * (support > FAINT.support)


def _with_none(logits: Tensor) -> Tensor:
    """The cells' logits and, last, that of the edge being in none of them."""
    return functional.pad(logits, (0, 1))
