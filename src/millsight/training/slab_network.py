"""Fitting the fault network to the frames on a shelf."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from millsight.core.geometry import Box
from millsight.core.progress import progress
from millsight.slab.network import CELL_PX, cropped, network_input
from millsight.training.slab_crops import Crops, Spot
from millsight.training.slab_layers import FaultNet
from millsight.training.slab_shelf import ANY_KIND, GOOD, Sheet

STEPS = 8000
BATCH = 24
RATE = 4e-3
WEIGHT_DECAY = 0.05

REVIEWS = 8
"""How often training stops to look through whole frames for its mistakes."""
REVIEWED_PX = 40_000_000
MISTAKES_KEPT = 150
HARDEST_CELLS = 4


def loss(logits: Tensor, kind_logits: Tensor, labels: Tensor) -> Tensor:
    """Each square counts alike, however small its fault. A frame is judged by its worst cell, so the
    worst good cells and the best faulty one count again."""
    labels = labels[:, None].float()
    faulty = functional.max_pool2d(((labels > GOOD) & (labels <= ANY_KIND)).float(), CELL_PX)
    good = functional.max_pool2d((labels == GOOD).float(), CELL_PX) * (1 - faulty)
    good = good * (1 - functional.max_pool2d(((labels > GOOD) & (labels < 255)).float(), CELL_PX))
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


def fit(network: FaultNet, sheets: Sequence[Sheet], steps: int, seed: int, device: str) -> None:
    random = np.random.default_rng(seed)
    crops = Crops(sheets, random)
    network.to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=WEIGHT_DECAY, fused=True)
    for step in progress(range(steps), "training"):
        if step and step % max(steps // REVIEWS, 200) == 0:
            crops.mistakes = crops.mistakes[: MISTAKES_KEPT // 2] + review(network, sheets, random, device)
            random.shuffle(crops.mistakes)  # type: ignore[arg-type]
        optimiser.param_groups[0]["lr"] = RATE * pace(step / steps)
        pictures, labels = (torch.from_numpy(part).to(device) for part in crops.batch(BATCH))
        optimiser.zero_grad()
        loss(*network.train()(pictures), labels).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
    network.eval()


def pace(done: float) -> float:
    """The share of the full learning rate: a short warm-up, then down to nothing."""
    return min(done / 0.04 + 0.02, 1 - done)


def review(network: FaultNet, sheets: Sequence[Sheet], random: Generator, device: str) -> list[Spot]:
    """The good places that score highest, in as many frames as `REVIEWED_PX` allows."""
    mistakes: list[tuple[float, Spot]] = []
    pixels = 0
    for number in random.permutation(len(sheets)):
        mistakes += _mistakes(network, sheets[number], device)
        if (pixels := pixels + int(np.prod(sheets[number].shape))) > REVIEWED_PX:
            break
    return [spot for _, spot in sorted(mistakes, key=lambda mistake: -mistake[0])[:MISTAKES_KEPT]]


def _mistakes(network: FaultNet, sheet: Sheet, device: str) -> Iterator[tuple[float, Spot]]:
    picture, _ = sheet.read()
    with torch.no_grad():
        logits = network.eval()(torch.from_numpy(network_input(picture)).to(device))[0].cpu().numpy()
    logits = cropped(logits, picture)
    for _, box in sheet.faults:
        near = box.grown(3 * CELL_PX)
        Box(*(side // CELL_PX for side in (near.x, near.y, near.width, near.height))).crop(logits)[
            :
        ] = -np.inf
    for _ in range(2):
        row, column = (int(place) for place in np.unravel_index(logits.argmax(), logits.shape))
        yield float(logits[row, column]), (sheet, Box(column * CELL_PX, row * CELL_PX, CELL_PX, CELL_PX))
        Box(column, row, 1, 1).grown(8).crop(logits)[:] = -np.inf
