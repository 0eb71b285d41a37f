"""The recipe of the shipped strip model: `python -m millsight.training.strip_recipe OUT [DEVICE]`.

It sees simulated scenes only. Workers render them in rounds while the network trains on all that
have come so far.
"""

import multiprocessing
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from millsight.formats.models import Model, write_model
from millsight.training.strip_lessons import LESSONS_PER_SCENE, simulated_lessons
from millsight.training.strip_model import edge_model
from millsight.training.strip_network import EdgeNetwork, fit

SEED = 0
ROUNDS = 400
SCENES_PER_ROUND = 100
STEPS_PER_ROUND = 60
BATCH = 512
RATE = 3e-3


def _batches(rounds: int, device: str) -> Iterator[list[Tensor]]:
    scenes = [range(n * SCENES_PER_ROUND, (n + 1) * SCENES_PER_ROUND) for n in range(rounds)]
    size = SCENES_PER_ROUND * LESSONS_PER_SCENE
    kept: list[Tensor] = []
    with multiprocessing.get_context("spawn").Pool(max(multiprocessing.cpu_count() - 1, 1)) as pool:
        for done, lessons in enumerate(pool.imap(simulated_lessons, scenes), 1):
            fresh = lessons.tensors(device)
            kept = kept or [part.new_empty((rounds * size, *part.shape[1:])) for part in fresh]
            for whole, part in zip(kept, fresh, strict=True):
                whole[(done - 1) * size : done * size] = part
            for _ in range(STEPS_PER_ROUND):
                chosen = torch.randint(done * size, (BATCH,), device=device)
                yield [whole[chosen] for whole in kept]


def train_shipped(rounds: int = ROUNDS, device: str = "cpu") -> Model:
    torch.manual_seed(SEED)
    network = EdgeNetwork().to(device)
    fit(network, _batches(rounds, device), rounds * STEPS_PER_ROUND, RATE)
    summary = {"data": "simulated", "scenes": rounds * SCENES_PER_ROUND, "steps": rounds * STEPS_PER_ROUND}
    return edge_model(network, simulated_lessons(range(1)).pictures, summary | {"seed": SEED})


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), train_shipped(ROUNDS, *sys.argv[2:]))
