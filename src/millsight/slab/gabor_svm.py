"""The published method: Gabor filters propose, and a support vector machine decides."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from millsight.core.geometry import Box
from millsight.core.settings import Settings
from millsight.formats.models import Model
from millsight.slab.gabor_candidates import GaborSettings, find_suspects
from millsight.slab.method import Detection
from millsight.slab.results import Candidate, ScarfingKind
from millsight.slab.view import View

METHOD = "gabor-svm"
GRAPH = "svm"


class GaborManifest(Settings):
    """The `gabor` table of a model's manifest."""

    settings: GaborSettings
    kinds: tuple[ScarfingKind, ...] = Field(min_length=1)
    """The detectors that run: those that met a labelled fault in training."""


class GaborSvm:
    """A `Detector`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._manifest = model.settings(GaborManifest, "gabor")
        model.session(GRAPH)

    @property
    def threshold(self) -> float:
        return float(self._model.manifest["threshold"])

    def detect(self, view: View) -> Detection:
        suspects = find_suspects(view, self._manifest.settings, self._manifest.kinds)
        if not suspects:
            return Detection(())
        scores = scores_of(decisions(self._model, [suspect.row for suspect in suspects]))
        return Detection(
            joined(
                [Candidate(s.box, s.kind, score) for s, score in zip(suspects, scores.tolist(), strict=True)]
            )
        )


def decisions(model: Model, features: ArrayLike) -> NDArray[np.float32]:
    """The SVM's decision value for each row of features: positive on the faults' side."""
    return model.run(GRAPH, np.asarray(features, np.float32))[1].reshape(-1, 2)[:, 1]


def scores_of(decision: ArrayLike) -> NDArray[np.float64]:
    """Decision values as scores between 0 and 1. The SVM's own boundary is at 0.5."""
    return 0.5 + np.arctan(np.asarray(decision, np.float64)) / np.pi


def joined(candidates: Sequence[Candidate]) -> tuple[Candidate, ...]:
    """One candidate for each fault, though its outline and its rough inside give several blobs.

    A blob that touches a worse one widens it if the SVM takes both for faults, and is dropped if it
    lies mostly within it.
    """
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        shared = {n: part for n, other in enumerate(kept) if (part := other.box.intersection(candidate.box))}
        if shared and candidate.score >= 0.5:
            group = [*(kept[n] for n in shared), candidate]
            kind = max(group, key=lambda member: (member.kind == ScarfingKind.START, member.box.area)).kind
            kept[min(shared)] = Candidate(reduce(Box.union, (c.box for c in group)), kind, group[0].score)
            kept = [other for n, other in enumerate(kept) if n == min(shared) or n not in shared]
        elif not any(2 * part.area > candidate.box.area for part in shared.values()):
            kept.append(candidate)
    return tuple(kept)
