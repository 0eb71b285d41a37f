"""The recipe of the shipped slab model: `python -m millsight.training.slab_recipe FOLDER`.

It sees simulated slabs only. It writes `slab.zip`, and the same two networks as starting points for
lines that look like the simulated one.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from millsight.core.geometry import Box, Picture
from millsight.core.progress import progress
from millsight.evaluate.slab import TrueFault
from millsight.formats.models import Model, write_model
from millsight.simulate.slab import Slab
from millsight.simulate.slab_files import simulated_frames
from millsight.simulate.slab_surface import FRAME, MM_PER_PX
from millsight.slab.network import CLOSE_LOOK, Scoring
from millsight.slab.results import ScarfingKind
from millsight.slab.settings import Face
from millsight.slab.view import View
from millsight.training.slab_close_ups import shelve_close_ups
from millsight.training.slab_layers import DEMO_START, FaultNet, without_kinds
from millsight.training.slab_model import Recipe, calibrated, graph_of, made_wary, network_model
from millsight.training.slab_network import Effort, fit
from millsight.training.slab_shelf import Sheet, shelve
from millsight.training.slab_survey import survey

SCORING = Scoring(reduction=4, kinds=tuple(sorted(kind.value for kind in ScarfingKind)), close=CLOSE_LOOK)
EFFORT = Effort(steps=10_000, invention=0.0)
SLABS = 1100
WHOLE_FRAMES = {"start": 200, "middle": 20, "edge": 20, None: 200}
CLOSE_ROUNDS = (
    (2000, 900, {"start": 60, None: 400}, Effort(steps=7000, invention=0.0)),
    (100_000, 1000, {"start": 200, None: 12_000}, Effort(steps=9000, rate=2e-3, invention=0.0)),
)
"""The first seed, slabs, whole frames and effort of each. It takes many frames to meet the rare marks."""
HELD_OUT = {"start": 20, "middle": 30, "edge": 100, None: 12_000}
"""Enough that several clean frames, and not one, decide the threshold."""
FAMILIAR_FRAMES = 3150
"""Those give the look that the model accepts. More would take in oddities that pass for real steel."""
SIDE_PX = 512
EDGE_PX = 384

Labelled = tuple[Picture, tuple[TrueFault, ...]]


def telling_parts(seed: int) -> Iterator[Labelled]:
    """Of a very bad slab: its edges, and squares around its middle faults."""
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


def pictures(first_seed: int, slabs: int, whole: Mapping[str | None, int]) -> Iterator[Labelled]:
    yield from (frame.load() for frame in simulated_frames(10_000 + first_seed, whole))
    for seed in progress(range(first_seed, first_seed + slabs), "rendering slabs"):
        yield from telling_parts(seed)


def first_network(shelf: Path) -> tuple[FaultNet, list[Sheet]]:
    torch.manual_seed(0)
    layers = FaultNet(len(SCORING.kinds))
    sheets = [
        shelve(shelf / str(number), View(picture), faults, SCORING.reduction, SCORING.kinds)
        for number, (picture, faults) in enumerate(pictures(0, SLABS, WHOLE_FRAMES))
    ]
    fit(layers, sheets, EFFORT, seed=0, device="cpu")
    return layers, sheets


def close_network(first: FaultNet, shelf: Path) -> tuple[FaultNet, list[Sheet]]:
    """Goes on from the first network, on slabs that are new to it, so that its mistakes are true ones."""
    layers = first
    for seed, slabs, whole, effort in CLOSE_ROUNDS:
        close_ups: list[Sheet] = []
        for number, (picture, faults) in enumerate(pictures(seed, slabs, whole)):
            sheet = shelve(
                shelf / f"{seed}-{number}", View(picture), faults, SCORING.reduction, SCORING.kinds
            )
            close_ups += shelve_close_ups(first, sheet, picture, faults, SCORING)
            sheet.path.unlink()
        torch.manual_seed(0)
        weights, layers = without_kinds(layers), FaultNet(len(SCORING.kinds))
        layers.load_state_dict(layers.state_dict() | weights)
        fit(layers, close_ups, effort, seed=0, device="cpu")
    return layers, close_ups


def write_models(folder: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="millsight-") as shelf:
        trained = {"faults": first_network(Path(shelf))}
        trained["close"] = close_network(trained["faults"][0], Path(shelf))
        graphs = {name: graph_of(*trained[name]) for name in trained}
    for name, (layers, _) in trained.items():
        save_file(without_kinds(layers), folder / DEMO_START[name])
    write_model(folder / "slab.zip", demo_model(graphs))


def demo_model(graphs: dict[str, bytes]) -> Model:
    held, _ = survey(simulated_frames(20_000, HELD_OUT))
    summary = {"data": "simulated", "steps": EFFORT.steps}
    model = calibrated(network_model(graphs, SCORING), [], held, Recipe(mm_per_px=MM_PER_PX), summary)
    return made_wary(model, held[:FAMILIAR_FRAMES], MM_PER_PX)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("millsight").setLevel(logging.INFO)
    write_models(Path(sys.argv[1]))
