"""A strip model against labelled stills: the paper's tables 2 and 3."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from millsight.evaluate.strip import Comparison, error_figures, share
from millsight.evaluate.strip_labels import Still, true_edge
from millsight.formats.models import Model
from millsight.strip.calibration import middle_mm_per_px
from millsight.strip.gauge import StripGauge
from millsight.strip.method import Edge, Method, Region
from millsight.strip.segmentation import Mask, Part, Segmentation, centroid, polygon_centroid, strip_edge
from millsight.strip.settings import StripSettings

SUBJECTS: dict[Part, str] = {"strip": "Edge", "reference": "Reference centroid"}


@dataclass(frozen=True)
class Sighting:
    """Where the edge, or the polygon's centroid, lies across the strip in one still."""

    found_px: float | None
    true_px: float | None
    processor_s: float
    pixels: tuple[int, ...] | None
    """True negatives, false positives, false negatives and true positives, if the method segments."""


def sight_still(settings: StripSettings, model: Model, still: Still) -> dict[Part, Sighting]:
    method = StripGauge(settings, model).method
    sightings: dict[Part, Sighting] = {"strip": sight_edge(method, settings, still)}
    if isinstance(method, Segmentation) and settings.reference_roi and still.reference_mask:
        sightings["reference"] = sight_polygon(method, settings, still)
    return sightings


def sight_edge(method: Method, settings: StripSettings, still: Still) -> Sighting:
    picture, mask = still.picture(), still.strip_mask()
    region = Region(settings.edge_roi, settings.strip_side)
    start = time.process_time()
    predicted = method.segment("strip", region.upright(picture)) if isinstance(method, Segmentation) else None
    found = method.find_edge(picture, region) if predicted is None else strip_edge(predicted, region)
    processor_s = time.process_time() - start
    truth = true_edge(mask, region)
    pixels = None if predicted is None else pixel_counts(predicted, region.upright(mask))
    found_px = found.position_px if isinstance(found, Edge) else None
    return Sighting(found_px, truth.position_px if truth else None, processor_s, pixels)


def sight_polygon(method: Segmentation, settings: StripSettings, still: Still) -> Sighting:
    assert settings.reference_roi and still.reference_mask
    picture, mask = still.picture(), settings.reference_roi.crop(still.reference_mask())
    start = time.process_time()
    predicted = method.segment("reference", settings.reference_roi.crop(picture))
    found = polygon_centroid(predicted)
    processor_s = time.process_time() - start
    truth, across = centroid(mask), int(settings.strip_side.horizontal)
    found_px, true_px = (point[across] if point else None for point in (found, truth))
    return Sighting(found_px, true_px, processor_s, pixel_counts(predicted, mask))


def pixel_counts(predicted: Mask, truth: Mask) -> tuple[int, ...]:
    return tuple(
        int(np.count_nonzero(is_true & is_predicted))
        for is_true in (~truth, truth)
        for is_predicted in (~predicted, predicted)
    )


def compare(part: Part, sightings: Sequence[Sighting]) -> Comparison:
    found, true = np.array([(each.found_px, each.true_px) for each in sightings], float).T
    return Comparison(SUBJECTS[part], "px", found, true)


def still_figures(part: Part, sightings: Sequence[Sighting], settings: StripSettings) -> dict[str, Any]:
    """Errors over the stills that got an answer; `missed` counts the labelled ones that did not."""
    comparison = compare(part, sightings)
    found, labelled = np.isfinite(comparison.estimate), np.isfinite(comparison.truth)
    figures = {
        "stills": len(sightings),
        "missed": int((labelled & ~found).sum()),
        "found_without_label": int((found & ~labelled).sum()),
        **error_figures(comparison.differences, "px"),
        **error_figures(comparison.differences * middle_mm_per_px(settings), "mm"),
    }
    if counts := [each.pixels for each in sightings if each.pixels]:
        tn, fp, fn, tp = np.sum(counts, axis=0).tolist()
        figures |= {  # Equations 4 to 7.
            "recall": share(tp, tp + fn),
            "iou": share(tp, tp + fp + fn),
            "f1": share(2 * tp, 2 * tp + fp + fn),
            "specificity": share(tn, tn + fp),
        }
    return figures | {"frames_per_s": share(len(sightings), sum(each.processor_s for each in sightings))}
