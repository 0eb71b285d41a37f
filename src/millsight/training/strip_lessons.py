"""Lessons for the edge network, from the simulator: each one another region of another moment."""

import cv2
import numpy as np

from millsight.core.geometry import Box, Side
from millsight.simulate.strip_drawing import compressed
from millsight.simulate.strip_scene import PICTURE, Moment, Scene
from millsight.strip.edge import ALONG, MARKS, ROWS, VIEWS, binned, marked_rows
from millsight.strip.fields import combed, one_field
from millsight.strip.method import Region
from millsight.strip.results import Status
from millsight.training.strip_network import SEEN, Lessons

FIRST_SCENE = 10**9
"""Training takes its scenes from here up, so that any seed a user types is a mill it has not seen."""
LESSONS_PER_SCENE = 8


def simulated_lessons(scenes: range) -> Lessons:
    cv2.setNumThreads(1)
    lessons = []
    for number in scenes:
        rng = np.random.default_rng([number, 3])
        # The network sees every region upright, so one other side is enough: it turns the interlacing.
        scene = Scene(FIRST_SCENE + number, Side.BOTTOM if rng.random() < 0.85 else Side.RIGHT)
        lessons += [_lesson(scene, rng) for _ in range(LESSONS_PER_SCENE)]
    return Lessons(*map(np.array, zip(*lessons, strict=True)))


def _moment(scene: Scene, rng: np.random.Generator) -> Moment:
    near_guide = scene.guide_mm - rng.exponential(20)
    ends = (0.0, rng.random()) if rng.random() < 0.5 else (rng.random(), 1.0)
    return Moment(
        rng.uniform(0, 500),
        offset_mm=near_guide if rng.random() < 0.25 else rng.uniform(-130, scene.guide_mm),
        present=rng.random() < 0.85,
        whiteout=rng.uniform(0.1, 1) if rng.random() < 0.22 else 0,
        drift_mm_s=rng.normal(0, 40),
        angle_deg=rng.normal(0, 0.5) if rng.random() < 0.9 else rng.normal(0, 4),
        span=ends if rng.random() < 0.06 else (0.0, 1.0),
        defocus_px=rng.uniform(0, 2.5) if rng.random() < 0.15 else 0,
    )


def _region(scene: Scene, edge_px: float, rng: np.random.Generator) -> Region:
    side = scene.settings.strip_side
    full_length, full_depth = (PICTURE.width, PICTURE.height)[:: 1 if side.horizontal else -1]
    depth = int(np.clip(rng.normal(175, 50), 60, 290))
    length = int(full_length * (1 - 0.75 * rng.random() ** 2))
    share = rng.beta(2, 2) if rng.random() < 0.92 else rng.choice([-0.3, 1]) + rng.uniform(0, 0.3)
    across = int(np.clip(edge_px - share * depth, 0, full_depth + 40 - depth))
    along = int(rng.integers(0, full_length - length + 1))
    return Region(
        Box(along, across, length, depth) if side.horizontal else Box(across, along, depth, length), side
    )


def _lesson(scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    moment = _moment(scene, rng)
    region = _region(scene, scene.edge(moment).position_px, rng)
    picture = compressed(scene.render(moment, region.box), int(rng.uniform(25, 95)))
    if combed(picture) or rng.random() < (0.9 if scene.interlaced else 0.03):
        picture = one_field(picture, region.box.y % 2)
    alone = Region(Box(0, 0, region.box.width, region.box.height), region.strip_side)
    rows = marked_rows(scene.edge(moment, region.box), region).astype(np.float32)

    clear = alone.upright(scene.clarity(moment, region.box))
    clear = cv2.resize(clear, (MARKS, ROWS), interpolation=cv2.INTER_AREA)
    clarity = clear[np.clip(rows, 0, ROWS - 1).astype(int), np.arange(MARKS)]
    axis = 0 if region.strip_side.horizontal else 1
    share = (region.box.centre[axis] + ALONG * region.size[0]) / (PICTURE.width, PICTURE.height)[axis]
    steel = (moment.span[0] < share) & (share < moment.span[1]) & moment.present & (rows < ROWS - 4)
    clarity *= steel & (rows > 3)
    if (clarity > SEEN / 2).sum() >= 3:
        view = Status.OK
    elif np.median(clear) < SEEN:
        view = Status.OBSCURED
    elif steel.sum() < 3:
        view = Status.NO_STRIP
    else:
        view = Status.EDGE_OUTSIDE if np.median(rows) <= 3 else Status.OBSCURED
    return binned(picture, alone), rows, clarity, VIEWS.index(view)
