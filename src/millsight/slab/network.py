"""Our own method: a compact network scores every place in a reduced copy of the whole frame.

A second network takes a closer look at the small candidates, whose outline and grain the first cannot see.
"""

import math
from collections.abc import Callable, Iterator
from itertools import product
from statistics import fmean
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from millsight.core.geometry import Box, Picture
from millsight.core.settings import Settings
from millsight.formats.models import Model
from millsight.slab.method import Detection
from millsight.slab.results import Candidate
from millsight.slab.view import View

METHOD = "network"

CELL_PX = 4
"""The network gives one logit for each square of this many working pixels."""
SIDE_MULTIPLE_PX = 32

DARK = 0.08
"""Added before the logarithm, as a share of the steel's level, so that the background's noise stays small."""
LIGHT_PX = 33
LIGHT_REMOVED = 0.75
"""Most of the local brightness is taken out. The rest still tells steel from background."""
CONTRAST_GAIN = 6.0

WEAKEST_LOGIT = -3.0
"""Places that score less are not candidates."""
LOGITS_A_SCORE = 3.0
"""Spreads the scores, so that those of plain faults do not all round to 1."""
MAX_CANDIDATES = 50

CLOSE_LOOKS, CLOSE_CELLS = 12, 16
"""So many candidates, of up to this many cells a side, are judged again at twice the resolution."""
CLOSE_MARGIN_PX = 44

Plane = NDArray[np.float32]
Reduction = Literal[1, 2, 4, 8, 16]


class CloseLook(Settings):
    """How a small candidate is judged again. A model's threshold holds for its own way only."""

    weight: float = Field(default=0.7, gt=0, le=1)
    """The close look's share in the candidate's logit."""
    mirrored: bool = False
    """Look at its mirror image too. A chance likeness, as of spatter to a fault, seldom survives that."""
    shifts_px: tuple[Literal[0, 4, 8, 12], ...] = Field(default=(0,), min_length=1)
    """And with its surroundings moved by each of these: the network's coarse layers favour some places."""
    doubtful: tuple[float, float] | None = None
    """Looking stops when the mean logit leaves this range."""
    weakest: float = WEAKEST_LOGIT
    """Places that the first network scores above this are looked at."""


CLOSE_LOOK = CloseLook(weight=0.85, mirrored=True, shifts_px=(0, 4, 12), doubtful=(-2.0, 7.0), weakest=-4.0)
"""What training gives a model."""


class Scoring(Settings):
    """The manifest's account of how frames are shown to a network."""

    reduction: Reduction
    """The working picture is this many times smaller than the frame."""
    kinds: tuple[str, ...] = Field(min_length=1)
    close: CloseLook = CloseLook()


def steel_level(picture: Picture) -> float:
    """The mean grey level, weighted by brightness so that a dark background hardly counts."""
    sample = picture[::3, ::3].astype(np.float32) + 1
    return float(np.square(sample).sum() / sample.sum())


def contrast(relative: Plane) -> Plane:
    """What the network sees of grey levels that have been divided by `steel_level`."""
    return _evenly_lit(_logarithm(relative))


def _logarithm(relative: Plane) -> Plane:
    return cv2.log(relative + np.float32(DARK))


def _evenly_lit(logarithm: Plane) -> Plane:
    light = cv2.blur(logarithm, (LIGHT_PX, LIGHT_PX))
    return cv2.addWeighted(logarithm, CONTRAST_GAIN, light, -CONTRAST_GAIN * LIGHT_REMOVED, 0)


def network_input(working: Picture) -> Plane:
    """A working picture as a batch of one, padded with zeros below and to the right."""
    below, right = (-side % SIDE_MULTIPLE_PX for side in working.shape)
    levels = np.arange(256, dtype=np.float32) * np.float32(1 / steel_level(working))
    plane = _evenly_lit(cv2.LUT(working, _logarithm(levels)))
    return cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_CONSTANT)[None, None]


def score_of(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / LOGITS_A_SCORE / 2)


def places(
    logits: Plane, core: Callable[[float], float], weakest: float = WEAKEST_LOGIT
) -> Iterator[tuple[Box, float]]:
    """Each connected region of a map, worst first: the cells that reach `core(peak)`, and the peak."""
    above = (logits > weakest).view(np.uint8)
    count, regions, outlines, _ = cv2.connectedComponentsWithStats(above)
    peaks = np.full(count, -np.inf, np.float32)
    np.maximum.at(peaks, regions[above > 0], logits[above > 0])
    for region in np.argsort(-peaks)[: min(count - 1, MAX_CANDIDATES)]:
        box, peak = Box(*outlines[region, :4].tolist()), float(peaks[region])
        cells = (box.crop(regions) == region) & (box.crop(logits) >= min(core(peak), peak))
        yield from _cores(cells, box, logits)


def _cores(cells: NDArray[np.bool_], region: Box, logits: Plane) -> Iterator[tuple[Box, float]]:
    """Two faults that only a faint trace joins are two candidates."""
    for outline in cv2.findContours(cells.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        box = Box(*cv2.boundingRect(outline))
        moved = box.moved(region.x, region.y)
        yield moved, float(moved.crop(logits)[box.crop(cells)].max())


def in_frame(cells: Box, cell_px: float, shape: tuple[int, ...]) -> Box:
    """Cells as frame pixels. On average a fault fills half of its outermost cells, so half is left off."""

    def span(start: int, stop: int, side: int) -> tuple[int, int]:
        inset = min(0.5, (stop - start) / 4)
        first = min(round((start + inset) * cell_px), side - 1) if start else 0
        last = side if stop * cell_px >= side else round((stop - inset) * cell_px)
        return first, max(last - first, 1)

    (x, width), (y, height) = span(cells.x, cells.right, shape[1]), span(cells.y, cells.bottom, shape[0])
    return Box(x, y, width, height)


def fault_core(peak: float) -> float:
    """A fault reaches as far as it is more likely than not; a faint one, a little below its peak."""
    return min(0.0, peak - 1.5)


def cropped(logits: Plane, working: Picture) -> Plane:
    """The network's map without its padding, smoothed so that a lone cell counts for less than a patch."""
    rows, columns = (-(-side // CELL_PX) for side in working.shape)
    return cv2.GaussianBlur(logits[0, 0, :rows, :columns], (3, 3), 0.6)


class NetworkDetector:
    def __init__(self, model: Model, threshold: float) -> None:
        self.threshold = threshold
        self._model = model
        self._scoring = model.settings(Scoring, "scoring")
        model.session("faults")
        self._close_looks = CLOSE_LOOKS if "close" in model.graphs and model.session("close") else 0

    def detect(self, view: View) -> Detection:
        working = view.reduced(self._scoring.reduction)
        logits, kind_logits = self._model.run("faults", network_input(working))
        candidates = []
        weakest = self._scoring.close.weakest if self._close_looks else WEAKEST_LOGIT
        for number, (cells, peak) in enumerate(places(cropped(logits, working), fault_core, weakest)):
            if number < self._close_looks and max(cells.width, cells.height) <= CLOSE_CELLS:
                peak += self._scoring.close.weight * (self._close_logit(view, cells) - peak)
            rows, columns = (
                slice(a // 2, (b + 1) // 2) for a, b in ((cells.y, cells.bottom), (cells.x, cells.right))
            )
            kind = self._scoring.kinds[kind_logits[0, :, rows, columns].sum((1, 2)).argmax()]
            box = in_frame(cells, CELL_PX * self._scoring.reduction, view.picture.shape)
            candidates.append(Candidate(box, kind, score_of(peak)))
        return Detection(tuple(candidates))

    def _close_logit(self, view: View, cells: Box) -> float:
        closer, close = view.reduced(self._scoring.reduction // 2), self._scoring.close
        worst = []
        for shift_px, way in product(close.shifts_px, (1, -1) if close.mirrored else (1,)):
            around = cells.scaled(2 * CELL_PX).grown(CLOSE_MARGIN_PX + shift_px)
            part = around.crop(closer)
            inside = cells.scaled(2).moved(*(-max(side, 0) // CELL_PX for side in (around.x, around.y)))
            logits = self._model.run("close", network_input(part[:, ::way]))[0]
            worst.append(float(inside.crop(cropped(logits, part)[:, ::way]).max()))
            if close.doubtful and not close.doubtful[0] < fmean(worst) < close.doubtful[1]:
                break
        return fmean(worst)
