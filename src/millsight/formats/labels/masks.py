"""Masks. What their levels mean is decided from all of a set's masks together."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from millsight.core.errors import InputError
from millsight.formats.image_names import frame_stem, mostly_masks, stem_of
from millsight.formats.images import looks_like_mask
from millsight.formats.labels.marks import Label
from millsight.formats.labels.mask_classes import MAX_MARKED_SHARE, level_classes, sole_name
from millsight.formats.labels.mask_levels import FAINT, Painted, Survey, rgb

MAX_CLASS_LEVELS = 64
SAME_PAINT = 48
"""Levels of a soft mask that differ by less in every channel are one paint."""


def find_masks(pictures: Sequence[Path]) -> list[Label]:
    """A label, not yet read, for each picture that is a mask. A few stand for others named like them."""
    alike = defaultdict(list)
    for path in pictures:
        if not re.search("segmentationobject|visuali[sz]ation", path.parent.name, re.IGNORECASE):
            alike[path.parent, path.suffix, frame_stem(path.name) == stem_of(path.name)].append(path)
    masks = [path for paths in alike.values() if mostly_masks(paths, looks_like_mask) for path in paths]
    return [
        Label(path, [path.name, frame_stem(path.name), re.sub(r"^Label_\d+_", "", path.name)])
        for path in masks
    ]


def interpret(surveys: Mapping[Path, Survey], name_file: Path | None) -> dict[Path, list[Painted]]:
    """The marks of each mask."""
    solid = frozenset().union(*(survey.solid for survey in surveys.values()))
    soft = {path for path, survey in surveys.items() if _is_soft(path, survey, solid)}
    if soft:
        return _soft_marks(surveys, soft, name_file)
    kinds = level_classes(surveys, name_file)
    marks = {}
    for path, survey in surveys.items():
        marks[path] = [
            Painted(kinds[level], path, np.array([level])) for level in survey.counts if level in kinds
        ]
    return marks


def _brightness(level: int) -> int:
    return max(rgb(level))


def _is_soft(path: Path, survey: Survey, solid: frozenset[int]) -> bool:
    """Whether the levels include the steps of blurred edges, or JPEG's noise."""
    peak = max(map(_brightness, survey.counts))
    if peak < FAINT:
        if survey.lossy and peak:
            raise InputError(f"{path}: class numbers do not survive JPEG; save the masks as PNG")
        return False
    steps = any(FAINT <= _brightness(level) < peak and level not in solid for level in survey.counts)
    hues = {tuple(np.sign(rgb(level))) for level in survey.counts if level}
    thin_classes = len(hues) > 1 and len(survey.counts) < 8  # a smoothed colour keeps its hue, in more steps
    return survey.lossy or len(survey.counts) > MAX_CLASS_LEVELS or (steps and not thin_classes)


def _soft_marks(
    surveys: Mapping[Path, Survey], soft: set[Path], name_file: Path | None
) -> dict[Path, list[Painted]]:
    """One class, whose border is where a mask falls to half its peak."""
    kind = sole_name(name_file)
    marks: dict[Path, list[Painted]] = {}
    paints: set[int] = set()
    marked = total = 0
    for path, survey in surveys.items():
        half_peak = max(map(_brightness, survey.counts)) / 2 if path in soft else 0
        levels = [level for level in survey.counts if _brightness(level) > half_peak]
        area = sum(survey.counts[level] for level in levels)
        marked, total = marked + area, total + sum(survey.counts.values())
        plateaus = [level for level in survey.solid if survey.counts[level] > area / 10]
        paints.update(level for level in plateaus if _brightness(level) >= FAINT)
        if paints and np.ptp([rgb(level) for level in paints], axis=0).max() > SAME_PAINT:
            raise InputError(
                f"{min(soft)}: the masks have several classes and soft edges, whose class is unclear; "
                "save them as PNG without smoothing, or each class in a folder of its own"
            )
        marks[path] = [Painted(kind, path, np.array(levels))] if levels else []
    if marked > MAX_MARKED_SHARE * total:
        raise InputError(
            f"{min(soft)}: the masks are nearly all marked; if their background is white, invert them"
        )
    return marks
