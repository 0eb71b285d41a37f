"""The recipe of the shipped slab model: `python -m millsight.training.slab_recipe FOLDER`.

It sees simulated slabs only. It writes `slab.zip`, and the same network as the starting point of
every other training.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from millsight.core.geometry import Box, Picture
from millsight.core.progress import progress
from millsight.evaluate.slab import TrueFault
from millsight.formats.models import Model, write_model
from millsight.simulate.slab import Slab
from millsight.simulate.slab_files import simulated_frames
from millsight.simulate.slab_surface import FRAME, MM_PER_PX
from millsight.slab.network import Scoring
from millsight.slab.results import ScarfingKind
from millsight.slab.settings import Face
from millsight.slab.view import View
from millsight.training.slab_layers import START, FaultNet, save_weights
from millsight.training.slab_model import Recipe, calibrated, network_model
from millsight.training.slab_network import Effort, fit
from millsight.training.slab_shelf import shelve
from millsight.training.slab_survey import survey

SCORING = Scoring(reduction=4, kinds=tuple(sorted(kind.value for kind in ScarfingKind)))
EFFORT = Effort(steps=8000, invention=0.0)
SLABS = 500
WHOLE_FRAMES = {"start": 120, "middle": 30, "edge": 30, None: 320}
HELD_OUT = {"start": 30, "middle": 60, "edge": 110, None: 1000}
SIDE_PX = 512


def close_ups(seed: int) -> Iterator[tuple[Picture, tuple[TrueFault, ...]]]:
    """The telling parts of a very bad slab: its edges, and squares around its middle faults."""
    slab = Slab(seed, {"edge": 7, "middle": 4}, length_mm=1400, faces=[Face.TOP])
    left, right = (camera.name for camera in slab.line.cameras)
    random = np.random.default_rng(seed)
    for row in range(200, slab.outline.length_px - FRAME.height, FRAME.height):
        for camera, edge, share in zip((left, right), slab.outline.edges.values(), (0.25, 0.75), strict=True):
            yield slab.render_window(
                camera, Box(int(edge(row) - share * SIDE_PX), row, SIDE_PX, FRAME.height)
            )
    for fault in slab.faults:
        if fault.kind is ScarfingKind.MIDDLE:
            x, y = (fault.box.centre - random.uniform(0.25, 0.75, 2) * SIDE_PX).astype(int).tolist()
            yield slab.render_window(left, Box(x, y, SIDE_PX, SIDE_PX))


def train_network(slabs: int = SLABS, effort: Effort = EFFORT) -> FaultNet:
    whole = (frame.load() for frame in simulated_frames(10_000, WHOLE_FRAMES)[:: SLABS // slabs])
    pictures = chain(whole, chain.from_iterable(map(close_ups, progress(range(slabs), "rendering slabs"))))
    torch.manual_seed(0)
    layers = FaultNet(len(SCORING.kinds))
    with tempfile.TemporaryDirectory(prefix="millsight-") as shelf:
        sheets = [
            shelve(Path(shelf, str(number)), View(picture), faults, SCORING.reduction, SCORING.kinds)
            for number, (picture, faults) in enumerate(pictures)
        ]
        fit(layers, sheets, effort, seed=0, device="cpu")
    return layers


def demo_model(layers: FaultNet, every: int = 1) -> Model:
    held, _ = survey(simulated_frames(20_000, HELD_OUT)[::every])
    model = network_model(layers, SCORING, View(held[0].frame.load()[0]).reduced(SCORING.reduction))
    return calibrated(
        model, [], held, Recipe(mm_per_px=MM_PER_PX), {"data": "simulated", "steps": EFFORT.steps}
    )


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("millsight").setLevel(logging.INFO)
    trained = train_network()
    save_weights(trained, Path(sys.argv[1], START.name))
    write_model(Path(sys.argv[1], "slab.zip"), demo_model(trained))
