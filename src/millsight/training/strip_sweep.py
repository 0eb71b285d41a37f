"""The paper's comparison of 18 architectures for each region."""

from collections.abc import Sequence
from dataclasses import dataclass

from millsight.core.errors import ConfigError
from millsight.evaluate.strip_labels import Still
from millsight.evaluate.strip_stills import sight_edge, sight_polygon, still_figures
from millsight.formats.models import Model
from millsight.strip.segmentation import METHOD, Part, Segmentation
from millsight.strip.settings import StripSettings
from millsight.training.strip_segmentation import FAMILY, Architecture, train_network

FIGURES = ("recall", "iou", "f1", "specificity", "mae_mm", "std_mm", "missed", "frames_per_s")
COLUMNS = (
    {"region": str, "model": int, "pairs": int, "filters": int}
    | dict.fromkeys(FIGURES, float)
    | {"missed": int}
)


@dataclass(frozen=True)
class Trial:
    part: Part
    architecture: Architecture


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    figures: dict[str, int | float | None]

    @property
    def row(self) -> tuple[object, ...]:
        """The cells of `COLUMNS`."""
        part, shape = self.trial.part, self.trial.architecture
        return (
            part,
            FAMILY.index(shape) + 1,
            shape.pairs,
            shape.filters,
            *(self.figures[name] for name in FIGURES),
        )


def trials(parts: Sequence[Part], pairs: Sequence[int] | None, filters: Sequence[int] | None) -> list[Trial]:
    """The whole family for each part, or those of it with the given pairs and filters."""
    if not set(filters or ()) <= set(known := sorted({shape.filters for shape in FAMILY})):
        raise ConfigError(f"--filters must be one of {', '.join(map(str, known))}")
    return [
        Trial(part, shape)
        for part in parts
        for shape in FAMILY
        if (not pairs or shape.pairs in pairs) and (not filters or shape.filters in filters)
    ]


def run_trial(
    training: Sequence[Still],
    held_out: Sequence[Still],
    settings: StripSettings,
    steps: int,
    seed: int,
    trial: Trial,
) -> Outcome:
    """Train one network, and score it on the held-out stills."""
    graph = train_network(training, settings, trial.part, trial.architecture, steps, seed)
    if trial.part == "strip":
        settings = settings.model_copy(update={"reference_roi": None})
    method = Segmentation(settings, Model(METHOD, {}, {trial.part: graph}))
    sight = sight_edge if trial.part == "strip" else sight_polygon
    sightings = [sight(method, settings, still) for still in held_out]
    return Outcome(trial, still_figures(trial.part, sightings, settings))
