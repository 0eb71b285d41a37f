"""Drawing the still parts of a simulated mill, upright: rolling runs left to right, the steel lies below.

Nothing here imitates one mill. Every colour, size and count is drawn from a wide range, so that a
network trained on these pictures has to learn what a strip is.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture

Floats = NDArray[np.float32]

HEAT_COLOURS = np.array(
    [(95, 22, 22), (170, 35, 25), (230, 75, 30), (250, 140, 50), (255, 205, 110), (255, 245, 205), (255,) * 3]
)
"""Steel as a camera sees it, from barely glowing to overexposed."""

STRIP_MARGIN_PX = 6
"""Clear rows on both sides of the strip's picture, which leave room for a wavy edge."""


def clouds(rng: Generator, shape: tuple[int, int], cell: tuple[float, float], octaves: int = 3) -> Floats:
    """Smooth noise of about unit variance whose largest features measure `cell` (rows, columns)."""
    field = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        rows, columns = (min(n, int(n / c * 2**octave) + 2) for n, c in zip(shape, cell, strict=True))
        detail = rng.standard_normal((rows, columns), np.float32) * np.float32(0.55**octave)
        field = cv2.resize(field, (columns, rows), interpolation=cv2.INTER_CUBIC) + detail
    return cv2.resize(field, shape[::-1], interpolation=cv2.INTER_CUBIC)


def heat_colour(rng: Generator, level: float) -> Floats:
    """The colour of a strip in a hall whose surfaces have the grey level `level`."""
    heat = rng.uniform(0, len(HEAT_COLOURS) - 1)
    colour = np.array([np.interp(heat, range(len(HEAT_COLOURS)), band) for band in HEAT_COLOURS.T])
    if rng.random() < 0.2:  # A camera without an infrared filter sees heat as pink or violet.
        colour[2] += rng.uniform(0.2, 0.8) * (colour[0] - colour[2])
    daylight = level * rng.uniform(0.2, 1.1) * rng.uniform(0.9, 1.1, 3)
    return (colour * rng.uniform(0.6, 1.0) * (1 - daylight / 255) + daylight).astype(np.float32)


def shaded(picture: Picture, gain: Floats) -> Picture:
    """`picture` with each pixel multiplied by `gain`."""
    return cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def blended(below: Picture, above: Picture, cover: Floats) -> Picture:
    return cv2.blendLinear(below, above, 1 - cover, cover)


def flat(shape: tuple[int, ...], colour: Iterable[float]) -> Picture:
    return cv2.rectangle(
        np.empty((*shape[:2], 3), np.uint8), (0, 0), shape[1::-1], list(map(float, colour)), -1
    )


class Hall:
    """The floor, the roller table and the machinery around it."""

    def __init__(self, rng: Generator, shape: tuple[int, int], table_row: int) -> None:
        self._rng = rng
        self.level = float(np.exp(rng.uniform(np.log(22), np.log(165))))
        self._tint = 1 + rng.uniform(-0.15, 0.3) * np.array([0.7, 0.1, -0.9]) + rng.normal(0, 0.03, 3)
        self._contrast = rng.uniform(0.3, 0.8)
        self.picture = flat(shape, self.paint())
        self.rail_rows: list[float] = []
        """The upper side of each rail."""
        self._clutter(Box(0, 0, shape[1], shape[0]), int(rng.integers(60, 260)))
        rolls = rng.random() < 0.7
        if rolls:
            self._rolls(table_row - int(rng.uniform(0, 130)))
        on_table = Box(0, table_row - 60, shape[1], shape[0] - table_row + 60)
        self._clutter(on_table, int(rng.integers(0, 12) if rolls else rng.integers(30, 160)))
        for _ in range(rng.integers(0, 4)):
            self._rail(int(rng.uniform(table_row - 120, shape[0])), int(rng.uniform(2, 28)))

    def paint(self) -> tuple[float, ...]:
        """A colour that something in this hall might have: mostly grime, now and then paint or a glint."""
        rng = self._rng
        hue = np.exp(rng.normal(0, 0.5 if rng.random() < 0.12 else 0.07, 3))
        return tuple(np.clip(self.level * np.exp(rng.normal(0, self._contrast)) * self._tint * hue, 0, 255))

    def add_reference(self, box: Box) -> NDArray[np.int32]:
        """Draw a bracket with an opening into `box`, and return the opening's corners."""
        rng = self._rng
        bright = np.clip(self.level * rng.uniform(1.2, 1.7) + 14, 0, 235) * self._tint
        colours = [bright, bright * rng.uniform(0.3, 0.65)][:: rng.choice([1, 1, -1])]
        plate = box.grown(-int(rng.integers(2, 9)))
        cv2.rectangle(self.picture, (plate.x, plate.y), (plate.right, plate.bottom), list(colours[0]), -1)
        count = int(rng.integers(4, 7))
        turns = (np.arange(count) + rng.uniform(-0.2, 0.2, count) + rng.random()) * 2 * np.pi / count
        reach = rng.uniform(0.22, 0.32, (count, 1)) * (box.width, box.height)
        corners = (box.centre + np.c_[np.cos(turns), np.sin(turns)] * reach).astype(np.int32)
        cv2.fillPoly(self.picture, [corners], list(colours[1]))
        return corners

    def weathered(self) -> Picture:
        """The hall with dirt and uneven light."""
        rng, shape = self._rng, self.picture.shape[:2]
        light = clouds(rng, shape, (260, 260), 2) * rng.uniform(0.03, 0.22)
        dirt = clouds(rng, shape, (rng.uniform(8, 30), rng.uniform(8, 40))) * rng.uniform(0.02, 0.14)
        return shaded(self.picture, 1 + light + dirt)

    def _clutter(self, area: Box, count: int) -> None:
        rng = self._rng
        for size in np.sort(np.exp(rng.uniform(np.log(4), np.log(130), count)))[::-1]:
            centre = rng.uniform((area.x, area.y), (area.right, area.bottom))
            kind, colour = rng.random(), self.paint()
            if kind < 0.15:
                axes = (int(size / 3) + 1, int(size * rng.uniform(0.15, 0.4)) + 1)
                cv2.ellipse(self.picture, centre.astype(int), axes, 0, 0, 360, colour, -1, cv2.LINE_AA)
                continue
            if kind < 0.35:
                corners = centre + rng.normal(0, size / 2.5, (int(rng.integers(3, 6)), 2))
            else:
                stretch = np.exp(rng.normal(0.3, 0.9))
                angle = rng.uniform(0, 180) if kind < 0.55 else rng.normal(0, 1)
                corners = cv2.boxPoints((centre, (min(size * stretch, 420), size / stretch / 2 + 1), angle))
            cv2.fillPoly(self.picture, [corners.astype(np.int32)], colour, cv2.LINE_AA)

    def _rolls(self, top: int) -> None:
        rng, columns = self._rng, np.arange(self.picture.shape[1])
        diameter = rng.uniform(45, 170)
        pitch = diameter * rng.uniform(1.15, 2.6)
        across = ((columns + rng.uniform(0, pitch)) % pitch) / diameter * 2 - 1
        shine = rng.uniform(0, 1.2) * np.exp(-(((across - rng.uniform(-0.5, 0.5)) / 0.2) ** 2))
        barrel = (0.35 + np.sqrt(np.clip(1 - across**2, 0, 1)) + shine)[:, None] * self.paint()
        table = self.picture[max(top, 0) :]
        wear = 1 + rng.uniform(0, 0.12) * clouds(rng, (len(table), 1), (25, 1))
        if rng.random() < 0.6:
            table[:] = flat(table.shape, np.array(self.paint(), np.float32) * 0.7)
        table[:, across < 1] = np.clip(wear[..., None] * barrel[across < 1], 0, 255)

    def _rail(self, row: int, thickness: int) -> None:
        rng, width = self._rng, self.picture.shape[1]
        start, end = (0, width) if rng.random() < 0.5 else np.sort(rng.integers(-200, width + 200, 2))
        ends = (int(start), row), (int(end), row + int(rng.normal(0, 4)))
        cv2.line(self.picture, *ends, self.paint(), thickness, cv2.LINE_AA)
        self.rail_rows.append((row + ends[1][1] - thickness) / 2)


def side_guide(
    rng: Generator, hall: Picture, row: int, colour: Floats, level: float
) -> tuple[Picture, Picture]:
    """The hall with a side guide that ends at `row`: without a strip, and lit by one of `colour`."""
    rows, columns = hall.shape[:2]
    falloff = np.exp(np.minimum(np.arange(rows) - row, 0) / rng.uniform(20, 120)) * rng.uniform(0, 0.3)
    glow = np.clip(falloff[:, None, None] * colour, 0, 255).astype(np.uint8)
    cold, lit = hall.copy(), cv2.add(hall, cv2.resize(glow, (columns, rows), interpolation=cv2.INTER_NEAREST))
    if rng.random() < 0.15:
        return cold, lit
    start, end = (
        (0, columns) if rng.random() < 0.7 else rng.integers((0, 0.55 * columns), (0.45 * columns, columns))
    )
    guide = np.s_[row - int(rng.uniform(6, 55)) : row, start:end]
    shape = cold[guide].shape[:2]
    steel = level * np.exp(rng.normal(0, 0.4)) * rng.uniform(0.9, 1.1, 3)
    cold[guide] = shaded(flat(shape, steel), 1 + 0.1 * clouds(rng, shape, (10, 80)))
    mirror = (
        rng.uniform(0.1, 1.0) * np.linspace(rng.uniform(0.5, 1.1), 1, shape[0], dtype=np.float32)[:, None]
    )
    mirror = np.clip(mirror * (1 + rng.uniform(0, 0.2) * clouds(rng, shape, (30, 160))), 0, 0.97)
    lit[guide] = blended(cold[guide], flat(shape, colour * rng.uniform(0.85, 1.0, 3)), mirror)
    return cold, lit


def strip(rng: Generator, colour: Floats, width_px: int, length_px: int) -> Picture:
    """RGBA picture of a strip whose edges lie, on average, `STRIP_MARGIN_PX` from its top and bottom."""
    shape = (width_px + 2 * STRIP_MARGIN_PX, length_px)
    rows = np.arange(shape[0], dtype=np.float32)[:, None]
    inside_px = np.minimum(rows, shape[0] - 1 - rows) - STRIP_MARGIN_PX + 0.5
    streaks = clouds(rng, shape, (rng.uniform(4, 25), rng.uniform(150, 900))) * rng.uniform(0.005, 0.06)
    mottle = clouds(rng, shape, (rng.uniform(20, 90), rng.uniform(30, 160))) * rng.uniform(0.005, 0.07)
    picture = shaded(flat(shape, colour), 1 + streaks + mottle)

    def stain(with_colour: Floats, cover: Floats) -> Picture:
        cover = np.clip(np.broadcast_to(cover, shape), 0, 1).astype(np.float32)
        return blended(picture, flat(shape, with_colour), cover)

    cooled = colour * rng.uniform(0.55, 0.9) * (1, rng.uniform(0.7, 1), rng.uniform(0.7, 1))
    if rng.random() < 0.4:  # Scale that has stopped glowing shows the hall's light.
        cooled = np.full(3, colour.mean() * rng.uniform(0.6, 1.1)) * rng.uniform(0.92, 1.08, 3)
    picture = stain(cooled, rng.uniform(0, 1) * np.exp(-np.abs(inside_px) / rng.uniform(1.5, 22)))
    if rng.random() < 0.4:
        picture = stain(cooled, rng.uniform(0.2, 0.6) * clouds(rng, shape, (rng.uniform(20, 120), 300), 2))
    if rng.random() < 0.25:
        picture = stain(heat_colour(rng, 30), clouds(rng, shape, (110, 70), 2) - rng.uniform(0.6, 1.4))
    if rng.random() < 0.8:
        size = rng.uniform(12, 70)
        puddles = clouds(rng, shape, (size, size * rng.uniform(0.6, 3)), 4) - rng.uniform(0.45, 1.9)
        wet = np.clip(puddles * np.exp(rng.uniform(0.7, 3.3)), 0, 1) * rng.uniform(0.3, 0.9)
        picture = stain(colour * rng.uniform(0, 0.3) + rng.uniform(0, 35), wet)
    waves = clouds(rng, (1, length_px), (1, rng.uniform(8, 60))) * rng.uniform(0, 0.5)
    cover = np.clip(inside_px + 0.5 + waves - waves.mean(), 0, 1)
    return cv2.merge([*cv2.split(picture), np.rint(255 * cover).astype(np.uint8)])
