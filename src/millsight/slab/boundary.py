"""Where the steel is in a frame.

Ryu et al. (2014) find it by the median-filtered standard deviation down each column (equation 2): steel
has grain, while the background, the guides and the slab's side are the same in every row. Here the
profile is taken in bands of rows, so that it follows a skewed edge, and brightness backs it up on
steel too smooth to have a grain.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture, Side

BACKGROUND_LEVEL = 48
"""The background is no brighter than this. The brightest in the real frames that we have is about 40."""

BACKGROUND_SPREAD = 2.0
"""Nor does it vary more than this, in grey levels, from row to row of a reduced frame."""

BAND_ROWS = 16
MEDIAN_COLUMNS = 5

GUIDE_SHARE = 0.05
"""A bright run of columns without grain is a guide if it is narrower than this share of the frame."""

RIM_SHARE = 0.03
"""How far past the bright steel, as a share of the frame, its dark rounded edge is looked for."""

EDGE_STEP = 1.35
"""At an edge the brightness rises by this factor within three columns. Uneven lighting never does."""

BITE_SLOPE = 0.4
"""An edge that turns inwards more steeply than this is bitten, not wandering."""

DENT_ROWS = 61
"""An inward turn that is over within this many rows of the reduced frame is a fault or a mark on the edge."""

Profile = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Boundary:
    """The steel's outline, in the frame's pixels. Bites out of an edge lie inside it."""

    box: Box
    """Holds all the steel."""
    left_px: Profile | None
    """The column of the left edge in every row of the frame. None if that edge is not in view."""
    right_px: Profile | None
    head: bool
    """The steel starts within the frame."""
    tail: bool

    @property
    def edges(self) -> dict[Side, Profile]:
        """The edges that are in view."""
        both = {Side.LEFT: self.left_px, Side.RIGHT: self.right_px}
        return {side: edge for side, edge in both.items() if edge is not None}

    def rows(self, start: int, stop: int) -> Boundary | None:
        """The boundary within some of the frame's rows, counted from `start`."""
        box = self.box.intersection(Box(self.box.x, start, self.box.width, stop - start))
        if box is None:
            return None
        left, right = (None if edge is None else edge[start:stop] for edge in (self.left_px, self.right_px))
        head, tail = self.head and self.box.y >= start, self.tail and self.box.bottom <= stop
        return Boundary(box.moved(0, -start), left, right, head, tail)


def find_boundary(coarse: Picture, factor: int, shape: tuple[int, ...]) -> Boundary | None:
    """The boundary in a frame of `shape`, from a copy reduced by `factor`. None if it shows no steel."""
    height, width = shape
    top, bottom = _steel_rows(coarse)
    head, tail = top > 0, bottom < len(coarse)
    # The head's bright line and the rounded ends vary from row to row even on the slab's side.
    spare = max(bottom - top - BAND_ROWS // 2, 0)
    first = top + head * min(spare, 2 * BAND_ROWS)
    last = bottom - tail * min((spare - first + top) // 4, BAND_ROWS)
    steel = coarse[first:last]
    mean, spread = column_profiles(steel)
    span = _bright_span(mean, spread)
    if span is None:
        return None
    left = _left_edge(steel, mean, spread, *span)
    columns = coarse.shape[1]
    right = _left_edge(steel[:, ::-1], mean[:, ::-1], spread[:, ::-1], columns - span[1], columns - span[0])

    def in_frame(edge: Profile) -> Profile:
        rows = (np.arange(first, last) + 0.5) * factor - 0.5
        return np.interp(np.arange(height), rows, edge * factor).astype(np.float32)

    left_px = None if left is None else in_frame(left)
    right_px = None if right is None else in_frame(columns - right) - 1
    x = 0 if left_px is None else int(left_px.min())
    stop = width if right_px is None else int(right_px.max()) + 1
    box = Box(x, top * factor, stop - x, (bottom * factor if tail else height) - top * factor)
    return Boundary(box, left_px, right_px, head, tail)


def column_profiles(picture: Picture) -> tuple[Profile, Profile]:
    """Equations 1 and 2, the second median-filtered, for each band of rows: two (bands, columns) arrays."""
    rows = min(BAND_ROWS, len(picture))
    bands = picture[: len(picture) // rows * rows].astype(np.float32).reshape(-1, rows, picture.shape[1])
    mean = np.einsum("brc->bc", bands) / np.float32(rows)
    variance = np.einsum("brc,brc->bc", bands, bands) / np.float32(rows) - mean**2
    spread = np.sqrt(np.maximum(variance, 0))
    return mean, cv2.medianBlur(spread.reshape(1, -1), MEDIAN_COLUMNS).reshape(spread.shape)


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and stop of every run of true values."""
    padded = np.concatenate([[False], flags, [False]])
    changes = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def _steel_rows(coarse: Picture) -> tuple[int, int]:
    """The rows between the head and the tail, if either is in view."""
    level = cv2.reduce(coarse, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
    top, bottom = 0, len(coarse)
    if level.min() > 0.75 * level.max():
        return top, bottom
    lit = np.flatnonzero(level >= 0.8 * level.min() + 0.2 * level.max())
    first, stop = int(lit[0]), int(lit[-1]) + 1
    steel = coarse[first:stop].mean(0, dtype=np.float32)
    if _is_background(coarse[:first], steel):
        top = first
    if _is_background(coarse[stop:], steel):
        bottom = stop
    return top, bottom


def _is_background(rows: Picture, steel_level: Profile) -> bool:
    if len(rows) < 3:
        return False
    sample = rows[np.linspace(0, len(rows) - 1, 11).astype(int)[1:-1]].astype(np.float32)
    low, level, high = np.sort(sample, 0)[2:7:2]
    step = steel_level - level
    under_steel = step >= min(0.5 * step.max(), step.max())
    dark, bright = level[under_steel].mean(), steel_level[under_steel].mean()
    if dark > min(BACKGROUND_LEVEL, 0.45 * bright, bright - BACKGROUND_LEVEL / 2):
        return False
    return bool((high - low)[under_steel].mean() < 2 * BACKGROUND_SPREAD)


def _bright_span(mean: Profile, spread: Profile) -> tuple[int, int] | None:
    """The columns from the first bright steel to the last, leaving out guides."""
    level, grain = mean.mean(0), spread.mean(0)
    narrow = max(int(GUIDE_SHARE * len(level)), 1)
    flat = grain < min(1.5 * np.partition(grain, narrow // 2)[narrow // 2] + 0.2, BACKGROUND_SPREAD)
    level = level.copy()
    for start, stop in runs(level > 0.8 * level.min() + 0.2 * level.max()):
        if stop - start < narrow and flat[start:stop].mean() > 0.5:
            level[max(start - 1, 0) : stop + 1] = level.min()
    if level.max() < BACKGROUND_LEVEL and _featureless(mean, spread):
        return None
    bright = level >= min(0.7 * level.min() + 0.3 * level.max(), 1.25 * BACKGROUND_LEVEL, level.max())
    lit = runs(bright & (~flat | (level > BACKGROUND_LEVEL))) or runs(bright)
    weights = [float(grain[start:stop].sum()) for start, stop in lit]
    steel = [run for run, weight in zip(lit, weights, strict=True) if weight >= 0.1 * max(weights)]
    return steel[0][0], steel[-1][1]


def _featureless(mean: Profile, spread: Profile) -> bool:
    """Whether the bands differ by little more than their sensor noise explains."""
    noise = float(spread.mean()) / np.sqrt(BAND_ROWS)
    return bool(mean.std(0).mean() <= 1.5 * noise + 0.15)


def _left_edge(steel: Picture, mean: Profile, spread: Profile, start: int, stop: int) -> Profile | None:
    """The first column of steel in each row, or None if what lies left of `start` is not background."""
    if start < 2:
        return None
    reach = max(int(RIM_SHARE * steel.shape[1]), 2)
    outside = np.s_[:, max(start - 3 * reach, 0) : start]
    inside = np.s_[:, start : min(start + 4 * reach, stop)]
    dark, quiet = _middle(mean[outside], 0.3), _middle(spread[outside], 0.3)
    bright, grain = _middle(mean[inside], 0.7), _middle(spread[inside], 0.5)
    if dark > min(BACKGROUND_LEVEL, 0.65 * bright) or quiet > max(BACKGROUND_SPREAD, 0.4 * grain):
        return None
    near = mean[:, max(start - 4 * reach, 0) : start + 4 * reach] + 1
    if near.shape[1] < 4 or _middle((near[:, 3:] / near[:, :-3]).max(1), 0.5) < EDGE_STEP:
        return None
    grainy = (spread > max(1.6 * quiet, 0.3 * grain)) & (mean > dark + 0.1 * (bright - dark))
    is_steel = (grainy | (mean > dark + 0.6 * (bright - dark))).view(np.uint8)
    by_band = _outermost(is_steel, start, stop, reach)
    if _middle(by_band, 0.5) < 1:
        return None
    rows = min(BAND_ROWS, len(steel))
    middles = (np.arange(len(by_band)) + 0.5) * rows - 0.5
    sound = ~_bites(by_band, rows)
    return _sharpened(steel, np.interp(np.arange(len(steel)), middles[sound], by_band[sound]))


def _outermost(is_steel: Picture, start: int, stop: int, reach: int) -> Profile:
    """In each band, where the first run of steel that is too wide to be a guide begins."""
    width = min(reach, stop - start)
    first = max(start - 4 * reach, 0)
    window = np.ascontiguousarray(is_steel[:, first:stop])
    solid = cv2.erode(window, np.ones((1, width), np.uint8), anchor=(0, 0))
    return np.where(solid.any(1), first + solid.argmax(1), stop - 1).astype(np.float32)


def _bites(edge: Profile, band_rows: int) -> NDArray[np.bool_]:
    """The bands in which the edge has left its course steeply, inwards."""
    bitten = np.zeros(len(edge), bool)
    steps = np.diff(edge)
    steep = np.abs(steps) > BITE_SLOPE * band_rows
    if steep.any() and not steep.all():
        level = edge - _middle(steps[~steep], 0.5) * np.arange(len(edge))
        for start, stop in runs(level > _middle(level, 0.25) + 2):
            bitten[start:stop] = steep[max(start - 1, 0) : stop].any()
    return bitten


def _sharpened(steel: Picture, edge: NDArray[np.float64]) -> Profile:
    """The edge moved to the steepest rise within a few columns of it, if any, and with its dents bridged."""
    offsets = np.arange(-4, 4)
    columns = np.clip(edge.round().astype(int)[:, None] + offsets, 0, steel.shape[1] - 1)
    rise = np.diff(steel[np.arange(len(steel))[:, None], columns].astype(np.float32), axis=1)
    rise = cv2.blur(rise, (1, 3))
    best = rise.argmax(1)
    found = np.where(rise.max(1) > 2, columns[np.arange(len(steel)), best + 1], edge)
    steady = cv2.medianBlur(found.astype(np.float32)[:, None], 5)
    return cv2.morphologyEx(steady, cv2.MORPH_OPEN, np.ones((DENT_ROWS, 1), np.uint8))[:, 0]


def _middle(values: NDArray[np.floating], share: float) -> float:
    """A quantile, without `numpy.quantile`'s overhead."""
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])
