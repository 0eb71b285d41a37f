"""Fine-tuning the edge network for one camera."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from millsight.core.progress import progress
from millsight.evaluate.strip_labels import Still, true_edge
from millsight.formats.models import Model, shipped_model
from millsight.strip.fields import Deinterlacer
from millsight.strip.method import edge_regions
from millsight.strip.settings import StripSettings
from millsight.training.strip_lessons import camera_lesson, simulated_lessons, stacked
from millsight.training.strip_model import edge_model, edge_network
from millsight.training.strip_network import Lessons, fit

STEPS = 1200
RATE = 1e-3
CAMERA_BATCH, SIMULATED_BATCH = 20, 12
"""Simulated mills stay in every batch, so that the network keeps what one camera's frames cannot show."""
CAMERA_LESSONS_PER_STEP = 4
STEPS_PER_SCENE = 5


def train(
    stills: Sequence[Still],
    settings: StripSettings,
    seed: int = 0,
    base: Model | None = None,
    steps: int = STEPS,
) -> Model:
    """`base`, by default the shipped model, fine-tuned on labelled stills."""
    rng, deinterlace = np.random.default_rng(seed), Deinterlacer(settings.first_field)
    regions = edge_regions(settings)
    wanted = steps * CAMERA_LESSONS_PER_STEP
    lessons = []
    for number in progress(rng.permutation(len(stills))[:wanted], "Reading stills"):
        picture, mask = deinterlace(stills[number].picture(), alone=True), stills[number].strip_mask()
        for region in regions:
            edge = true_edge(mask, region)
            if edge or not region.box.crop(mask).any():
                count = math.ceil(wanted / len(stills) / len(regions))
                lessons += [camera_lesson(picture, region, edge, rng) for _ in range(count)]
    summary = {"data": "labelled stills", "stills": len(stills)}
    return fine_tune(base or shipped_model("strip"), stacked(lessons), steps, seed, summary)


def fine_tune(base: Model, lessons: Lessons, steps: int, seed: int, summary: dict[str, Any]) -> Model:
    network = edge_network(base)
    scenes = range(math.ceil(steps / STEPS_PER_SCENE))
    sources = [
        (lessons.tensors(), CAMERA_BATCH),
        (simulated_lessons(progress(scenes, "Simulating other mills")).tensors(), SIMULATED_BATCH),
    ]
    torch.manual_seed(seed)

    def batches() -> Iterator[list[Tensor]]:
        for _ in range(steps):
            draws = [(parts, torch.randint(len(parts[0]), (count,))) for parts, count in sources]
            yield [torch.cat([parts[n][chosen] for parts, chosen in draws]) for n in range(len(draws[0][0]))]

    fit(network, batches(), steps, RATE)
    return edge_model(
        network, lessons.pictures, summary | {"base": base.digest, "steps": steps, "seed": seed}
    )
