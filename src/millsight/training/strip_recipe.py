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
ROUNDS = (
    (range(8000), 24_000, 64, 3e-3),
    (range(8000, 28_000), 30_000, 64, 2e-3),
    (range(28_000, 104_000), 45_000, 512, 2e-3),
)
"""The mills, the steps, the batch and the rate of each. The last holds 22 GB of lessons."""
NARROWING = 0.65
"""Of the sigmas: lessons are harder than a camera's usual frames. Chosen on the mills of seeds 200 to 259."""


def train_shipped(rounds: Sequence[tuple[range, int, int, float]] = ROUNDS) -> Model:
    torch.manual_seed(SEED)
    network = EdgeNetwork().to(torch.accelerator.current_accelerator(check_available=True))
    for scenes, steps, batch, rate in rounds:
        lessons = stacked(simulated_lessons(progress(scenes, "Simulating mills")))
        fit(network, lessons, steps, batch, rate)
    network.scale_sigmas(NARROWING)
    sizes = {"scenes": rounds[-1][0].stop, "steps": sum(steps for _, steps, _, _ in rounds)}
    return edge_model(network, lessons, {"data": "simulated", **sizes, "seed": SEED})


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), train_shipped())
