"""Scarfing faults, as the paper describes them, and the harmless marks that look like them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture, Side
from millsight.simulate.slab_outline import Outline
from millsight.simulate.slab_surface import PX_PER_MM, Field, smooth_noise

SMALLEST_FAULT_MM = 10.0
REACH_PX = 440
"""No look-alike reaches further than this from its middle."""

PAD_PX = 8

FAULT_LOOKS = (
    ((0.6, 0.88), (0.11, 0.22), 0.6),
    ((0.88, 1.1), (0.17, 0.25), 0.2),
    ((1.1, 1.3), (0.11, 0.22), 0.2),
)
"""Ranges of brightness and roughness, and how often. One fault in five differs in its texture alone."""

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Mark:
    """A change in how much light a patch of the surface returns."""

    box: Box
    gain: Field
    mask: NDArray[np.bool_] | None = None
    """For a fault, its pixels."""

    def draw(self, picture: Picture, window: Box) -> None:
        if shared := self.box.intersection(window):
            patch = shared.moved(-window.x, -window.y).crop(picture)
            gain = shared.moved(-self.box.x, -self.box.y).crop(self.gain)
            patch[:] = cv2.multiply(patch, gain, dtype=cv2.CV_8U)


def edge_fault(rng: np.random.Generator, outline: Outline, side: Side, row: float) -> Mark:
    """T3SF: a wedge under an edge line that leaves the edge at 20 to 80 degrees. Some are torn out."""
    length, angle = _size_px(rng, 55), np.radians(rng.uniform(20, 80))
    inwards = 1 if side is Side.LEFT else -1
    depth, drop = length * np.sin(angle), length * np.cos(angle)
    height = max(drop + rng.uniform(0.1, 0.45) * length, SMALLEST_FAULT_MM * PX_PER_MM + 2)
    top, foot = (np.array([outline.edges[side](y) - 2 * inwards, y]) for y in (row, row + height))
    tip = top + np.array([inwards * (depth + 2), drop])
    line = _ragged(rng, top, tip)
    outside = np.array([foot, top]) - [inwards * PAD_PX, 0]
    fault = _unscarfed(rng, np.vstack([line, _ragged(rng, tip, foot), outside]), [line])
    box = fault.box
    edge = outline.edge_columns(side, np.arange(box.y, box.bottom))[:, None]
    on_steel = inwards * (np.arange(box.x, box.right) - edge) >= 0
    if rng.random() < 0.2:
        torn = np.vstack([_ragged(rng, top, top + rng.uniform(0.4, 0.9) * (tip - top)), [foot], outside])
        fault.gain[_filled(box, torn) > 0] *= rng.uniform(0.05, 0.3)
    return Mark(box, fault.gain, np.asarray(fault.mask) & on_steel)


def middle_fault(rng: np.random.Generator, column: float, row: float) -> Mark:
    """T2SF: unscarfed steel that spreads from a point towards the edges, between diagonal boundaries."""
    height = _size_px(rng, 140)
    apex = np.array([column, row])
    left, right = (
        apex + height * np.array([sign * np.tan(np.radians(rng.uniform(18, 45))), rng.uniform(1, 1.2)])
        for sign in (-1, 1)
    )
    lines = [_ragged(rng, left, apex), _ragged(rng, apex, right)]
    return _unscarfed(rng, np.vstack([*lines, _ragged(rng, right, left)]), lines)


def start_fault(rng: np.random.Generator, outline: Outline, column: float) -> Mark:
    """T1SF: an unscarfed band that runs down from the head, where it breaks the bright line."""
    width, length = _size_px(rng, 80), PX_PER_MM * rng.uniform(35, 160)
    left, right = (np.array([x, outline.head(x) + 2]) for x in (column, column + width))
    taper = rng.uniform(0, 0.25) * width
    left_foot, right_foot = left + np.array([taper, length]), right + np.array([-taper, length])
    lines = [_ragged(rng, left_foot, left), _ragged(rng, right, right_foot)]
    return _unscarfed(rng, np.vstack(lines), lines)


def look_alike(rng: np.random.Generator, column: float, row: float) -> Mark:
    """A flake of scale, a scratch, a stain, a mottled patch, spatter or a ridge between nozzles."""
    marks = (_flake, _scratch, _stain, _mottle, _spatter, _ridge)
    mark = marks[rng.choice(len(marks), p=[0.36, 0.28, 0.1, 0.1, 0.1, 0.06])]
    return mark(rng, np.array([column, row]))


def _unscarfed(rng: np.random.Generator, polygon: Points, lines: list[Points]) -> Mark:
    """Rough steel, darker, brighter or as bright as the rest, with a lip along `lines`."""
    box = _around(polygon)
    inside = _filled(box, polygon)
    tones, roughnesses, _ = FAULT_LOOKS[rng.choice(len(FAULT_LOOKS), p=[look[2] for look in FAULT_LOOKS])]
    tone, roughness, grain_px = rng.uniform(*tones), rng.uniform(*roughnesses), rng.uniform(2.0, 3.5)
    rough = tone * (1 + roughness * smooth_noise(rng, inside.shape, grain_px, grain_px))
    gain = 1 + _blurred(inside, 1.2) * (rough - 1)
    lip = _blurred(_stroked(box, lines, int(rng.integers(2, 5))), 1.0)
    gain += lip * (rng.uniform(1.15, 1.55) - gain)
    return Mark(box, gain.astype(np.float32), inside > 0)


def _flake(rng: np.random.Generator, middle: Points) -> Mark:
    corners = int(rng.integers(5, 12))
    around = 2 * np.pi * (np.arange(corners) + rng.uniform(0, 0.7, corners)) / corners
    radii = PX_PER_MM * rng.uniform(2, 14) * rng.uniform(0.7, 1, corners)
    flat = radii * (np.cos(around) + 1j * rng.uniform(0.3, 0.9) * np.sin(around))
    turned = flat * np.exp(1j * rng.uniform(0, np.pi))
    polygon = middle + np.column_stack([turned.real, turned.imag])
    box = _around(polygon)
    return _tinted(box, _blurred(_filled(box, polygon), rng.uniform(1, 2.5)), _contrast(rng, 0.3))


def _scratch(rng: np.random.Generator, middle: Points) -> Mark:
    angle = rng.uniform(0, np.pi)
    half = _size_px(rng, 80) / 2 * np.array([np.cos(angle), np.sin(angle)])
    line = _ragged(rng, middle - half, middle + half)
    box = _around(line)
    return _tinted(box, _blurred(_stroked(box, [line], int(rng.integers(2, 7))), 1.0), _contrast(rng, 0.6))


def _stain(rng: np.random.Generator, middle: Points) -> Mark:
    box, weight = _soft_patch(rng, middle, 30)
    return _tinted(box, weight, -rng.uniform(0.15, 0.4))


def _mottle(rng: np.random.Generator, middle: Points) -> Mark:
    box, weight = _soft_patch(rng, middle, 20)
    grain_px = rng.uniform(2.0, 5.0)
    return _tinted(box, weight * smooth_noise(rng, weight.shape, grain_px, grain_px), rng.uniform(0.05, 0.11))


def _spatter(rng: np.random.Generator, middle: Points) -> Mark:
    drops = middle + PX_PER_MM * rng.uniform(4, 15) * rng.uniform(-1, 1, (rng.integers(3, 12), 2))
    box = _around(drops)
    dots = _stroked(box, [np.array([drop, drop + 1]) for drop in drops], int(rng.integers(3, 9)))
    return _tinted(box, _blurred(dots, 1.2), _contrast(rng, 0.7))


def _ridge(rng: np.random.Generator, middle: Points) -> Mark:
    half = int(rng.uniform(0.3, 1) * REACH_PX)
    across = np.linspace(-3, 3, 2 * int(rng.integers(8, 24)))
    profile = np.outer(np.hanning(2 * half) ** 0.5, across * np.exp(0.5 - across**2 / 2))
    box = Box(int(middle[0]), int(middle[1]) - half, len(across), 2 * half)
    return _tinted(box, profile.astype(np.float32), _contrast(rng, 0.5) / 2)


def _soft_patch(rng: np.random.Generator, middle: Points, largest_mm: float) -> tuple[Box, Field]:
    half_x, half_y = (PX_PER_MM * rng.uniform(6, largest_mm, 2)).astype(int)
    box = Box(int(middle[0] - half_x), int(middle[1] - half_y), int(2 * half_x), int(2 * half_y))
    x, y = (np.linspace(-1, 1, side, dtype=np.float32) for side in (box.width, box.height))
    return box, np.clip(2 * (1 - x**2 - y[:, None] ** 2), 0, 1) ** 2


def _tinted(box: Box, weight: Field, contrast: float) -> Mark:
    return Mark(box, 1 + np.float32(contrast) * weight)


def _contrast(rng: np.random.Generator, share_bright: float) -> float:
    return rng.uniform(0.15, 0.45) * (1 if rng.random() < share_bright else -1)


def _size_px(rng: np.random.Generator, largest_mm: float) -> float:
    """Evenly spread in its logarithm, so that small ones are common."""
    return PX_PER_MM * SMALLEST_FAULT_MM * (largest_mm / SMALLEST_FAULT_MM) ** rng.random()


def _ragged(rng: np.random.Generator, start: Points, end: Points) -> Points:
    line = np.linspace(start, end, 9)
    line[1:-1] += rng.normal(0, min(0.012 * np.hypot(*(end - start)), 3), (7, 2))
    return line


def _around(points: Points) -> Box:
    return Box(*cv2.boundingRect(points.round().astype(np.int32))).grown(PAD_PX)


def _within(box: Box, points: Points) -> NDArray[np.int32]:
    return (points - [box.x, box.y]).round().astype(np.int32)


def _filled(box: Box, polygon: Points) -> Picture:
    return cv2.fillPoly(np.zeros((box.height, box.width), np.uint8), [_within(box, polygon)], (1,))


def _stroked(box: Box, lines: list[Points], thickness: int) -> Picture:
    canvas = np.zeros((box.height, box.width), np.uint8)
    return cv2.polylines(canvas, [_within(box, line) for line in lines], False, (1,), thickness)


def _blurred(mask: Picture, sigma_px: float) -> Field:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma_px)
