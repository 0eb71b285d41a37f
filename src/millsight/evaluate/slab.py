"""How well the slab inspector did: the faults it found, its false alarms, and rates with intervals."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from millsight.core.geometry import Box, Picture
from millsight.slab.results import FrameResult, FrameVerdict

MAX_AREA_RATIO = 4
"""A reported box larger than this many times the fault's does not tell a grinder where to go."""

CONFIDENCE = 0.95

ROC_COLUMNS = ("threshold", "false_detection_rate", "true_detection_rate")

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class TrueFault:
    """A labelled fault, in its frame's pixels."""

    box: Box
    kind: str
    mask: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)
    """Of the box's shape. None if the label is only a box."""


@dataclass(frozen=True)
class LabelledFrame:
    """A frame and its faults, read or rendered only when needed."""

    name: str
    group: str
    load: Callable[[], tuple[Picture, tuple[TrueFault, ...]]] = field(repr=False)
    unlocated: bool = False
    """It is known to be faulty, but not where."""


@dataclass(frozen=True)
class ScoredFrame:
    truth: tuple[TrueFault, ...]
    result: FrameResult
    unlocated: bool = False


@dataclass(frozen=True)
class Rate:
    """A share of `total`, with its exact (Clopper-Pearson) 95% interval."""

    hits: int
    total: int
    value: float | None
    low: float
    high: float

    def __str__(self) -> str:
        if self.value is None:
            return "none"
        return f"{self.hits} of {self.total}, {self.value:.2%} ({self.low:.2%} to {self.high:.2%})"


def rate(hits: int, total: int) -> Rate:
    tail = (1 - CONFIDENCE) / 2
    low = float(betaincinv(hits, total - hits + 1, tail)) if hits else 0.0
    high = float(betaincinv(hits + 1, total - hits, 1 - tail)) if hits < total else 1.0
    return Rate(hits, total, hits / total if total else None, low, high)


def finds(reported: Box, true: Box) -> bool:
    """Whether a reported box finds a fault. A box that finds none is a false alarm."""
    return reported.intersection(true) is not None and reported.area <= MAX_AREA_RATIO * true.area


def fault_scores(frames: Sequence[ScoredFrame]) -> tuple[Scores, list[str], Scores]:
    """Each true fault's best score (0 if no candidate finds it), its kind, and the other candidates' scores.

    At any threshold, the faults found and the false alarms are the scores that reach it.
    """
    best, kinds, false = [], [], []
    for frame in frames:
        if frame.unlocated:
            continue
        judged = frame.result.verdict is not FrameVerdict.NOT_INSPECTED
        candidates = frame.result.candidates if judged else ()
        true: set[int] = set()
        for fault in frame.truth:
            finders = {n: c.score for n, c in enumerate(candidates) if finds(c.box, fault.box)}
            true.update(finders)
            best.append(max(finders.values(), default=0.0))
            kinds.append(fault.kind)
        false += [c.score for n, c in enumerate(candidates) if n not in true]
    return np.array(best), kinds, np.array(false)


def frame_scores(frames: Sequence[ScoredFrame]) -> tuple[Scores, Scores]:
    """The scores of the faulty frames and of the clean ones.

    A faulty frame that was not inspected scores 0, as a miss. A clean one is left out, so that
    declining to judge never improves a rate.
    """
    faulty, clean = [], []
    for frame in frames:
        judged = frame.result.verdict is not FrameVerdict.NOT_INSPECTED
        if frame.truth or frame.unlocated:
            faulty.append(frame.result.score if judged else 0.0)
        elif judged:
            clean.append(frame.result.score)
    return np.array(faulty), np.array(clean)


def reaching(scores: ArrayLike, thresholds: ArrayLike) -> NDArray[np.intp]:
    """How many of `scores` are at or above each threshold."""
    ordered = np.sort(scores)
    return len(ordered) - np.searchsorted(ordered, thresholds)


def roc(faulty: Scores, clean: Scores) -> tuple[Scores, Scores, Scores]:
    """Every threshold that matters, falling, with the false and the true detection rate at each."""
    thresholds = np.unique(np.concatenate([faulty, clean]))[::-1]
    return thresholds, reaching(clean, thresholds) / len(clean), reaching(faulty, thresholds) / len(faulty)


def auroc(faulty: Scores, clean: Scores) -> float | None:
    """The area under the ROC curve, with ties counted as half. None unless there are frames of both sorts."""
    if not (len(faulty) and len(clean)):
        return None
    _, false, true = roc(faulty, clean)
    return float(np.trapezoid([0, *true], [0, *false]))


def figures(frames: Sequence[ScoredFrame], threshold: float) -> dict[str, Any]:
    """The figures of `slab evaluate`. Detection rates count frames, as the paper does; the rest, faults."""
    faulty, clean = frame_scores(frames)
    best, kinds, false = fault_scores(frames)
    found = best >= threshold
    false_alarms = int((false >= threshold).sum())
    found_of_kind = Counter(kind for kind, hit in zip(kinds, found, strict=True) if hit)
    judged = sum(frame.result.verdict is not FrameVerdict.NOT_INSPECTED for frame in frames)
    located = sum(f.result.verdict is not FrameVerdict.NOT_INSPECTED and not f.unlocated for f in frames)
    return {
        "frames": len(frames),
        "not_inspected": len(frames) - judged,
        "threshold": threshold,
        "auroc": auroc(faulty, clean),
        "true_detection_rate": _share(faulty >= threshold),
        "false_detection_rate": _share(clean >= threshold),
        "candidate_recall": _share(best > 0),
        "recall": _share(found),
        "precision": asdict(rate(int(found.sum()), int(found.sum()) + false_alarms)),
        "false_alarms": false_alarms,
        "false_alarms_per_frame": false_alarms / located if located else None,
        "recall_by_kind": {
            kind: asdict(rate(found_of_kind[kind], total)) for kind, total in sorted(Counter(kinds).items())
        },
    }


def _share(hits: NDArray[np.bool_]) -> dict[str, Any]:
    return asdict(rate(int(hits.sum()), len(hits)))


def roc_points(frames: Sequence[ScoredFrame]) -> list[dict[str, float]]:
    """The ROC curve by frames, as rows of `ROC_COLUMNS`. Empty unless there are frames of both sorts."""
    faulty, clean = frame_scores(frames)
    if not (len(faulty) and len(clean)):
        return []
    return [dict(zip(ROC_COLUMNS, point, strict=True)) for point in np.transpose(roc(faulty, clean)).tolist()]
