"""A model against a labelled set: the figures, and the files that show where it went wrong."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from millsight.batch.jobs import Workers
from millsight.batch.slab_judge import Judge
from millsight.batch.slab_scoring import score_each
from millsight.core.errors import InputError
from millsight.evaluate.slab import ROC_COLUMNS, ScoredFrame, fault_scores, figures, roc_points
from millsight.evaluate.slab_labels import labelled_frames
from millsight.formats.files import check_not_input
from millsight.formats.labels import LabelledSet
from millsight.formats.tables import write_table

SCORE_COLUMNS = {"image": str, "defective": bool, "verdict": str, "score": float}
SCORE_COLUMNS |= {"missed": int, "false_alarms": int, "reason": str}
FILES = ("scores.csv", "roc.csv", "evaluation.html")


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    roc: list[dict[str, float]]
    frames: dict[str, ScoredFrame]
    problems: list[str]
    """Input that could not be processed."""


def evaluate(labelled: LabelledSet, judge: Judge, workers: Workers, out: Path | None = None) -> Evaluation:
    """Score a labelled set. With `out`, write `FILES` there, and resume if a run was interrupted."""
    threshold = judge.inspector().threshold
    for name in FILES if out else ():
        check_not_input(out / name, labelled.files)  # type: ignore[operator]
    frames, scored, problems = (
        labelled_frames(labelled, with_unlocated=True),
        {},
        list(labelled.audit.problems),
    )
    outcomes = score_each(frames, judge, workers, out and out / ".resume", labelled.files)
    for frame, outcome in zip(frames, outcomes, strict=True):
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            scored[frame.name] = outcome
    results = list(scored.values())
    evaluation = Evaluation(figures(results, threshold), roc_points(results), scored, problems)
    if out:
        _write(evaluation, threshold, *(out / name for name in FILES))
    return evaluation


def _write(evaluation: Evaluation, threshold: float, scores: Path, roc: Path, report: Path) -> None:
    from millsight.report.page import write_page
    from millsight.report.slab_evaluation import evaluation_blocks

    with write_table(scores, SCORE_COLUMNS) as write:
        for name, frame in evaluation.frames.items():
            best, _, false = fault_scores([frame])
            errors = [None] * 2 if frame.unlocated else [(best < threshold).sum(), (false >= threshold).sum()]
            result = frame.result
            write(
                [
                    name,
                    bool(frame.truth or frame.unlocated),
                    result.verdict,
                    result.score,
                    *errors,
                    result.reason,
                ]
            )
    with write_table(roc, dict.fromkeys(ROC_COLUMNS, float)) as write:
        for point in evaluation.roc:
            write(list(point.values()))
    write_page(report, "Slab inspector: evaluation", evaluation_blocks(evaluation.figures, evaluation.roc))
