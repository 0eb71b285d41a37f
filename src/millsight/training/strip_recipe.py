"""The recipe of the shipped strip model: `python -m millsight.training.strip_recipe OUT`.

It sees simulated scenes only.
"""

import sys
from pathlib import Path

import torch

from millsight.core.progress import progress
from millsight.formats.models import Model, write_model
from millsight.training.strip_fitting import fit
from millsight.training.strip_lessons import simulated_lessons, stacked
from millsight.training.strip_model import edge_model
from millsight.training.strip_network import EdgeNetwork

SEED = 0
SCENES = 8000
STEPS = 24_000
BATCH = 64
RATE = 3e-3


def train_shipped(scenes: int = SCENES, steps: int = STEPS) -> Model:
    lessons = stacked(simulated_lessons(progress(range(scenes), "Simulating mills")))
    torch.manual_seed(SEED)
    network = EdgeNetwork()
    fit(network, lessons, steps, BATCH, RATE, half=True)
    summary = {"data": "simulated", "scenes": scenes, "steps": steps, "seed": SEED}
    return edge_model(network, lessons, summary)


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), train_shipped())
