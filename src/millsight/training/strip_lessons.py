"""Lessons for the edge network: regions of simulated moments, and variations on a real camera's frames."""

from collections.abc import Iterable, Iterator
from functools import reduce

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from millsight.core.geometry import Box, Picture, Side
from millsight.simulate.strip_drawing import blended, clouds, flat
from millsight.simulate.strip_scene import PICTURE, Moment, Scene
from millsight.strip.edge import ALONG, COLUMNS, MARKS, ROWS, UNKNOWN_TABLE, VIEWS, binned, marked_rows
from millsight.strip.empty_table import shaken
from millsight.strip.method import Edge, Pose, Region
from millsight.strip.results import Status
from millsight.training.strip_network import SEEN, Lessons

FIRST_SCENE = 10**9
"""Training takes its scenes from here up, so that any seed a user types is a mill it has not seen."""
LESSONS_PER_SCENE = 8
POSE_ERROR_PX = 0.15
STEAMY_SHARE = 0.35
"""Of a real camera's lessons. Its clear frames alone would teach the network always to answer."""

Lesson = tuple[Picture, NDArray[np.float32], NDArray[np.float32], int]
"""One row of `Lessons`."""


def simulated_lessons(scenes: Iterable[int]) -> list[Lesson]:
    cv2.setNumThreads(1)
    lessons: list[Lesson] = []
    for number in scenes:
        rng = np.random.default_rng([number, 3])
        # The network sees every region upright, so one other side is enough: it turns the interlacing.
        side = Side.BOTTOM if rng.random() < 0.85 else Side.RIGHT
        scene = Scene(FIRST_SCENE + number, side, both_edges=rng.random() < 0.15)
        lessons += _scene_lessons(scene, rng)
    return lessons


def stacked(lessons: Iterable[Lesson]) -> Lessons:
    return Lessons(*map(np.array, zip(*lessons, strict=True)))


def camera_lesson(
    picture: Picture,
    region: Region,
    edge: Edge | None,
    rng: np.random.Generator,
    table: Picture = UNKNOWN_TABLE,
) -> Lesson:
    """`region` of a picture that shows `edge` or no strip: moved, zoomed, sheared, at times steamy."""
    length, depth = region.size
    zoom, stretch = np.exp(rng.normal(0, 0.08)), rng.uniform(0.85, 1)
    shift, slide, shear = rng.normal(0, (0.17, 0.02, 0.025))

    # The lesson's corners, and where they are in the region. Both run from -0.5 to 0.5, along and down.
    corners = np.array([(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5)])
    places = corners @ [[stretch, shear], [0, zoom]] + (slide, shift)

    def cut(source: Picture, points: ArrayLike, size: tuple[int, int]) -> Picture:
        targets = (corners + 0.5) * size - 0.5
        matrix = cv2.getAffineTransform(np.array(points, np.float32), targets.astype(np.float32))
        return cv2.warpAffine(source, matrix, size, borderMode=cv2.BORDER_REPLICATE)

    seen_at = [
        region.point(region.edge((down + 0.5) * depth - 0.5).position_px, along * length)
        for along, down in places
    ]
    size = 4 * COLUMNS, ROWS * max(round(depth / ROWS), 1)
    view = binned(cut(picture, seen_at, size), Region(Box(0, 0, *size), Side.BOTTOM))
    table = cut(table, (places + 0.5) * (COLUMNS, ROWS) - 0.5, (COLUMNS, ROWS))
    rows = np.zeros(MARKS)
    if edge:
        down = (marked_rows(edge, region, stretch * ALONG + slide) + 0.5) / ROWS - 0.5
        rows = ((down - shift - shear * ALONG) / zoom + 0.5) * ROWS - 0.5
    clear = np.ones((ROWS, COLUMNS), np.float32)
    if rng.random() < STEAMY_SHARE:
        clear = np.exp(-9 * rng.random() ** 3 * np.exp(0.5 * clouds(rng, (ROWS, COLUMNS), (70, 8))))
        glow = rng.random()
        vapour = glow * np.percentile(view, 80, axis=(0, 1)) + (1 - glow) * rng.uniform(90, 215)
        view = blended(view, flat(view.shape, vapour), 1 - clear)
        view = cv2.add(view, rng.normal(0, 1.2, view.shape), dtype=cv2.CV_8U)
    return _labelled(view, table, rows, clear, np.full(MARKS, edge is not None))


def _moment(scene: Scene, rng: np.random.Generator) -> Moment:
    # The setpoint, on which every later value rests, is taken with the guide against the strip.
    offsets_mm = [scene.guide_mm - rng.exponential(14), rng.uniform(-130, scene.guide_mm)]
    # A rail that the strip nearly covers is the easiest thing to take for its edge.
    rails_mm = [mm for mm in scene.rails_mm if -130 < mm < scene.guide_mm] or offsets_mm[1:]
    offsets_mm.append(rng.choice(rails_mm) - rng.exponential(10))
    ends = (0.0, rng.random()) if rng.random() < 0.5 else (rng.random(), 1.0)
    return Moment(
        rng.uniform(0, 500),
        offset_mm=rng.choice(offsets_mm, p=[0.3, 0.4, 0.3]),
        present=rng.random() < 0.85,
        whiteout=rng.uniform(0.1, 1) if rng.random() < 0.22 else 0,
        drift_mm_s=rng.normal(0, 40),
        angle_deg=rng.normal(0, 0.5) if rng.random() < 0.85 else rng.normal(0, 7),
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


def _scene_lessons(scene: Scene, rng: np.random.Generator) -> Iterator[Lesson]:
    moments = [_moment(scene, rng) for _ in range(LESSONS_PER_SCENE)]
    regions = [_region(scene, scene.edge(moment).position_px, rng) for moment in moments]
    empty = Moment(rng.uniform(0, 500), present=False, whiteout=0.5 * rng.random() ** 4)
    window = reduce(Box.union, (region.box for region in regions))
    hall = _compressed(scene.render(empty, window), rng)
    for moment, region in zip(moments, regions, strict=True):
        table = binned(hall, Region(region.box.moved(-window.x, -window.y), region.strip_side))
        shake = scene.shake(empty, moment, region.box)
        x, y = rng.laplace((shake.shift_x_px, shake.shift_y_px), POSE_ERROR_PX).tolist()
        yield _lesson(scene, moment, region, shaken(table, region, Pose(x, y, shake.turn_rad)), rng)


def _lesson(scene: Scene, moment: Moment, region: Region, table: Picture, rng: np.random.Generator) -> Lesson:
    picture = _compressed(scene.render(moment, region.box), rng)
    alone = Region(Box(0, 0, region.box.width, region.box.height), region.strip_side)
    rows = np.mean([marked_rows(scene.edge(field, region.box), region) for field in scene.fields(moment)], 0)
    clear = alone.upright(scene.clarity(moment, region.box))
    axis = 0 if region.strip_side.horizontal else 1
    share = (region.box.centre[axis] + ALONG * region.size[0]) / (PICTURE.width, PICTURE.height)[axis]
    steel = (moment.span[0] < share) & (share < moment.span[1]) & moment.present
    return _labelled(binned(picture, alone), table, rows, clear, steel)


def _compressed(picture: Picture, rng: np.random.Generator) -> Picture:
    """`picture` after a trip through H.264, which smooths what is dim and halves the colour's resolution."""
    rows, columns = picture.shape[:2]
    top, left = rng.integers(0, 8, 2).tolist()  # So that the codec's blocks fall anywhere.
    padded = cv2.copyMakeBorder(
        picture, top, (top + rows) % 2, left, (left + columns) % 2, cv2.BORDER_REFLECT
    )
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = padded.shape[:2]
    encoder.pix_fmt, encoder.thread_count, decoder.thread_count = "yuv420p", 1, 1
    encoder.options = {"qp": str(rng.integers(18, 38)), "preset": "superfast", "tune": "zerolatency"}
    [packet] = encoder.encode(
        av.VideoFrame.from_ndarray(padded, "rgb24").reformat(format="yuv420p", threads=1)
    )
    [frame] = decoder.decode(packet) + decoder.decode(None)
    return Box(left, top, columns, rows).crop(frame.reformat(format="rgb24", threads=1).to_ndarray())


def _labelled(
    picture: Picture, table: Picture, rows: NDArray, clear: NDArray, steel: NDArray[np.bool_]
) -> Lesson:
    """`clear` is the share of light that gets through in each place; `steel` marks columns with strip."""
    clear = cv2.resize(clear, (MARKS, ROWS), interpolation=cv2.INTER_AREA)
    clarity = clear[np.clip(rows, 0, ROWS - 1).astype(int), np.arange(MARKS)]
    steel = steel & (rows < ROWS - 4)
    clarity *= steel & (rows > 3)
    if (clarity > SEEN / 2).sum() >= 3:
        view = Status.OK
    elif np.median(clear) < SEEN:
        view = Status.OBSCURED
    elif steel.sum() < 3:
        view = Status.NO_STRIP
    else:
        view = Status.EDGE_OUTSIDE if np.median(rows) <= 3 else Status.OBSCURED
    return np.stack([picture, table]), rows.astype(np.float32), clarity, VIEWS.index(view)
