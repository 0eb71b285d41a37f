"""Fitting the edge network to one camera from its own recording, without labels.

Steel moves smoothly. So the path of the edge, smoothed over the frames before and after, is better
than what one frame gives, and can teach the network. Every third stretch of the recording is kept
back to judge the result.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millsight.batch.strip_replay import Replay
from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.core.progress import progress
from millsight.core.signals import Signals
from millsight.formats.models import Model, shipped_model
from millsight.strip.edge import ROWS, UNKNOWN_TABLE, binned, find_edge, marked_rows
from millsight.strip.edge_method import EdgeMethod
from millsight.strip.method import Edge, Hints, Pose, Region, edge_regions
from millsight.training import strip_edge
from millsight.training.strip_lessons import Lesson, camera_lesson
from millsight.training.strip_network import HIDDEN

MAX_PIXELS = 4e9
"""Frames beyond this many pixels are not read: 6 minutes of 704x480, or 1 of 1920x1080, at 30 fps."""
STRETCH_S = 1.5
SMOOTHING_FRAMES = 5
"""On each side. A parabola follows the strip's fastest wander over this many."""
MIN_FRAMES = 30
"""With an edge, to learn from and again to judge by."""
GAIN = 0.05
"""The share by which the error must fall to count as better, or to rise to count as worse."""
ANSWERED_GAIN = 0.01


@dataclass(frozen=True)
class Followed:
    """What the first model made of a frame."""

    edge: Edge | None
    shake_px: float
    """Across the edge. NaN if it is not known."""
    table: Picture
    empty: bool
    """The signals say so."""
    kept_back: bool


@dataclass(frozen=True)
class Trial:
    """A held-out frame, as it is and disturbed."""

    number: int
    followed: Followed
    picture: Picture
    disturbed: Lesson
    """Its rows are those of the path, so they are used only for how far the edge was moved."""
    rows: NDArray[np.float64]


@dataclass(frozen=True)
class Score:
    """What can be said of a model without knowing the truth."""

    scatter_px: float
    """Of one frame's edge about those of its neighbours, with shake removed."""
    disturbed_px: float
    """How far the edge is missed in a frame that was moved by a known amount, and given steam."""
    answered: float
    false_edges: int
    """Edges given where the signals say there is no strip, or added steam hides it."""

    @property
    def error_px(self) -> float:
        return math.hypot(self.scatter_px, self.disturbed_px)

    def beats(self, other: Score) -> bool:
        error, answered = self.error_px / other.error_px - 1, self.answered - other.answered
        no_worse = error < GAIN and answered > -ANSWERED_GAIN and self.false_edges <= other.false_edges
        return no_worse and (error < -GAIN or answered > ANSWERED_GAIN)


def adapt(
    replay: Replay, base: Model | None = None, seed: int = 0, steps: int = strip_edge.STEPS
) -> tuple[Model, dict[str, Any]]:
    """The better of `base` and a model fitted to the recording, and the figures that decided it."""
    replay.require_times("strip adapt")
    base = base or shipped_model("strip")
    base.require("edge")
    region, rng = edge_regions(replay.settings)[0], np.random.default_rng(seed)
    path = _on_its_path(list(_follow(replay, base, region)), region)
    teaching = [n for n, each in enumerate(path) if (each.edge or each.empty) and not each.kept_back]
    found = [sum(each.kept_back == part for each in path if each.edge) for part in (False, True)]
    if min(found) < MIN_FRAMES:
        raise InputError(
            f"{replay.footage.video}: the edge can be followed in only {sum(found)} of its first {len(path)} "
            "frames: check edge_roi and strip_side, start at a pass, or label a few frames for strip train"
        )

    repeats = np.bincount(
        rng.choice(teaching, steps * strip_edge.CAMERA_LESSONS_PER_STEP), minlength=len(path)
    )
    lessons: list[Lesson] = []
    trials, blanks = [], []
    for number, (picture, _, _) in enumerate(progress(_frames(replay), "Collecting lessons", len(path))):
        if picture is None:
            continue
        each = path[number]
        lessons += [
            camera_lesson(picture, region, each.edge, rng, each.table) for _ in range(repeats[number])
        ]
        if each.kept_back and each.empty:
            blanks.append((binned(picture, region), each.table))
        elif each.kept_back and each.edge:
            disturbed = camera_lesson(picture, region, each.edge, rng, each.table)
            rows = marked_rows(each.edge, region)
            trials.append(Trial(number, each, binned(picture, region), disturbed, rows))

    summary = {"data": "an unlabelled recording", "frames": found[0]}
    adapted = strip_edge.fine_tune(base, lessons, steps, seed, summary, own_labels=True)
    before, after = (_score(model, trials, blanks, region) for model in (base, adapted))
    better = after.beats(before)
    figures = {
        "kept": "adapted" if better else "base",
        "training_frames": found[0],
        "judging_frames": found[1],
    }
    return adapted if better else base, figures | {"base": vars(before), "adapted": vars(after)}


def _frames(replay: Replay) -> Iterator[tuple[Picture | None, float, Signals]]:
    for frame, signals in islice(replay, int(MAX_PIXELS / replay.recording.width / replay.recording.height)):
        yield frame.picture, frame.time_s or 0.0, signals or Signals()


def _follow(replay: Replay, model: Model, region: Region) -> Iterator[Followed]:
    method = EdgeMethod(replay.settings, model)
    for picture, time_s, signals in progress(_frames(replay), "Following the edge"):
        empty = signals.strip_present is False and not signals.stale and not signals.descaler
        edge, shake_px, table = None, math.nan, UNKNOWN_TABLE
        if picture is not None and not signals.descaler:
            pose = method.find_pose(picture, time_s) if replay.settings.reference_roi else Pose()
            if isinstance(pose, Pose):
                shake_px = pose.shift_y_px if region.strip_side.horizontal else pose.shift_x_px
                table = method.tables[region].at(pose)
                hints = Hints(bool(signals.strip_present), pose=pose)
                if empty:
                    method.see_empty(picture, pose)
                elif isinstance(found := method.find_edge(picture, region, hints), Edge):
                    edge = found
        yield Followed(edge, shake_px, table, empty, kept_back=int(time_s / STRETCH_S) % 3 == 2)


def _on_its_path(seen: list[Followed], region: Region) -> list[Followed]:
    """The same frames, each with the edge where its smooth path lies."""
    steady_px, slopes = np.array(
        [
            (each.edge.position_px - each.shake_px, each.edge.slope) if each.edge else (math.nan,) * 2
            for each in seen
        ]
    ).T
    path = []
    for number, each in enumerate(seen):
        around = np.arange(max(number - SMOOTHING_FRAMES, 0), min(number + SMOOTHING_FRAMES + 1, len(seen)))
        around = around[np.isfinite(steady_px[around])]
        position_px = _smoothed(around - number, steady_px[around], region.size[1] / ROWS) + each.shake_px
        edge = None
        if math.isfinite(position_px):
            edge = Edge(position_px, each.edge.slope if each.edge else float(np.median(slopes[around])))
        path.append(replace(each, edge=edge))
    return path


def _smoothed(steps: NDArray[np.intp], values: NDArray[np.float64], limit: float) -> float:
    """A parabola's value at step 0. NaN without enough values on both sides, or if they stray from it."""
    if min((steps < 0).sum(), (steps > 0).sum()) <= SMOOTHING_FRAMES / 2:
        return math.nan
    parabola = np.polyfit(steps, values, 2)
    return float(parabola[-1]) if np.std(values - np.polyval(parabola, steps)) < limit else math.nan


def _score(model: Model, trials: list[Trial], blanks: list[tuple[Picture, Picture]], region: Region) -> Score:
    steady_px, misses_px = {}, []
    false_edges = sum(
        isinstance(find_edge(model, shown, region, table=table), Edge) for shown, table in blanks
    )
    for trial in trials:
        (picture, table), rows, clarity, _ = trial.disturbed
        plain = find_edge(model, trial.picture, region, table=trial.followed.table)
        disturbed = find_edge(model, picture, region, table=table)
        if isinstance(plain, Edge):
            steady_px[trial.number] = plain.position_px - trial.followed.shake_px
        if isinstance(disturbed, Edge) and clarity.max() < HIDDEN:
            false_edges += 1
        elif isinstance(disturbed, Edge) and isinstance(plain, Edge):
            moved = marked_rows(disturbed, region) - marked_rows(plain, region)
            misses_px.append(abs((moved - rows + trial.rows).mean()) * region.size[1] / ROWS)
    scatters_px = [
        abs(now - (steady_px[n - 1] + steady_px[n + 1]) / 2) / math.sqrt(1.5)
        for n, now in steady_px.items()
        if n - 1 in steady_px and n + 1 in steady_px
    ]
    # A model that never answers is as far out as the region allows.
    scatter_px, disturbed_px = (
        float(np.mean(values or region.size[1])) for values in (scatters_px, misses_px)
    )
    return Score(scatter_px, disturbed_px, len(steady_px) / len(trials), false_edges)
