"""Made-up textures, and made-up faults to draw on any texture. Grey levels are floats around 1."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from millsight.slab.network import Plane


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def noise(random: Generator, side: int, grain_x: float, grain_y: float) -> Plane:
    """A square of smooth noise of about unit spread, with grains of the given size in pixels."""
    shape = (int(side / grain_y) + 2, int(side / grain_x) + 2)
    return cv2.resize(random.standard_normal(shape, np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def turned(random: Generator, picture: Plane, side: int, zoom: float, degrees: float) -> Plane:
    """A square from a random place in `picture`."""
    centre = random.random(2) * picture.shape[::-1]
    matrix = cv2.getRotationMatrix2D(tuple(centre), degrees, zoom)
    matrix[:, 2] += side / 2 - centre
    return cv2.warpAffine(picture, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)


def texture(random: Generator, side: int) -> Plane:
    """A surface of grain, streaks and speckles under uneven light."""
    surface = np.zeros((side, side), np.float32)
    for _ in range(random.integers(2, 6)):
        grain = log_uniform(random, 1, 12)
        stretch = log_uniform(random, 2, 80) if random.random() < 0.45 else 1
        layer = noise(random, side, grain, grain * stretch)
        if random.random() < 0.35:
            layer = np.clip(layer - random.uniform(0.3, 2), 0, 0.5) * random.choice([-4.0, 4.0]).item()
        if random.random() < 0.3:
            layer *= np.maximum(1 + 0.6 * noise(random, side, 60, 60), 0)
        surface += layer * log_uniform(random, 0.01, 0.13) / grain**0.3
    if random.random() < 0.3:
        surface = turned(random, surface, side, 1, random.uniform(0, 180))
    light = noise(random, side, log_uniform(random, 30, 200), log_uniform(random, 50, 400))
    return np.exp(surface + light * log_uniform(random, 0.02, 0.25))


def _crack(random: Generator, side: int) -> NDArray[np.uint8]:
    headings = random.uniform(0, 2 * np.pi) + random.normal(0, log_uniform(random, 0.03, 0.4), 12).cumsum()
    headings += random.normal(0, random.uniform(0, 0.5), 12)
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * log_uniform(random, 1.5, 12)
    points = steps.cumsum(axis=0)
    points += random.random(2) * side - points.mean(axis=0)
    shape = np.zeros((side, side), np.uint8)
    return cv2.polylines(
        shape, [points.astype(np.int32)], False, 255, int(random.choice([1, 1, 2, 3])), cv2.LINE_AA
    )


def patch(random: Generator, side: int, radius: float, centre: ArrayLike) -> NDArray[np.uint8]:
    """A square with a ragged blob of 255 in it."""
    angles = np.linspace(0, 2 * np.pi, random.integers(3, 14), endpoint=False)
    reach = radius * np.exp(random.normal(0, 0.25, len(angles)))
    outline = reach * (np.cos(angles) + 1j * np.sin(angles) * random.uniform(0.35, 1))
    outline *= np.exp(1j * random.uniform(0, np.pi))
    points = np.column_stack([outline.real, outline.imag]) + np.asarray(centre)
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [points.astype(np.int32)], 255, cv2.LINE_AA)


def _other_finish(random: Generator, picture: Plane) -> Plane:
    """The same light on another surface: smoother, rougher, turned or foreign."""
    side = len(picture)
    light = cv2.blur(picture, (15, 15))
    grain = picture - light
    match random.integers(4):
        case 0:
            grain = cv2.blur(grain, (3, 3)) * random.uniform(0, 0.6)
        case 1:
            grain = grain * random.uniform(1.6, 3)
        case 2:
            grain = turned(random, grain, side, log_uniform(random, 0.8, 2.5), random.uniform(20, 160))
        case _:
            foreign = texture(random, side)
            grain = (foreign / cv2.blur(foreign, (15, 15)) - 1) * light
    return (light + grain) * float(np.exp(random.normal(0, 0.15)))


def add_mark(random: Generator, picture: Plane) -> tuple[Plane, NDArray[np.bool_]]:
    """Draw a crack, a pit, a stain or a patch of another finish on a square. Returns it and the mask."""
    side, choice = len(picture), random.random()
    if choice < 0.3:
        shape = _crack(random, side)
    else:
        radius = log_uniform(random, 2.5, 20) if choice < 0.65 else log_uniform(random, 12, side)
        shape = patch(random, side, radius, random.random(2) * side)
    if choice < 0.65:
        roughness = float(np.abs(picture - cv2.blur(picture, (9, 9))).mean() / max(picture.mean(), 0.05))
        depth = (0.12 + 2.5 * roughness) * log_uniform(random, 1, 4) * (-1 if random.random() < 0.8 else 1)
        grain = log_uniform(random, 2, 12)
        marked = picture * np.exp(depth * (1 + random.uniform(0, 0.6) * noise(random, side, grain, grain)))
    else:
        marked = _other_finish(random, picture)
    cover = cv2.GaussianBlur(shape.astype(np.float32) / 255, (0, 0), random.uniform(0.3, 1.2))
    return picture + cover * (marked - picture), shape > 60
