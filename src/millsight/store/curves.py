"""Faults found and false alarms at each threshold, against what reviewers confirmed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from millsight.core.geometry import Box
from millsight.evaluate.slab import ScoredFrame, TrueFault, fault_scores, reaching
from millsight.slab.record import NEAR_MISSES
from millsight.slab.results import Candidate, FrameResult, FrameVerdict, SlabResult, SlabVerdict
from millsight.store.database import Database
from millsight.store.schema import faults, setups, slabs

MAX_SLABS = 200
"""The last reviewed slabs that count."""

_PLACE = "across_mm", "along_mm", "width_mm", "length_mm"


@dataclass(frozen=True)
class Findings:
    """What one model made of one slab. Boxes are in tenths of a millimetre."""

    by_face: dict[str, list[Candidate]]
    incomplete: bool

    @classmethod
    def of(cls, result: SlabResult) -> Findings:
        by_face: dict[str, list[Candidate]] = defaultdict(list)
        for fault in (*result.faults, *result.near_misses):
            box = _box([getattr(fault, name) for name in _PLACE])
            by_face[fault.face].append(Candidate(box, fault.kind, fault.score))
        return cls(by_face, result.verdict is SlabVerdict.INCOMPLETE)

    @property
    def exact_from(self) -> float:
        scores = [candidate.score for candidates in self.by_face.values() for candidate in candidates]
        return min(scores) if len(scores) >= NEAR_MISSES else 0


@dataclass(frozen=True)
class Reviewed:
    key: str
    exported: bool
    confirmed: dict[str, list[TrueFault]]
    """By face."""
    model_digest: str
    """Of the model that gave its verdict."""
    live: Findings


@dataclass(frozen=True)
class Curve:
    """At `thresholds[i]`, and down to the one before, `found[i]` faults and `false_alarms[i]` in all."""

    slabs: int
    faults: int
    thresholds: list[float]
    found: list[int]
    false_alarms: list[int]
    exact_from: float
    """Below this threshold the counts are too low, as only a slab's worst candidates are kept."""
    incomplete: int
    """Slabs that the model did not judge in full."""


def last_reviewed(database: Database) -> list[Reviewed]:
    """Newest first. Whole maps would take three times as long to load."""
    last = select(slabs.c.id, slabs.c.exported_s, slabs.c.verdict, setups.c.model_digest)
    last = last.join(setups, setups.c.id == slabs.c.setup_id).where(slabs.c.reviewed_s.is_not(None))
    marks = select(*faults.c["slab_id", "face", "kind", "score", "decision", *_PLACE])
    reviewed = {}
    with database.transaction() as connection:
        for key, exported_s, verdict, digest in connection.execute(
            last.order_by(slabs.c.reviewed_s.desc()).limit(MAX_SLABS)
        ):
            live = Findings(defaultdict(list), verdict == SlabVerdict.INCOMPLETE)
            reviewed[key] = Reviewed(key, exported_s is not None, defaultdict(list), digest, live)
        for key, face, kind, score, decision, *place in connection.execute(
            marks.where(faults.c.slab_id.in_(reviewed))
        ):
            if score is not None:
                reviewed[key].live.by_face[face].append(Candidate(_box(place), kind, score))
            if decision == "confirmed":
                reviewed[key].confirmed[face].append(TrueFault(_box(place), kind))
    return list(reviewed.values())


def curve(results: Sequence[tuple[Reviewed, Findings]]) -> Curve:
    faces = [
        ScoredFrame(
            tuple(slab.confirmed[face]),
            FrameResult(FrameVerdict.FAULT, candidates=tuple(found.by_face[face])),
        )
        for slab, found in results
        for face in {*slab.confirmed, *found.by_face}
    ]
    best, _, false = fault_scores(faces)
    thresholds = np.unique(np.concatenate([best[best > 0], false]))
    return Curve(
        slabs=len(results),
        faults=len(best),
        thresholds=thresholds.tolist(),
        found=reaching(best, thresholds).tolist(),
        false_alarms=reaching(false, thresholds).tolist(),
        exact_from=max((found.exact_from for _, found in results), default=0),
        incomplete=sum(found.incomplete for _, found in results),
    )


def _box(place_mm: Sequence[float]) -> Box:
    return Box(*[round(10 * mm) for mm in place_mm])
