"""The recipe of the starting weights for any surface: `python -m millsight.training.slab_start_recipe FILE`.

The network sees made-up faults on made-up surfaces, and nothing else.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from millsight.core.progress import progress
from millsight.slab.view import View
from millsight.training.slab_layers import FaultNet, without_kinds
from millsight.training.slab_network import Effort, fit
from millsight.training.slab_shelf import shelve
from millsight.training.slab_surfaces import surface

SURFACES, SIDE_PX = 8000, 224
EFFORT = Effort(steps=18_000)


def write_start(path: Path) -> None:
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    layers = FaultNet(kinds=1)
    with tempfile.TemporaryDirectory(prefix="millsight-") as shelf:
        sheets = [
            shelve(Path(shelf, str(number)), View(surface(random, SIDE_PX)), (), 1, ())
            for number in progress(range(SURFACES), "making up surfaces")
        ]
        fit(layers, sheets, EFFORT, seed=0, device="cpu")
    save_file(without_kinds(layers), path)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("millsight").setLevel(logging.INFO)
    write_start(Path(sys.argv[1]))
