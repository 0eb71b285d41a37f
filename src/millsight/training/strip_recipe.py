"""The recipe of the shipped strip model: `python -m millsight.training.strip_recipe OUT`.

It sees simulated scenes only.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from millsight.core.progress import progress
from millsight.formats.models import Model, write_model
from millsight.training.strip_fitting import fit
from millsight.training.strip_lessons import simulated_lessons, stacked
from millsight.training.strip_model import edge_model
from millsight.training.strip_network import EdgeNetwork

SEED = 0
BATCH = 64
ROUNDS = ((range(8000), 24_000, 3e-3), (range(8000, 28_000), 30_000, 2e-3))
"""The mills, the steps and the rate of each. The second holds 6 GB of lessons."""


def train_shipped(rounds: Sequence[tuple[range, int, float]] = ROUNDS) -> Model:
    torch.manual_seed(SEED)
    network = EdgeNetwork()
    for scenes, steps, rate in rounds:
        lessons = stacked(simulated_lessons(progress(scenes, "Simulating mills")))
        fit(network, lessons, steps, BATCH, rate)
    sizes = {"scenes": rounds[-1][0].stop, "steps": sum(steps for _, steps, _ in rounds)}
    return edge_model(network, lessons, {"data": "simulated", **sizes, "seed": SEED})


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), train_shipped())
