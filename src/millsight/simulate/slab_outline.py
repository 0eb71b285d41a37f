"""A slab's outline: dark rounded edges that wander, its sides, its head with the bright line, its tail."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from millsight.core.geometry import Box, Picture, Side
from millsight.simulate.slab_surface import PX_PER_MM, UNITY

ROLL_OFF_PX = 480
"""No edge is darkened further in than this."""

END_PX = 200
"""The head's bright line, and the rounding of the head and the tail, lie within this many rows."""


class Wave:
    """A line that is skewed, and wanders on the scales of metres, decimetres and centimetres."""

    def __init__(self, rng: np.random.Generator, start_px: float, skew: float, wander: float = 1.0) -> None:
        self._start_px, self._skew = start_px, skew
        self._heights_px = wander * PX_PER_MM * rng.uniform(0.3, 1, 3) * [4.0, 1.5, 0.4]
        self._lengths_px = PX_PER_MM * rng.uniform(0.6, 1.5, 3) * [3000, 400, 50]
        self._phases = rng.uniform(0, 2 * np.pi, 3)

    def __call__(self, at_px: ArrayLike) -> NDArray[np.float64]:
        at = np.asarray(at_px)
        waves = np.sin(2 * np.pi * at[..., None] / self._lengths_px + self._phases)
        return self._start_px + self._skew * at + waves @ self._heights_px


class Outline:
    """In pixels across the line and along the slab, whose head is near row 0."""

    def __init__(self, rng: np.random.Generator, left_px: float, width_px: float, length_px: int) -> None:
        skew = rng.uniform(-0.003, 0.003)
        self.edges = {Side.LEFT: Wave(rng, left_px, skew), Side.RIGHT: Wave(rng, left_px + width_px, skew)}
        self.head = Wave(rng, 0, rng.uniform(-0.002, 0.002), wander=0.3)
        self.tail = Wave(rng, length_px, rng.uniform(-0.002, 0.002), wander=0.3)
        self.length_px = length_px
        self._rim = rng.uniform(0.35, 0.65)
        self._roll_px = PX_PER_MM * rng.uniform(10, 30)
        self._side_px = {side: round(PX_PER_MM * rng.uniform(0, 20)) for side in self.edges}
        self._side_level = rng.integers(8, 30)
        self._line_px = PX_PER_MM * rng.uniform(10, 20)
        self._line_half_px = PX_PER_MM * rng.uniform(3, 6)
        self._line_gain = rng.uniform(0.45, 0.9)
        self._line_flicker = Wave(rng, 0, 0, wander=0.02)

    def edge_columns(self, side: Side, rows: ArrayLike) -> NDArray[np.int64]:
        """The outermost column of steel in each row."""
        return self.edges[side](rows).round().astype(np.int64)

    def draw(self, picture: Picture, window: Box, breaks: Sequence[Box]) -> None:
        """Cut the slab out of a picture of endless surface. The bright line stops at `breaks`."""
        self._draw_edge(picture, window, Side.LEFT)
        self._draw_edge(picture, window, Side.RIGHT)
        columns = np.arange(window.x, window.right)
        if window.y < END_PX:
            strength = self._line_gain * (1 + self._line_flicker(8 * columns))
            for gap in breaks:
                strength[(columns >= gap.x) & (columns < gap.right)] *= 0.1
            self._draw_end(picture, self.head(columns) - window.y, strength)
        if window.bottom > self.length_px - END_PX:
            self._draw_end(picture[::-1], window.bottom - 1 - self.tail(columns), np.zeros(len(columns)))

    def _draw_edge(self, picture: Picture, window: Box, side: Side) -> None:
        edge = self.edge_columns(side, np.arange(window.y, window.bottom)) - window.x
        if side is Side.LEFT:
            start, stop, inwards = 0, min(int(edge.max()) + ROLL_OFF_PX, window.width), 1
        else:
            start, stop, inwards = max(int(edge.min()) - ROLL_OFF_PX, 0), window.width, -1
        if start >= stop:
            return
        depth = inwards * np.arange(start - edge.max(), stop - edge.min())
        gain = UNITY * (1 - (1 - self._rim) * np.exp(-np.abs(depth) / self._roll_px)) * (depth >= 0)
        flank = self._side_level * ((depth < 0) & (depth >= -self._side_px[side]))

        def by_row(profile: NDArray[np.number]) -> Picture:
            return sliding_window_view(profile.round().astype(np.uint8), stop - start)[edge.max() - edge]

        band = picture[:, start:stop]
        band[:] = cv2.multiply(band, by_row(gain), scale=1 / UNITY) + by_row(flank)

    def _draw_end(self, picture: Picture, end_rows: NDArray[np.float64], line: NDArray[np.float64]) -> None:
        start, stop = np.clip([int(end_rows.min()), int(end_rows.max()) + END_PX], 0, len(picture))
        depth = np.arange(start, stop, dtype=np.float32)[:, None] - end_rows.astype(np.float32)
        gain = (depth >= 0) * (1 - 0.4 * np.exp(-np.abs(depth) / (4 * PX_PER_MM)))
        from_line = np.square((depth - self._line_px) / self._line_half_px)
        gain *= 1 + line.astype(np.float32) / (1 + from_line * from_line * from_line)
        picture[:start] = 0
        picture[start:stop] = np.minimum(picture[start:stop] * gain, 255)
