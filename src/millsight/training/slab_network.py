"""Fitting the fault network to the frames on a shelf."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from millsight.core.geometry import Box
from millsight.core.progress import progress
from millsight.slab.network import CELL_PX, WEAKEST_LOGIT, cropped, network_input
from millsight.training.optimiser import Optimiser, quick_arithmetic
from millsight.training.slab_crops import Crops, Spot
from millsight.training.slab_layers import DEMO_START, SURFACES_START, FaultNet, starting_layers
from millsight.training.slab_shelf import ANY_KIND, GOOD, OUTSIDE, Sheet, covering

FEWEST_STEPS = 500
BATCH = 32
RATE = 4e-3
WARM_UP_STEPS = 100
SLIGHT_NOVELTY = 0.3
"""The novelty, from 0 to 1, below which frames are much like those that the demo model learnt from."""

REVIEW_STEPS = 300
"""How often training stops to look through whole frames for its mistakes."""
REVIEWED_PX = 40_000_000
MISTAKES_KEPT = 150
MISTAKEN_SHARE = 0.12
"""Of the places reviewed, where that is more."""
HARDEST_CELLS = 4


@dataclass(frozen=True)
class Effort:
    steps: int
    rate: float = RATE
    invention: float = 1.0
    keeps_statistics: bool = False
    """Those of the normalising layers. A few frames estimate them worse than the start's many did."""


SURFACES_EFFORT = Effort(steps=2000, rate=2e-3)
"""From the start for any surface, which needs less teaching than weights that know nothing."""


@dataclass(frozen=True)
class Review:
    """The network's best logit in each fault of a frame, and its worst on the good steel."""

    faults: list[tuple[float, Box]]
    good: list[tuple[float, Box]]


def loss(logits: Tensor, kind_logits: Tensor, labels: Tensor) -> Tensor:
    """Each square counts alike, however small its fault. A frame is judged by its worst cell, so the
    worst good cells and the best faulty one count again."""
    labels = labels[:, None].float()
    faulty = functional.max_pool2d(((labels > GOOD) & (labels <= ANY_KIND)).float(), CELL_PX)
    good = functional.max_pool2d((labels == GOOD).float(), CELL_PX)
    good = good * (1 - functional.max_pool2d(((labels > GOOD) & (labels < OUTSIDE)).float(), CELL_PX))
    clear = good * (1 - functional.max_pool2d(faulty, 5, 1, 2))
    missed, false = functional.softplus(-logits), functional.softplus(logits)
    cells = faulty.sum((1, 2, 3))
    shown = (cells / 3).clamp(max=1)
    outline = ((missed * faulty).sum((1, 2, 3)) + (false * (good - clear)).sum((1, 2, 3))) / (cells + 4)
    best = functional.softplus(-(logits - 100 * (1 - faulty)).amax((1, 2, 3)))
    worst = (false * clear).flatten(1).topk(HARDEST_CELLS).values.mean(1)
    detection = outline + 0.5 * shown * best + worst + (false * clear).mean((1, 2, 3))

    kinds = functional.max_pool2d(labels * (labels < ANY_KIND), 2 * CELL_PX)[:, 0].long() - 1
    naming = functional.cross_entropy(kind_logits, kinds, ignore_index=-1, reduction="none")
    return (detection + 0.3 * naming.sum((1, 2)) / ((kinds >= 0).sum((1, 2)) + 1)).mean()


def fit(network: FaultNet, sheets: Sequence[Sheet], effort: Effort, seed: int, device: str) -> None:
    random = np.random.default_rng(seed)
    crops = Crops(sheets, random, effort.invention)
    network.to(device, memory_format=torch.channels_last)
    optimiser = Optimiser(network)
    unseen = cycle(random.permutation(len(sheets)).tolist())
    for step in progress(range(effort.steps), "training"):
        if step % REVIEW_STEPS == WARM_UP_STEPS:
            crops.mistakes = _worst({sheet: review(network, sheet) for sheet in _some(sheets, unseen)})
        pictures, labels = (torch.from_numpy(part).to(device) for part in crops.batch(BATCH))
        with quick_arithmetic(device):
            logits, kind_logits = network.train(not effort.keeps_statistics)(pictures)
        network.zero_grad()
        loss(logits.float(), kind_logits.float(), labels).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        # A short warm-up, then down to nothing.
        optimiser.step(effort.rate * min((step + 1) / WARM_UP_STEPS, 1 - step / effort.steps))
    network.eval()


def review(network: FaultNet, sheet: Sheet) -> Review:
    picture, device = sheet.read()[0], network.fault.weight.device.type
    with torch.no_grad(), quick_arithmetic(device):
        logits = network.eval()(torch.from_numpy(network_input(picture)).to(device))[0].float().cpu().numpy()
    logits = cropped(logits, picture)
    cells = [covering(box, CELL_PX) for _, box in sheet.faults]
    faults = [
        (float(near.crop(logits).max()), box) for near, (_, box) in zip(cells, sheet.faults, strict=True)
    ]
    for near in cells:
        near.grown(3).crop(logits)[:] = -np.inf
    good = []
    for _ in range(2):
        row, column = (int(place) for place in np.unravel_index(logits.argmax(), logits.shape))
        good.append((float(logits[row, column]), Box(column * CELL_PX, row * CELL_PX, CELL_PX, CELL_PX)))
        Box(column, row, 1, 1).grown(8).crop(logits)[:] = -np.inf
    return Review(faults, good)


def use_threads(count: int | None) -> None:
    if count:
        torch.set_num_threads(count)


def choose_start(sheets: Sequence[Sheet], device: str) -> tuple[dict[str, str], Effort]:
    """The starting weights that miss fewer of the faults, and how long and how freely to teach them.

    If the demo model finds most of the faults already, it would only forget if taught hard from a few.
    """
    if any(sheet.faults for sheet in sheets):
        demo, surfaces = (
            _share_missed(starting_layers(1, start["faults"]), sheets, device)
            for start in (DEMO_START, SURFACES_START)
        )
        if demo < min(surfaces, 0.5):
            novelty = 2 * demo
            steps = max(round(SURFACES_EFFORT.steps * novelty), FEWEST_STEPS)
            rate, slight = RATE * max(novelty**2, 0.01), novelty < SLIGHT_NOVELTY
            return DEMO_START, Effort(steps, rate, invention=novelty**2, keeps_statistics=slight)
    return SURFACES_START, SURFACES_EFFORT


def _share_missed(network: FaultNet, sheets: Sequence[Sheet], device: str) -> float:
    """The share of faults that score below the worst good place of one frame in ten."""
    faulty_first = sorted(range(len(sheets)), key=lambda number: not sheets[number].faults)
    reviews = [review(network.to(device), sheet) for sheet in _some(sheets, iter(faulty_first))]
    alarming = np.quantile([max(each.good[0][0], WEAKEST_LOGIT) for each in reviews], 0.9)
    return float(np.mean([logit <= alarming for each in reviews for logit, _ in each.faults]))


def _some(sheets: Sequence[Sheet], numbers: Iterator[int]) -> Iterator[Sheet]:
    pixels = 0
    for number in islice(numbers, len(sheets)):
        yield sheets[number]
        if (pixels := pixels + int(np.prod(sheets[number].shape))) > REVIEWED_PX:
            return


def _worst(reviews: dict[Sheet, Review]) -> list[Spot]:
    errors = [
        (sign * logit, (sheet, box))
        for sheet, each in reviews.items()
        for sign, places in ((1, each.faults), (-1, each.good))
        for logit, box in places
    ]
    errors.sort(key=lambda error: error[0])
    return [spot for _, spot in errors[: max(MISTAKES_KEPT, int(MISTAKEN_SHARE * len(errors)))]]
