"""Labelled stills of a strip camera, and the true edge that a label gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.errors import ConfigError
from millsight.core.geometry import Picture
from millsight.formats.images import read_image
from millsight.formats.labels import LabelledSet
from millsight.strip.method import Edge, Region
from millsight.strip.segmentation import Mask
from millsight.strip.settings import StripSettings

# A line through less of the region than this says little about the region's middle.
MIN_LABELLED_SHARE = 0.25


@dataclass(frozen=True)
class Still:
    """One labelled picture. Its pixels and masks are read when called for."""

    name: str
    group: str | None
    classes: tuple[str, ...]
    picture: Callable[[], Picture]
    strip_mask: Callable[[], Mask]
    reference_mask: Callable[[], Mask] | None = None
    """None if the set has no `reference` labels."""


def labelled_stills(labelled: LabelledSet, settings: StripSettings) -> list[Still]:
    """The stills of a labelled set, checked against the camera's regions."""
    reference = next((name for name in labelled.classes if name.casefold() == "reference"), None)
    others = [name for name in labelled.classes if name != reference]
    if not others:
        raise ConfigError("the labels do not mark the steel: give it the class strip")
    strip = others[0] if len(others) == 1 else labelled.class_named("strip")
    for size in {example.size for example in labelled.examples}:
        settings.check_fits(*size)
    stills = [
        Still(
            example.name,
            example.group,
            tuple(example.classes),
            partial(read_image, example.path, bit_depth=settings.bit_depth),
            partial(example.mask, strip),
            partial(example.mask, reference) if reference else None,
        )
        for example in labelled.examples
    ]
    region = Region(settings.edge_roi, settings.strip_side)
    if not any(true_edge(still.strip_mask(), region) for still in stills):
        raise ConfigError(
            f"no label has an edge in edge_roi with the steel on its {settings.strip_side} side: "
            "check edge_roi and strip_side"
        )
    return stills


def edge_rows(mask: Mask, region: Region) -> NDArray[np.float64]:
    """The edge's row in each column of the upright region, NaN where the region does not hold it."""
    first = region.upright(mask).argmax(axis=0)
    return np.where(first > 0, first - 0.5, np.nan)


def true_edge(mask: Mask, region: Region) -> Edge | None:
    """The line that fits the labelled edge, undisturbed by the label's corners and ends."""
    rows = edge_rows(mask, region)
    points = np.column_stack([np.arange(len(rows)) - (len(rows) - 1) / 2, rows])[np.isfinite(rows)]
    if len(points) < MIN_LABELLED_SHARE * len(rows):
        return None
    run, rise, x, y = cv2.fitLine(points.astype(np.float32), cv2.DIST_HUBER, 0, 1e-3, 1e-5).ravel().tolist()
    return region.edge(y - x * rise / run, rise / run) if run else None
