"""From frames to a slab model: fit on most groups, and choose the threshold on the rest."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from millsight.core.errors import ConfigError
from millsight.core.progress import progress
from millsight.evaluate.slab import LabelledFrame, ScoredFrame, auroc, fault_scores, frame_scores
from millsight.formats.models import Model
from millsight.slab import network
from millsight.slab.detectors import open_detector
from millsight.slab.familiarity import Familiar
from millsight.slab.inspector import SlabInspector
from millsight.slab.view import View
from millsight.training import slab_network
from millsight.training.export import export_graph
from millsight.training.slab_layers import FaultNet
from millsight.training.slab_shelf import Sheet, shelve
from millsight.training.slab_survey import Surveyed, choose_reduction, hold_out, survey
from millsight.training.slab_threshold import (
    FALSE_ALARM_RATE,
    balanced_threshold,
    false_alarm_bound,
    threshold_above,
)


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    steps: int = slab_network.STEPS
    device: str = "cpu"
    mm_per_px: float | None = None
    false_alarm_rate: float = FALSE_ALARM_RATE


def train(frames: Sequence[LabelledFrame], recipe: Recipe) -> tuple[Model, list[str]]:
    """The model, and a line for each frame that could not be read."""
    usable, unreadable = survey(frames)
    fitted, held = hold_out(usable, recipe.seed)
    if not held:
        raise ConfigError("too few groups")
    kinds = tuple(sorted({kind for each in fitted for kind, _ in each.faults}))
    scoring = network.Scoring(reduction=choose_reduction(fitted, recipe.mm_per_px), kinds=kinds)
    with tempfile.TemporaryDirectory(prefix="millsight-") as shelf:
        sheets = []
        for number, each in enumerate(progress(fitted, "reducing frames")):
            picture, faults = each.frame.load()
            sheets.append(shelve(Path(shelf, str(number)), View(picture), faults, scoring.reduction, kinds))
        graph = _fault_graph(sheets, len(kinds), recipe)
    model = Model(
        network.METHOD, {"threshold": 1.0, "scoring": scoring.model_dump(mode="json")}, {"faults": graph}
    )
    threshold, checked = _calibrate(model, held, recipe.false_alarm_rate)
    familiar = Familiar.of([each.look for each in usable], recipe.mm_per_px)
    summary = {"seed": recipe.seed, "fitted": _counts(fitted), "held_out": _counts(held) | checked}
    manifest = {"threshold": threshold, "familiar": familiar.model_dump(mode="json"), "training": summary}
    return replace(model, manifest=model.manifest | manifest), unreadable


def _fault_graph(sheets: Sequence[Sheet], kinds: int, recipe: Recipe) -> bytes:
    torch.manual_seed(recipe.seed)
    layers = FaultNet(kinds)
    slab_network.fit(layers, sheets, recipe.steps, recipe.seed, recipe.device)
    picture = sheets[0].read()[0]
    samples = [network.network_input(np.tile(picture[:96, :128], (3, 4))), network.network_input(picture)]
    return export_graph(layers, samples, ("fault", "kind"), free_axes=(2, 3))


def _calibrate(model: Model, held: Sequence[Surveyed], rate: float) -> tuple[float, dict[str, Any]]:
    inspector = SlabInspector(open_detector(model))
    scored = []
    for each in progress(held, "choosing the threshold"):
        picture, faults = each.frame.load()
        scored.append(ScoredFrame(tuple(replace(f, mask=None) for f in faults), inspector.inspect(picture)))
    faulty, clean = frame_scores(scored)
    best, _, false = fault_scores(scored)
    threshold = threshold_above(clean, best, rate) if len(clean) else balanced_threshold(best, false)
    groups = [each.frame.group for each in held if not each.faults]
    return threshold, {
        "faults_found": int((best >= threshold).sum()),
        "auroc": auroc(faulty, clean),
        "false_alarms": false_alarm_bound(clean, groups, threshold),
    }


def _counts(frames: Sequence[Surveyed]) -> dict[str, Any]:
    return {
        "frames": len(frames),
        "groups": len({each.frame.group for each in frames}),
        "faults": dict(sorted(Counter(kind for each in frames for kind, _ in each.faults).items())),
    }
