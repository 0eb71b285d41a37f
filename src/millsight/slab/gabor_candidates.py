"""Where the three kinds of scarfing fault may be, and each place's features.

Edge faults follow Ryu et al. (2014). Start and middle faults are reconstructions of the two detectors
that its section 2.2 sketches.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, NonNegativeFloat, PositiveFloat

from millsight.core.geometry import Box, Picture, Side
from millsight.core.settings import Settings
from millsight.slab.boundary import Boundary, Profile, runs
from millsight.slab.gabor_features import contrast_features, shape_features
from millsight.slab.gabor_lines import LineFilter, Mask, blobs, find_lines, gabor_kernel, response
from millsight.slab.results import ScarfingKind
from millsight.slab.view import View

EDGE_ANGLES = (20, 40, 60, 80)
DIAGONALS = (*EDGE_ANGLES, *(-degrees for degrees in EDGE_ANGLES))

MOST_BLOBS = 64
"""In one region, the largest first. It bounds the time that a pathological picture takes."""

SMALLEST_REGION_CELLS = 8
SMOOTHED_EDGE_MM = 10.0
"""The edge is averaged over this length, so that its own jitter draws no lines in the straightened band."""


class GaborSettings(Settings):
    """Every length, size and k that the paper leaves open. docs/slab-published.md gives the reasons."""

    mm_per_px: float = Field(default=0.25, ge=0.01, le=5)
    """Of frames whose scale is not given."""
    margin_mm: NonNegativeFloat = 1.0
    """Cut off inside the boundary."""
    edge_region_mm: PositiveFloat = 70.0
    edge_reach_mm: PositiveFloat = 5.0
    """An edge fault's blob comes at least this near to the edge."""
    surroundings_mm: float = Field(default=12.0, gt=0, le=100)
    head_mm: PositiveFloat = 35.0
    """The bright line lies within this distance of the head."""
    bright_line_mm: float = Field(default=9.0, gt=0, le=50)
    """Its thickness."""
    narrowest_break_mm: PositiveFloat = 4.0
    edge: LineFilter = LineFilter(
        cell_mm=0.5,
        wavelength_mm=2.5,
        sigma_mm=0.9,
        gamma=1.1,
        k_low=1.5,
        k_high=5,
        turn_deg=30,
        shortest_mm=5,
        smallest_mm2=10,
    )
    middle: LineFilter = LineFilter(
        cell_mm=1,
        wavelength_mm=3.5,
        sigma_mm=1.2,
        gamma=1.1,
        k_low=2,
        k_high=18,
        turn_deg=30,
        shortest_mm=8,
        smallest_mm2=20,
    )
    start: LineFilter = LineFilter(
        cell_mm=1,
        wavelength_mm=5,
        sigma_mm=1.5,
        gamma=1.1,
        k_low=1,
        k_high=6,
        turn_deg=90,
        shortest_mm=5,
        smallest_mm2=5,
    )


@dataclass(frozen=True)
class Suspect:
    """A defect candidate that has yet to be classified."""

    kind: ScarfingKind
    box: Box
    """In the view's pixels."""
    features: list[float]

    @property
    def row(self) -> list[float]:
        """What the SVM is given: the features, and a flag for each detector."""
        return [*self.features, *(float(self.kind is kind) for kind in ScarfingKind)]


def find_suspects(
    view: View, settings: GaborSettings, kinds: Collection[str] = tuple(ScarfingKind)
) -> list[Suspect]:
    boundary = view.boundary
    if boundary is None:
        return []
    search = _Search(view, boundary, settings, view.mm_per_px or settings.mm_per_px)
    suspects: list[Suspect] = []
    if ScarfingKind.START in kinds and boundary.head:
        suspects += search.at_start()
    if ScarfingKind.EDGE in kinds:
        for side, edge in boundary.edges.items():
            suspects += search.at_edge(side, edge)
    if ScarfingKind.MIDDLE in kinds:
        taken = [suspect.box for suspect in suspects]
        suspects += (s for s in search.in_middle() if not any(map(s.box.intersection, taken)))
    return suspects


@dataclass(frozen=True)
class _Search:
    view: View
    boundary: Boundary
    settings: GaborSettings
    mm_per_px: float

    def at_edge(self, side: Side, edge: Profile) -> Iterator[Suspect]:
        """T3SF. The edge region is straightened, and mirrored if the edge is a right one."""
        steel, picture, bank = self._steel, self.view.picture, self.settings.edge
        columns, factor = picture.shape[1], bank.factor(self.mm_per_px)
        course = cv2.blur(edge[steel.y : steel.bottom, None], (1, self._px(SMOOTHED_EDGE_MM) | 1))[:, 0]
        if side is Side.RIGHT:
            picture, course = picture[:, ::-1], columns - 1 - course
        first = np.maximum(course.round().astype(int) + self._px(self.settings.margin_mm), 0)
        width = min(self._px(self.settings.edge_region_mm), steel.width, columns - int(first.max()))
        if min(width, steel.height) < SMALLEST_REGION_CELLS * factor:
            return
        band = sliding_window_view(picture, width, axis=1)[np.arange(steel.y, steel.bottom), first]
        for cells, blob in self._blobs(View(band).reduced(factor), EDGE_ANGLES, bank):
            box = _enlarged(cells, factor)
            if box.x > self._px(self.settings.edge_reach_mm):
                continue
            starts = first[box.y : box.bottom]
            x, right = int(starts.min()) + box.x, int(starts.max()) + box.right
            yield Suspect(
                ScarfingKind.EDGE,
                Box(x if side is Side.LEFT else columns - right, steel.y + box.y, right - x, box.height),
                self._features(band, cells, blob, factor),
            )

    def in_middle(self) -> Iterator[Suspect]:
        """T2SF: diagonal boundaries that run either way, anywhere on the steel."""
        bank = self.settings.middle
        factor = bank.factor(self.mm_per_px)
        region, full, reduced = self._between_edges(factor)
        if min(reduced.shape) >= SMALLEST_REGION_CELLS:
            for cells, blob in self._blobs(reduced, DIAGONALS, bank):
                box = _enlarged(cells, factor).moved(region.x, region.y)
                yield Suspect(ScarfingKind.MIDDLE, box, self._features(full, cells, blob, factor))

    def at_start(self) -> Iterator[Suspect]:
        """T1SF: a break in the head's bright line, with a vertical boundary that runs down from it."""
        bank = self.settings.start
        factor = bank.factor(self.mm_per_px)
        region, full, reduced = self._between_edges(factor)
        cell_mm = factor * self.mm_per_px
        head = round(self.settings.head_mm / cell_mm)
        if min(reduced.shape) < SMALLEST_REGION_CELLS:
            return
        thickness = self.settings.bright_line_mm / cell_mm
        row, breaks = bright_line_breaks(reduced[:head], thickness)
        breaks = [run for run in breaks if (run[1] - run[0]) * cell_mm >= self.settings.narrowest_break_mm]
        if not breaks:
            return
        lines = find_lines(reduced, [0], bank, cell_mm, head)
        top = round(row + thickness)
        lines[:top] = 0
        reach = round(bank.wavelength_mm / cell_mm)
        for start, stop in breaks[:MOST_BLOBS]:
            start = max(start - reach, 0)
            below = lines[:, start : stop + reach]
            # The boundary ends where nothing has been seen of it for the length of the head.
            ends = [end for end, again in runs(below.max(1) == 0) if again - end > head / 2 and again > head]
            box = Box(*cv2.boundingRect(below[: min(ends, default=len(below))]))
            if box.area and below[top : box.bottom].any(1).mean() >= 0.5:
                features = self._features(full, box.moved(start, 0), box.crop(below), factor)
                whole = _enlarged(Box(start + box.x, 0, box.width, box.bottom), factor)
                yield Suspect(ScarfingKind.START, whole.moved(region.x, region.y), features)

    @property
    def _steel(self) -> Box:
        """The boundary's box, less the head's and the tail's own steps."""
        box, spare = self.boundary.box, self._px(4 * self.settings.margin_mm)
        top, bottom = box.y + spare * self.boundary.head, box.bottom - spare * self.boundary.tail
        return Box(box.x, top, box.width, bottom - top) if bottom > top else box

    def _px(self, length_mm: float) -> int:
        return round(length_mm / self.mm_per_px)

    def _between_edges(self, factor: int) -> tuple[Box, Picture, Picture]:
        """The largest rectangle of steel: its box, its pixels, and those reduced."""
        steel, inset = self._steel, self._px(self.settings.margin_mm)
        left, right = self.boundary.left_px, self.boundary.right_px
        x = -(-(steel.x if left is None else int(left.max()) + inset) // factor)
        stop = (steel.right if right is None else int(right.min()) - inset) // factor
        y = -(-steel.y // factor)
        cells = Box(x, y, max(stop - x, 0), max(steel.bottom // factor - y, 0))
        region = _enlarged(cells, factor)
        return region, region.crop(self.view.picture), cells.crop(self.view.reduced(factor))

    def _blobs(
        self, reduced: Picture, angles: tuple[int, ...], bank: LineFilter
    ) -> Iterator[tuple[Box, Mask]]:
        """Figure 6."""
        cell_mm = bank.factor(self.mm_per_px) * self.mm_per_px
        # The bright line would raise the thresholds above any fault.
        plain_from = round(self.settings.head_mm / cell_mm) * self.boundary.head
        merged = find_lines(reduced, angles, bank, cell_mm, plain_from)
        return islice(blobs(merged, bank.smallest_mm2 / cell_mm**2), MOST_BLOBS)

    def _features(self, full: Picture, cells: Box, blob: Mask, factor: int) -> list[float]:
        """A blob's 29 features. Texture is taken from the picture at its full resolution."""
        box = _enlarged(cells, factor)
        around = box.grown(max(self._px(self.settings.surroundings_mm), 1))
        window = around.crop(full)
        inside = np.zeros(window.shape, np.uint8)
        place = box.moved(-max(around.x, 0), -max(around.y, 0))
        place.crop(inside)[:] = cv2.resize(blob, (box.width, box.height), interpolation=cv2.INTER_NEAREST)
        return shape_features(blob, factor * self.mm_per_px) + contrast_features(window, inside)


def bright_line_breaks(head: Picture, thickness_px: float) -> tuple[int, list[tuple[int, int]]]:
    """The bright line's row, and the runs of columns in which it has less than half its usual strength.

    The cosine filter finds the line's row. With the sine filter it gives a strength that does not
    depend on where exactly the line lies in each column.
    """
    plane = head.astype(np.float32)
    plane = plane / (plane.mean(0) + 1) - 1
    shape = 90, 2.4 * thickness_px, 0.6 * thickness_px, 3.0
    cosine, sine = (response(plane, gabor_kernel(*shape, odd)) for odd in (False, True))
    row = int(cosine.mean(1).argmax())
    strength = np.hypot(np.maximum(cosine[row], 0), sine[row])
    # Rough steel within a break can look like a short piece of the line.
    lasting = cv2.morphologyEx(
        strength[None], cv2.MORPH_OPEN, np.ones((1, round(2 * thickness_px) | 1), np.uint8)
    )[0]
    return row, runs(lasting < 0.5 * np.median(strength))


def _enlarged(cells: Box, factor: int) -> Box:
    return Box(cells.x * factor, cells.y * factor, cells.width * factor, cells.height * factor)
