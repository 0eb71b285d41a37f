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
from millsight.formats.models import write_model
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
from millsight.training.slab_shelf import Sheet, shelve
from millsight.training.slab_survey import survey

SCORING = Scoring(reduction=4, kinds=tuple(sorted(kind.value for kind in ScarfingKind)))
EFFORT = Effort(steps=10_000, invention=0.0)
SLABS = 1100
WHOLE_FRAMES = {"start": 200, "middle": 20, "edge": 20, None: 200}
HELD_OUT = {"start": 20, "middle": 30, "edge": 100, None: 600}
SIDE_PX = 512
EDGE_PX = 384


def close_ups(seed: int) -> Iterator[tuple[Picture, tuple[TrueFault, ...]]]:
    """The telling parts of a very bad slab: its edges, and squares around its middle faults."""
    slab = Slab(seed, {"edge": 12, "middle": 3}, length_mm=1400, faces=[Face.TOP], edge_marks=5)
    left, right = (camera.name for camera in slab.line.cameras)
    random = np.random.default_rng(seed)
    for row in range(200, slab.outline.length_px - FRAME.height, FRAME.height):
        for camera, edge, share in zip((left, right), slab.outline.edges.values(), (0.3, 0.7), strict=True):
            yield slab.render_window(
                camera, Box(int(edge(row) - share * EDGE_PX), row, EDGE_PX, FRAME.height)
            )
    for fault in slab.faults:
        if fault.kind is ScarfingKind.MIDDLE:
            x, y = (fault.box.centre - random.uniform(0.25, 0.75, 2) * SIDE_PX).astype(int).tolist()
            yield slab.render_window(left, Box(x, y, SIDE_PX, SIDE_PX))


def trained_layers(shelf: Path) -> tuple[FaultNet, list[Sheet]]:
    whole = (frame.load() for frame in simulated_frames(10_000, WHOLE_FRAMES))
    pictures = chain(whole, chain.from_iterable(map(close_ups, progress(range(SLABS), "rendering slabs"))))
    torch.manual_seed(0)
    layers = FaultNet(len(SCORING.kinds))
    sheets = [
        shelve(shelf / str(number), View(picture), faults, SCORING.reduction, SCORING.kinds)
        for number, (picture, faults) in enumerate(pictures)
    ]
    fit(layers, sheets, EFFORT, seed=0, device="cpu")
    return layers, sheets


def write_models(folder: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="millsight-") as shelf:
        layers, sheets = trained_layers(Path(shelf))
        save_weights(layers, folder / START.name)
        model = network_model(layers, SCORING, sheets)
    held, _ = survey(simulated_frames(20_000, HELD_OUT))
    summary = {"data": "simulated", "steps": EFFORT.steps}
    write_model(folder / "slab.zip", calibrated(model, [], held, Recipe(mm_per_px=MM_PER_PX), summary))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("millsight").setLevel(logging.INFO)
    write_models(Path(sys.argv[1]))
