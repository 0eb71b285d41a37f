"""Labelled frames through the slab inspector, to be scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from millsight.batch.jobs import Workers, run
from millsight.batch.resume import Resume
from millsight.batch.slab_judge import Judge
from millsight.core.errors import InputError
from millsight.core.geometry import Box
from millsight.evaluate.slab import LabelledFrame, ScoredFrame, TrueFault
from millsight.formats.models import Model
from millsight.slab.results import Candidate, FrameResult, FrameVerdict


@dataclass(frozen=True)
class _Outcome:
    """A `ScoredFrame` without its arrays."""

    truth: list[tuple[Box, str]]
    verdict: FrameVerdict
    score: float | None
    faults: tuple[Candidate, ...]
    candidates: tuple[Candidate, ...]
    reason: str | None


def score_frames(
    frames: Sequence[LabelledFrame],
    model: Model,
    workers: Workers | None = None,
    accept_unfamiliar: bool = False,
) -> list[ScoredFrame]:
    """Each frame's result beside its truth. One that cannot be read is an error."""
    scored = []
    for frame in score_each(frames, Judge(model, accept_unfamiliar=accept_unfamiliar), workers or Workers(1)):
        if isinstance(frame, InputError):
            raise frame
        scored.append(frame)
    return scored


def score_each(
    frames: Sequence[LabelledFrame],
    judge: Judge,
    workers: Workers,
    journal: Path | None = None,
    inputs: Sequence[Path] = (),
) -> Iterator[ScoredFrame | InputError]:
    """With a `journal`, an interrupted run goes on where it stopped unless any of `inputs` has changed."""
    resume = None
    if journal:
        states = hash(tuple((status.st_size, status.st_mtime_ns) for status in map(Path.stat, inputs)))
        resume = Resume(journal, _Outcome, [judge, states])
    outcomes = run(partial(_score, judge), frames, workers, "Inspecting", resume)
    for frame, o in zip(frames, outcomes, strict=True):
        if isinstance(o, InputError):
            yield o
        else:
            result = FrameResult(o.verdict, o.score, o.faults, o.candidates, o.reason)
            yield ScoredFrame(tuple(TrueFault(*fault) for fault in o.truth), result, frame.unlocated)


def _score(judge: Judge, frame: LabelledFrame) -> _Outcome:
    picture, truth = frame.load()
    result = judge.inspector().inspect(picture)
    labels = [(fault.box, fault.kind) for fault in truth]
    return _Outcome(labels, result.verdict, result.score, result.faults, result.candidates, result.reason)
