"""Made-up good surfaces of every sort: ground, cast, stained, scratched. Grey levels are floats around 1."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from millsight.core.geometry import Picture
from millsight.slab.network import Plane

Floats = NDArray[np.float64]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def noise(random: Generator, side: int, grain_x: float, grain_y: float | None = None) -> Plane:
    """A square of smooth noise of about unit spread, with grains of the given size in pixels."""
    shape = (int(side / (grain_y or grain_x)) + 2, int(side / grain_x) + 2)
    return cv2.resize(random.standard_normal(shape, np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def turned(random: Generator, picture: Plane, zoom: float, degrees: float) -> Plane:
    """A square picture, turned about a random place."""
    centre = random.random(2) * len(picture)
    matrix = cv2.getRotationMatrix2D(tuple(centre), degrees, zoom)
    matrix[:, 2] += len(picture) / 2 - centre
    return cv2.warpAffine(picture, matrix, picture.shape, borderMode=cv2.BORDER_REFLECT)


def blob(random: Generator, side: int, radius: float, centre: ArrayLike) -> Plane:
    """A square with a ragged blob of ones in it."""
    angles = np.linspace(0, 2 * np.pi, random.integers(3, 20), endpoint=False)
    reach = radius * np.exp(random.normal(0, random.uniform(0.08, 0.3), len(angles)))
    outline = reach * (np.cos(angles) + 1j * np.sin(angles) * random.uniform(0.35, 1))
    outline *= np.exp(1j * random.uniform(0, np.pi))
    points = np.column_stack([outline.real, outline.imag]) + np.asarray(centre)
    canvas = np.zeros((side, side), np.uint8)
    return cv2.fillPoly(canvas, [(16 * points).astype(np.int32)], 255, cv2.LINE_AA, 4) * np.float32(1 / 255)


def stroke(side: int, middle: Floats, headings: Floats, step_px: float) -> Plane:
    """A square with a hairline of ones in it, which takes one step in each direction."""
    points = step_px * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)
    points += middle - points.mean(axis=0)
    canvas = np.zeros((side, side), np.uint8)
    line = cv2.polylines(canvas, [(16 * points).astype(np.int32)], False, 255, 1, cv2.LINE_AA, 4)
    return line * np.float32(1 / 255)


def texture(random: Generator, side: int) -> Plane:
    """The logarithm of a finish: grain, streaks, speckles and cells."""
    surface = np.zeros((side, side), np.float32)
    streaky = random.choice([0.0, 0.4, 0.8])
    for layer_number in range(random.integers(3, 7)):
        grain = log_uniform(random, 1, 14 if layer_number else 2.5)
        if random.random() < streaky:
            layer = noise(random, side, grain**0.7, grain * log_uniform(random, 3, 150))
            layer *= 1 + random.uniform(0, 0.6) * noise(random, side, 1.5, log_uniform(random, 1.5, 8))
        else:
            layer = noise(random, side, grain) + 0.5 * noise(random, side, 1 + grain / 2.3)
        if (sort := random.random()) < 0.3:
            layer = np.clip(layer - random.uniform(0.3, 2), 0, 0.8) * random.choice([-2.0, 3.0]).item()
        elif sort < 0.36:
            layer = 1.5 * np.minimum(np.abs(layer), 0.8)
        if random.random() < 0.5:
            patchiness = random.uniform(0.2, 0.7)
            layer *= np.exp(patchiness * noise(random, side, log_uniform(random, 40, 120)) - 0.2)
        surface += layer * log_uniform(random, 0.012, 0.11) / grain**0.35
    if not streaky and random.random() < 0.5:  # Cast, sintered or blasted.
        grain = log_uniform(random, 1.5, 5)
        pores = noise(random, side, grain * log_uniform(random, 0.6, 1.7), grain)
        pores -= random.uniform(0, 1.5) * np.maximum(-pores - 1, 0)
        surface += pores * log_uniform(random, 0.03, 0.12)
    if random.random() < 0.4:
        degrees = random.normal(0, 2) if random.random() < 0.6 else random.uniform(0, 180)
        surface = turned(random, surface, 1, degrees)
    return surface


def _wear(random: Generator, side: int) -> Plane:
    """Dust, fine scratches and dried drops, in units of the surface's roughness. None of it is a fault."""
    wear = np.zeros((side, side), np.float32)
    for _ in range(int(log_uniform(random, 1, 40)) - 1):
        speck = blob(random, side, log_uniform(random, 0.4, 2.0), random.random(2) * side)
        wear += speck * (log_uniform(random, 1, 4) * (-1 if random.random() < 0.6 else 1))
    for _ in range(int(log_uniform(random, 0.5, 20))):
        turns = random.normal(random.normal(0, 0.15), log_uniform(random, 0.01, 0.3), 12)
        middle, heading = random.random(2) * side, random.uniform(0, 7)
        line = stroke(side, middle, heading + turns.cumsum(), log_uniform(random, 0.6, 9))
        line *= np.clip(0.7 + 0.5 * noise(random, side, 7), 0, 1.2)
        line = cv2.GaussianBlur(line, (0, 0), log_uniform(random, 0.4, 2.5))
        strength = log_uniform(random, 0.6, 2) / max(line.max(), 0.1)
        wear += line * (strength * (-1 if random.random() < 0.6 else 1.5))
    for _ in range(int(log_uniform(random, 0.5, 8))):
        radius = log_uniform(random, 4, 50)
        stain = cv2.GaussianBlur(blob(random, side, radius, random.random(2) * side), (0, 0), 1 + radius / 8)
        wear += stain * random.normal(-0.3, 0.8)
    return wear


def _with_edge(random: Generator, picture: Plane) -> Plane:
    """With a part's edge down its left side: bevels that catch the light, and the dark beyond."""
    side = len(picture)
    rows = np.linspace(-1, 1, side, dtype=np.float32)[:, None]
    wobble = noise(random, side, side, log_uniform(random, 3, 80))[:, :1] * log_uniform(random, 0.05, 0.9)
    start = log_uniform(random, 3, 50) - 4 + random.normal(0, 2) * rows + random.normal(0, 2) * rows**2
    inside = np.arange(side, dtype=np.float32) - (start + wobble).astype(np.float32)
    for _ in range(random.integers(4)):
        band = np.exp(-(((inside - log_uniform(random, 1, 40)) / log_uniform(random, 1, 14)) ** 2))
        picture = picture * np.exp(band * random.normal(-0.1, 0.35) * (1 + 0.3 * noise(random, side, 50, 50)))
    beyond = log_uniform(random, 0.02, 0.45) * np.exp(0.5 * texture(random, side))
    return beyond + np.clip(inside / log_uniform(random, 0.8, 5), 0, 1) * (picture - beyond)


def surface(random: Generator, side: int) -> Picture:
    """A square photograph of a good part."""
    finish = texture(random, side)
    finish += _wear(random, side) * (0.02 + float(finish.std()))
    light = noise(random, side, log_uniform(random, 40, 250), log_uniform(random, 80, 500))
    gloss = np.exp(light * random.uniform(0, 0.4))
    picture = np.exp(finish * gloss + light * log_uniform(random, 0.03, 0.4))
    for _ in range(4):
        picture = np.rot90(_with_edge(random, picture) if random.random() < 0.25 else picture)
    picture = np.ascontiguousarray(picture.T if random.random() < 0.35 else picture, np.float32)
    picture = cv2.GaussianBlur(picture, (5, 5), log_uniform(random, 0.25, 1.1)) * log_uniform(random, 35, 210)
    picture += random.standard_normal(picture.shape, np.float32) * log_uniform(random, 0.3, 2.5)
    return np.clip(picture, 0, 255).astype(np.uint8)
