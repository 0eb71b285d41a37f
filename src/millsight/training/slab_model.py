"""From frames to a slab model: fit on most groups, and choose the threshold on the rest."""

import logging
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from millsight.core.errors import ConfigError, MillsightError
from millsight.core.progress import progress
from millsight.evaluate.slab import ScoredFrame, auroc, fault_scores, frame_scores
from millsight.formats.models import Model
from millsight.slab import anomaly, network
from millsight.slab.detectors import open_detector
from millsight.slab.familiarity import Familiar
from millsight.slab.inspector import SlabInspector
from millsight.slab.view import View
from millsight.training import slab_network
from millsight.training.export import export_graph
from millsight.training.slab_8_bits import convolutions_in_8_bits
from millsight.training.slab_backbone import Backbone, fetch_weights
from millsight.training.slab_bank import fill_bank
from millsight.training.slab_close_ups import shelve_close_ups
from millsight.training.slab_crops import Crops
from millsight.training.slab_layers import FaultNet, starting_layers
from millsight.training.slab_shelf import Sheet, shelve
from millsight.training.slab_survey import Surveyed, choose_reduction, hold_out
from millsight.training.slab_threshold import (
    balanced_threshold,
    default_rate,
    false_alarm_bound,
    threshold_above,
    useful_threshold,
)

MOST_CLEAN_FITTED = 2000
"""More would fill the disk, and hardly be looked at."""
MOST_CLOSE_STEPS = 750
"""What is left of ten minutes on a slow processor, after the first network."""
MOST_DRIFT = 0.5
"""In the logit of a picture's worst place, from rounding to 8 bits. It is usually a fifth of this."""

log = logging.getLogger("millsight")


@dataclass(frozen=True)
class Recipe:
    """The options of `slab train`. Those that are None are chosen from the frames."""

    seed: int = 0
    steps: int | None = None
    reduction: network.Reduction | None = None
    mm_per_px: float | None = None
    false_alarm_rate: float | None = None
    device: str = "cpu"
    backbone: Path | None = None


def train_network(frames: Sequence[Surveyed], recipe: Recipe) -> Model:
    """The default method, from frames of which some have labelled faults."""
    if not any(each.faults for each in frames):
        raise ConfigError("no frame has a fault whose place is labelled: give masks or boxes, or --all-good")
    fitted, held = hold_out(frames, recipe.seed)
    model, steps = _fitted_network(fitted, recipe)
    return calibrated(model, fitted, held, recipe, {"steps": steps})


def train_all_good(frames: Sequence[Surveyed], recipe: Recipe) -> Model:
    """A model of what is unusual, from good frames only."""
    fitted, held = hold_out(frames, recipe.seed)
    backbone = Backbone(recipe.backbone or fetch_weights())
    marks, steps = _fitted_network(fitted, recipe)
    reduction = marks.settings(network.Scoring, "scoring").reduction
    bank, graphs = fill_bank(fitted, backbone, reduction, recipe.seed)
    model = Model(anomaly.METHOD, marks.manifest | {"bank": bank.model_dump()}, marks.graphs | graphs)
    return calibrated(model, fitted, held, recipe, {"steps": steps})


def _fitted_network(frames: Sequence[Surveyed], recipe: Recipe) -> tuple[Model, int]:
    if recipe.device == "cuda" and not torch.cuda.is_available():
        raise ConfigError("--device cuda needs a GPU, and a build of PyTorch for it")
    kinds = tuple(sorted({kind for each in frames for kind in each.classes})) or (anomaly.KIND,)
    reduction = recipe.reduction or choose_reduction(frames, recipe.mm_per_px)
    clean = [each for each in frames if not each.faults]
    chosen = [each for each in frames if each.faults] + clean[:: len(clean) // MOST_CLEAN_FITTED + 1]
    torch.manual_seed(recipe.seed)
    scoring = network.Scoring(reduction=reduction, kinds=kinds, close=network.CLOSE_LOOK)
    with tempfile.TemporaryDirectory(prefix="millsight-") as shelf:
        sheets = []
        for number, each in enumerate(progress(chosen, "reducing frames")):
            picture, faults = each.frame.load()
            sheets.append(shelve(Path(shelf, str(number)), View(picture), faults, reduction, kinds))
        start, effort = slab_network.choose_start(sheets, recipe.device)
        layers = starting_layers(len(kinds), start["faults"])
        effort = replace(effort, steps=recipe.steps or effort.steps)
        slab_network.fit(layers, sheets, effort, recipe.seed, recipe.device)
        graphs = {"faults": graph_of(layers, sheets)}
        if reduction > 1 and chosen[0].faults:
            close_ups = [
                close_up
                for each, sheet in zip(progress(chosen, "cutting close-ups"), sheets, strict=True)
                for close_up in shelve_close_ups(layers, sheet, *each.frame.load(), scoring)
            ]
            close = starting_layers(len(kinds), start["close"])
            shorter = replace(effort, steps=min(-(-effort.steps // 2), MOST_CLOSE_STEPS))
            slab_network.fit(close, close_ups, shorter, recipe.seed, recipe.device)
            graphs["close"] = graph_of(close, close_ups)
    return network_model(graphs, scoring), effort.steps


def network_model(graphs: dict[str, bytes], scoring: network.Scoring) -> Model:
    """A model that has no threshold yet."""
    return Model(network.METHOD, {"threshold": 1.0, "scoring": scoring.model_dump(mode="json")}, graphs)


def graph_of(layers: FaultNet, sheets: Sequence[Sheet]) -> bytes:
    """The network in 8 bits, checked against what it was."""
    squares = Crops(sheets, np.random.default_rng(0), invention=1.0).batch(200)[0]
    samples = [*squares.reshape(50, 1, 1, -1, squares.shape[-1]), network.network_input(sheets[0].read()[0])]
    exact = export_graph(layers, [samples[0], samples[-1]], ("fault", "kind"), free_axes=(2, 3))
    both = Model(network.METHOD, {}, {"exact": exact, "rounded": convolutions_in_8_bits(exact, samples)})
    drift = [both.run("exact", each)[0].max() - both.run("rounded", each)[0].max() for each in samples]
    if not np.abs(drift).mean() <= MOST_DRIFT:
        raise MillsightError("the exported model does not score as the trained one did")
    return both.graphs["rounded"]


def calibrated(
    model: Model,
    fitted: Sequence[Surveyed],
    held: Sequence[Surveyed],
    recipe: Recipe,
    summary: dict[str, Any],
) -> Model:
    """The model with the threshold that the held-out frames support, as the exported graphs score them."""
    inspector = SlabInspector(open_detector(model))
    scored = [_scored(inspector, each) for each in progress(held, "choosing the threshold")]
    faulty, clean = frame_scores(scored)
    best, _, false = fault_scores(scored)
    good = [each.frame for each in held if not each.faults]
    if good:
        threshold = threshold_above(clean, best, recipe.false_alarm_rate or default_rate(len(clean)))
        if recipe.false_alarm_rate is None and (useful := useful_threshold(clean, faulty)) < threshold:
            log.warning(
                "some clean frames score like faulty ones: the threshold is %.3f, because %.3f could pass "
                "most faults. Check the labels of the worst clean frames, and add more frames",
                *(useful, threshold),
            )
            threshold = useful
    else:
        threshold = balanced_threshold(best, false)
        log.warning("no clean frame was held out, so nothing bounds the false alarms: add clean frames")
    summary = summary | {
        "seed": recipe.seed,
        **({"fitted": _counts(fitted)} if fitted else {}),
        "held_out": _counts(held)
        | {"faults_found": int((best >= threshold).sum()), "auroc": auroc(faulty, clean)},
        "false_alarms": false_alarm_bound(clean, [frame.group for frame in good], threshold),
        "worst_clean_frames": [good[number].name for number in np.argsort(-clean)[:3] if clean[number]],
    }
    model = replace(model, manifest=model.manifest | {"threshold": threshold, "training": summary})
    return made_wary(model, [*fitted, *held], recipe.mm_per_px)


def made_wary(model: Model, frames: Sequence[Surveyed], mm_per_px: float | None) -> Model:
    """A model of any method that declines frames unlike these."""
    if not (looks := [(each.group, each.look) for each in frames if each.look]):
        raise ConfigError("every frame shows only a sliver of steel")
    familiar = Familiar.of(looks, mm_per_px)
    return replace(model, manifest=model.manifest | {"familiar": familiar.model_dump(mode="json")})


def _scored(inspector: SlabInspector, each: Surveyed) -> ScoredFrame:
    """Without the masks and the outline, which would pile up."""
    picture, faults = each.frame.load()
    truth = tuple(replace(fault, mask=None) for fault in faults)
    return ScoredFrame(truth, replace(inspector.inspect(picture), boundary=None))


def _counts(frames: Sequence[Surveyed]) -> dict[str, Any]:
    return {
        "frames": len(frames),
        "groups": len({each.group for each in frames}),
        "faults": dict(sorted(Counter(kind for each in frames for kind, _ in each.faults).items())) or 0,
    }
