"""Labelled stills through a strip model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from millsight.batch.jobs import Workers, run
from millsight.core.errors import InputError
from millsight.evaluate.strip import Comparison
from millsight.evaluate.strip_labels import Still
from millsight.evaluate.strip_stills import Sighting, compare, sight_still, still_figures
from millsight.formats.models import Model
from millsight.strip.segmentation import Part
from millsight.strip.settings import StripSettings


@dataclass(frozen=True)
class Score:
    figures: dict[str, Any]
    """For the `strip` and, if the method finds it and it is labelled, the `reference`."""
    comparisons: dict[Part, Comparison]
    problems: list[str]


def score_stills(stills: Sequence[Still], settings: StripSettings, model: Model, workers: Workers) -> Score:
    sightings: dict[Part, list[Sighting]] = defaultdict(list)
    problems = []
    for seen in run(partial(sight_still, settings, model), stills, workers, "Scoring stills"):
        if isinstance(seen, InputError):
            problems.append(str(seen))
            continue
        for part, sighting in seen.items():
            sightings[part].append(sighting)
    return Score(
        {part: still_figures(part, each, settings) for part, each in sightings.items()},
        {part: compare(part, each) for part, each in sightings.items()},
        problems,
    )
