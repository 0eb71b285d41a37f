"""The look of a scarfed surface: grain, streaks and shading, the same from whichever camera it is seen."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture

MM_PER_PX = 0.25
PX_PER_MM = 4
FRAME = Box(0, 0, 4096, 1000)

UNITY = 128
"""A gain of 1 in an 8-bit picture of gains. Whole frames stay 8-bit, which is what makes them quick."""

NOISE_LEVELS = 32
"""One standard deviation in a tile of noise."""

SHADE_CELL_PX = 32

Field = NDArray[np.float32]


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], sigma_x: float, sigma_y: float) -> Field:
    """Noise of unit variance, blurred by a Gaussian, that repeats beyond its borders."""
    pad_y, pad_x = int(3 * sigma_y) + 1, int(3 * sigma_x) + 1
    white = np.pad(rng.standard_normal(shape, np.float32), ((pad_y, pad_y), (pad_x, pad_x)), "wrap")
    blurred = cv2.GaussianBlur(white, (2 * pad_x + 1, 2 * pad_y + 1), sigma_x, sigmaY=sigma_y)
    return blurred[pad_y:-pad_y, pad_x:-pad_x] * np.float32(2 * np.sqrt(np.pi * sigma_x * sigma_y))


@cache
def _tile(period: int, sigma_x: float, sigma_y: float) -> Picture:
    noise = smooth_noise(np.random.default_rng(period), (period, period), sigma_x, sigma_y)
    levels = np.clip(UNITY + NOISE_LEVELS * noise, 0, 255).round().astype(np.uint8)
    return np.pad(levels, ((0, FRAME.height), (0, FRAME.width)), "wrap")


def _tiled(window: Box, period: int, sigma_x: float, sigma_y: float, shift: NDArray[np.int64]) -> Picture:
    x, y = (window.x + shift[0]) % period, (window.y + shift[1]) % period
    return Box(x, y, window.width, window.height).crop(_tile(period, sigma_x, sigma_y))


class Surface:
    """One face's texture. Tiles of different periods, each shifted at random, make no two places alike."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._level = rng.uniform(85, 165)
        self._grain = rng.uniform(0.035, 0.075)
        self._grain_px = float(rng.choice([1.0, 1.4, 1.9]))
        self._streaks = rng.uniform(0.025, 0.06)
        self._streak_px = float(rng.choice([3.0, 5.0, 8.0]))
        self._sensor_noise = rng.uniform(1.2, 3.5)
        self._black_level = rng.uniform(4, 16)
        self._shifts = rng.integers(0, 10_000, (2, 2))
        clouds = rng.uniform(0.03, 0.09) * smooth_noise(rng, (96, 96), 2.0, 4.0)
        lanes = (
            rng.uniform(0.02, 0.07) * smooth_noise(rng, (1, 96), 1.5, 1.0)[0] / np.sqrt(2 * np.sqrt(np.pi))
        )
        self._shade = 1 + clouds + lanes

    def render(self, window: Box, exposure: float, vignette: float) -> Picture:
        """The bare surface in `window`, through a lens that loses `vignette` of the light at its ends."""
        grain = _tiled(window, 701, self._grain_px, self._grain_px, self._shifts[0])
        streaks = _tiled(window, 1103, self._streak_px, 6 * self._streak_px, self._shifts[1])
        a, b = self._grain * UNITY / NOISE_LEVELS, self._streaks * UNITY / NOISE_LEVELS
        texture = cv2.addWeighted(grain, a, streaks, b, UNITY * (1 - a - b))
        return cv2.multiply(texture, self._light(window, exposure, vignette), dst=texture, scale=1 / UNITY)

    def add_sensor_noise(self, picture: Picture, rng: np.random.Generator) -> None:
        noise = _tiled(Box(0, 0, *picture.shape[::-1]), 509, 0.4, 0.4, rng.integers(0, 10_000, 2))
        weight = self._sensor_noise / NOISE_LEVELS
        cv2.addWeighted(picture, 1, noise, weight, self._black_level - UNITY * weight, dst=picture)

    def _light(self, window: Box, exposure: float, vignette: float) -> Picture:
        cell = SHADE_CELL_PX
        rows = np.arange(window.y // cell - 1, window.bottom // cell + 2)
        columns = np.arange(window.x // cell - 1, window.right // cell + 2)
        shade = self._shade.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
        lens = 1 - vignette * np.linspace(-1, 1, len(columns)) ** 2
        coarse = np.clip(self._level * exposure * shade * lens, 0, 255).astype(np.uint8)
        light = cv2.resize(coarse, None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)
        return Box(cell + window.x % cell, cell + window.y % cell, window.width, window.height).crop(light)
