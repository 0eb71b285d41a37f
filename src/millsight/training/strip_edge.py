"""Fine-tuning the edge network for one camera."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from millsight.core.progress import progress
from millsight.evaluate.strip_labels import Still, true_edge
from millsight.formats.models import Model, shipped_model
from millsight.strip.method import edge_regions
from millsight.strip.settings import StripSettings
from millsight.training.strip_fitting import fit
from millsight.training.strip_lessons import Lesson, camera_lesson, simulated_lessons, stacked
from millsight.training.strip_model import edge_model, edge_network

STEPS = 1200
RATE = 5e-4
BATCH = 32
CAMERA_SHARE = 0.7
"""The rest are simulated mills, so that the network keeps what one camera's frames cannot show."""
CAMERA_LESSONS_PER_STEP = 4
STEPS_PER_SCENE = 5
SURENESS_SAMPLE = 400
"""Of so many of a camera's lessons, the clearer half show how sure the network is of it."""


def train(
    stills: Sequence[Still],
    settings: StripSettings,
    seed: int = 0,
    base: Model | None = None,
    steps: int = STEPS,
) -> Model:
    """`base`, by default the shipped model, fine-tuned on labelled stills."""
    rng = np.random.default_rng(seed)
    regions = edge_regions(settings)
    wanted = steps * CAMERA_LESSONS_PER_STEP
    lessons = []
    for number in progress(rng.permutation(len(stills))[:wanted].tolist(), "Reading stills"):
        picture, mask = stills[number].picture(), stills[number].strip_mask()
        for region in regions:
            edge = true_edge(mask, region)
            if edge or not region.box.crop(mask).any():
                count = math.ceil(wanted / len(stills) / len(regions))
                lessons += [camera_lesson(picture, region, edge, rng) for _ in range(count)]
    summary = {"data": "labelled stills", "stills": len(stills)}
    return fine_tune(base or shipped_model("strip"), lessons, steps, seed, summary)


def fine_tune(
    base: Model,
    lessons: list[Lesson],
    steps: int,
    seed: int,
    summary: dict[str, Any],
    own_labels: bool = False,
) -> Model:
    """`own_labels` came from `base`. They hide its slow errors, so they must not make it surer."""
    network = edge_network(base)
    others = simulated_lessons(progress(range(math.ceil(steps / STEPS_PER_SCENE)), "Simulating other mills"))
    shares = [CAMERA_SHARE / len(lessons)] * len(lessons) + [(1 - CAMERA_SHARE) / len(others)] * len(others)
    mixed = stacked(lessons + others)
    torch.manual_seed(seed)
    fit(network, mixed, steps, BATCH, RATE, torch.tensor(shares))
    if own_labels:
        clear = stacked(lessons[:: len(lessons) // SURENESS_SAMPLE + 1]).clearest(SURENESS_SAMPLE // 2)
        network.scale_sigmas(edge_network(base).usual_sigma(clear) / network.usual_sigma(clear))
    return edge_model(network, mixed, summary | {"base": base.digest, "steps": steps, "seed": seed})
