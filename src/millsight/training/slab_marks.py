"""Made-up faults, to draw on any surface. Grey levels are floats around 1."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from millsight.slab.network import Plane
from millsight.training.slab_surfaces import Floats, blob, log_uniform, noise, stroke, texture, turned

Marked = tuple[Plane, Plane]
"""A square with a mark, and how much of each pixel the mark covers."""

AT_EDGE = 0.3
"""The share of marks that start at the part's edge or the frame's border, where one is in view."""


def _softened(random: Generator, shape: Plane) -> Plane:
    return cv2.GaussianBlur(shape, (0, 0), log_uniform(random, 0.35, 1.6))


def _heading(random: Generator) -> float:
    """Half of all lines run along or across the rolling direction, where streaks hide them best."""
    if random.random() < 0.5:
        return random.uniform(0, 2 * math.pi)
    return random.normal(math.pi / 2 * random.integers(4), 0.06)


def _shaded(random: Generator, picture: Plane, cover: Plane, depth: float) -> Plane:
    """With a hollow: dark, or now and then glinting, and often with one lip that catches the light."""
    side = len(picture)
    shade = cover * (1 + random.uniform(0, 0.45) * noise(random, side, log_uniform(random, 2, 14)))
    if random.random() < 0.35:
        lip = np.roll(cover, random.integers(-2, 3, 2).tolist(), (0, 1))
        shade -= random.uniform(0.2, 0.8) * np.maximum(lip - cover, 0)
    return picture * np.exp(shade * (-depth if random.random() < 0.88 else 0.7 * depth))


def _crack(random: Generator, picture: Plane, at: Floats, depth: float) -> Marked:
    side = len(picture)
    headings = _heading(random) + random.normal(0, log_uniform(random, 0.015, 0.25), 24).cumsum()
    headings += random.normal(0, log_uniform(random, 0.08, 0.7), 24)
    line = stroke(side, at, headings, log_uniform(random, 0.9, 6))
    least = log_uniform(random, 0.3, 1.4)
    narrow, wide = (
        np.minimum(cv2.GaussianBlur(line, (0, 0), width) * (0.7 + 1.8 * width), 1)
        for width in (least, 1.8 * least)
    )
    cover = narrow + (wide - narrow) * np.clip(0.4 + 0.5 * noise(random, side, 20), 0, 1)
    # It gapes here and closes there.
    gape = np.clip(0.9 + random.uniform(0, 0.45) * noise(random, side, log_uniform(random, 3, 20)), 0.1, 1.5)
    return _shaded(random, picture, cover * gape, 0.85 * depth), cover


def _pit(random: Generator, picture: Plane, at: Floats, depth: float) -> Marked:
    radius = log_uniform(random, 3, 20)
    cover = _softened(random, blob(random, len(picture), radius, at))
    return _shaded(random, picture, cover, depth * (1.2 if radius < 6 else 0.85)), cover


def _spall(random: Generator, picture: Plane, at: Floats, depth: float) -> Marked:
    """A flake has broken off, and left a facet with a grain and a rim of its own."""
    side = len(picture)
    cover = _softened(random, blob(random, side, log_uniform(random, 6, 50), at))
    tilt = noise(random, side, log_uniform(random, 5, 30)) * random.uniform(0, 0.5) + random.normal(-0.5, 0.4)
    marked = picture + cover * (_other_finish(random, picture) * np.exp(tilt * min(depth, 0.8)) - picture)
    rim = cv2.GaussianBlur(cover, (0, 0), random.uniform(0.6, 2))
    rim *= 4 * (1 - rim) * np.clip(0.6 + 0.6 * noise(random, side, 20), 0, 1.3)
    return marked * np.exp(-rim * depth * random.uniform(0.2, 1)), cover


def _patch(random: Generator, picture: Plane, at: Floats, depth: float) -> Marked:
    side = len(picture)
    cover = _softened(random, blob(random, side, log_uniform(random, 12, side), at))
    finish = _other_finish(random, picture) * float(np.exp(depth * random.normal(0, 0.3)))
    return picture + cover * (finish - picture), cover


def _seam(random: Generator, picture: Plane, at: Floats, depth: float) -> Marked:
    """The finish changes along a line. Either side could be the bad one, so the line is the mark."""
    side = len(picture)
    rows, columns = np.indices(picture.shape, np.float32)
    heading = _heading(random)
    beyond = (columns - at.item(0)) * math.sin(heading) - (rows - at.item(1)) * math.cos(heading)
    beyond += noise(random, side, log_uniform(random, 8, 100)) * log_uniform(random, 0.3, 3)
    cover = np.clip(0.5 + beyond / log_uniform(random, 1, 10), 0, 1)
    finish = _other_finish(random, picture) * float(np.exp(depth * random.normal(0, 0.4)))
    return picture + cover * (finish - picture), (np.abs(beyond) < 4).astype(np.float32)


def _other_finish(random: Generator, picture: Plane) -> Plane:
    """The same light on another surface: smoother, rougher, turned, streaked or foreign."""
    light = cv2.blur(picture, (15, 15))
    grain = picture - light
    match random.integers(5):
        case 0:
            grain = cv2.blur(grain, (3, 3)) * random.uniform(0, 0.6)
        case 1:
            grain = grain * random.uniform(1.8, 3)
        case 2:
            grain = turned(random, grain, log_uniform(random, 0.8, 2.5), random.uniform(20, 160))
        case 3:
            streaks = noise(random, len(picture), log_uniform(random, 1.2, 4), log_uniform(random, 20, 200))
            streaks = streaks if random.random() < 0.7 else streaks.T
            grain += streaks * grain.std() * random.uniform(0.8, 2.5)
        case _:
            grain = 1.4 * texture(random, len(picture)) * light
    return light + grain


MARKS: dict[Callable[[Generator, Plane, Floats, float], Marked], float] = {
    _crack: 0.36,
    _pit: 0.22,
    _spall: 0.16,
    _patch: 0.14,
    _seam: 0.12,
}


def add_mark(random: Generator, picture: Plane, steel: NDArray[np.bool_]) -> tuple[Plane, NDArray[np.bool_]]:
    """Draw a crack, a pit, a spall or a change of finish on a square. Returns it and the mask."""
    side = len(picture)
    at = random.random(2) * side
    if random.random() < AT_EDGE:
        inner = cv2.erode(steel.view(np.uint8), np.ones((9, 9), np.uint8))
        if len(rim := np.argwhere(steel > inner)):
            at = rim[random.integers(len(rim)), ::-1].astype(np.float64)
    roughness = float(np.abs(picture - cv2.blur(picture, (9, 9))).mean() / max(picture.mean(), 0.05))
    depth = (0.13 + 3 * roughness) * log_uniform(random, 1, 3.5)
    draw = list(MARKS)[random.choice(len(MARKS), p=list(MARKS.values()))]
    marked, cover = draw(random, picture, at, depth)
    return np.where(steel, marked, picture), cover > 0.25
