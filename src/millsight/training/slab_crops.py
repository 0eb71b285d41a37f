"""The squares that the fault network learns from: cut from the shelf, varied, and given extra faults."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from millsight.core.geometry import Box
from millsight.slab.network import Plane, contrast
from millsight.training import slab_marks
from millsight.training.slab_marks import log_uniform
from millsight.training.slab_shelf import ANY_KIND, GOOD, IGNORED, OUTSIDE, Labels, Sheet

SIDE_PX = 96
OVERHANG_PX = 12
"""Squares may hang this far over the frame's border, as the padding of a whole frame does."""

SHARES = {"fault": 0.3, "graft": 0.12, "mark": 0.08, "mistake": 0.22, "border": 0.1, "anywhere": 0.18}
ZOOM = 1.35
TURN_DEGREES = 8.0
TONE = 0.15
GAMMA = 1.3

Spot = tuple[Sheet, Box]


class Crops:
    """An endless, seeded supply. `mistakes` is for the trainer to fill with places it got wrong."""

    def __init__(self, sheets: Sequence[Sheet], random: Generator) -> None:
        self._sheets, self._random = sheets, random
        by_kind: dict[int, list[Spot]] = defaultdict(list)
        for sheet in sheets:
            for label, box in sheet.faults:
                by_kind[label].append((sheet, box))
        self._faults = [spot for spots in by_kind.values() for spot in spots]
        # Rare kinds are shown more often, but not so often that a lone example is learned by heart.
        weights = np.array([len(spots) ** -0.5 for spots in by_kind.values() for _ in spots])
        self._cumulative = weights.cumsum() / weights.sum()
        self.mistakes: list[Spot] = []

    def batch(self, size: int) -> tuple[Plane, Labels]:
        """Network input (size, 1, side, side) and labels (size, side, side)."""
        shares = np.array(list(SHARES.values()))
        sorts = self._random.choice(list(SHARES), size, p=shares / shares.sum())
        pictures, labels = zip(*(seen(self._random, *self._square(sort)) for sort in sorts), strict=True)
        return np.stack(pictures)[:, None], np.stack(labels)

    def _square(self, sort: str) -> tuple[Plane, Labels]:
        random = self._random
        if sort == "fault" and self._faults:
            picture, labels = self._cut(*self._fault())
            return _retoned(random, picture, labels), labels
        if sort == "mistake" and self.mistakes:
            return self._cut(*self.mistakes[random.integers(len(self.mistakes))])
        sheet = self._sheets[random.integers(len(self._sheets))]
        at_border = sort == "border" or (sort != "anywhere" and random.random() < 0.3)
        picture, labels = self._cut(sheet, _side_of(random, sheet.steel) if at_border else sheet.steel)
        if sort == "graft" and self._faults:
            return _grafted(random, picture, labels, *self._cut(*self._fault()))
        if sort in ("mark", "graft", "fault"):
            return marked(random, picture, labels)
        return picture, labels

    def _fault(self) -> Spot:
        return self._faults[np.searchsorted(self._cumulative, self._random.random())]

    def _cut(self, sheet: Sheet, box: Box) -> tuple[Plane, Labels]:
        """A square that shows a random point of `box`, mirrored, and often zoomed and turned a little."""
        random = self._random
        point = [box.x, box.y] + random.random(2) * [box.width, box.height]
        size = np.array(sheet.shape[::-1])
        slack = np.maximum((size - SIDE_PX) / 2, 0) + random.integers(0, OVERHANG_PX + 1, 2)
        centre = size / 2 + np.clip(point + random.uniform(-0.4, 0.4, 2) * SIDE_PX - size / 2, -slack, slack)
        linear = np.diag(random.choice([-1.0, 1.0], 2))
        if random.random() < 0.6:
            turn = cv2.getRotationMatrix2D(
                (0, 0), random.normal(0, TURN_DEGREES / 2), log_uniform(random, 1 / ZOOM, ZOOM)
            )
            linear = linear @ turn[:, :2] * np.exp(random.normal(0, 0.08, 2))
        matrix = np.column_stack([linear, (SIDE_PX / 2 - linear @ centre).round()])
        picture, labels = sheet.read()
        square = (SIDE_PX, SIDE_PX)
        flags = cv2.INTER_CUBIC if random.random() < 0.7 else cv2.INTER_NEAREST
        picture = cv2.warpAffine(picture, matrix, square, flags=flags, borderMode=cv2.BORDER_REFLECT)
        labels = cv2.warpAffine(labels, matrix, square, flags=cv2.INTER_NEAREST, borderValue=(OUTSIDE,))
        return picture * np.float32(1 / sheet.level), np.asarray(labels)


def seen(random: Generator, picture: Plane, labels: Labels) -> tuple[Plane, Labels]:
    """A square as the network would see it through another camera."""
    picture = picture * np.float32(np.exp(random.normal(0, 0.15)))
    if random.random() < 0.15:
        picture = np.asarray(cv2.GaussianBlur(picture, (3, 3), random.uniform(0.3, 0.6)))
    if random.random() < 0.3:
        picture += random.standard_normal(picture.shape, np.float32) * np.float32(random.uniform(0, 0.02))
    plane = contrast(np.maximum(picture, 0)) * np.float32(log_uniform(random, 1 / GAMMA, GAMMA))
    plane[labels == OUTSIDE] = 0
    return plane, labels


def marked(random: Generator, picture: Plane, labels: Labels) -> tuple[Plane, Labels]:
    """With a made-up fault."""
    changed, mask = slab_marks.add_mark(random, picture)
    return changed, _with_fault(labels, mask, picture)


def _is_fault(labels: Labels) -> NDArray[np.bool_]:
    return (labels > GOOD) & (labels <= ANY_KIND)


def _with_fault(labels: Labels, mask: NDArray[np.bool_], picture: Plane) -> Labels:
    """On the dark background nothing shows, so nothing is asked."""
    added = np.where(cv2.blur(picture, (5, 5)) > 0.25, np.uint8(ANY_KIND), np.uint8(IGNORED))
    return np.where(mask & (labels == GOOD), added, labels)


def _side_of(random: Generator, steel: Box) -> Box:
    left, top = Box(steel.x, steel.y, 1, steel.height), Box(steel.x, steel.y, steel.width, 1)
    return (left, left.moved(steel.width, 0), top, top.moved(0, steel.height))[
        random.choice(4, p=[0.3, 0.3, 0.2, 0.2])
    ]


def _retoned(random: Generator, picture: Plane, labels: Labels) -> Plane:
    """With its faults a little lighter or darker."""
    if random.random() < 0.5:
        return picture
    cover = cv2.blur(_is_fault(labels).astype(np.float32), (3, 3))
    return np.asarray(picture * np.exp(cover * np.float32(random.normal(0, TONE))))


def _grafted(
    random: Generator, picture: Plane, labels: Labels, donor: Plane, donor_labels: Labels
) -> tuple[Plane, Labels]:
    """With a real fault from another square, or a piece of one, under this square's light."""
    mask = _is_fault(donor_labels)
    if not mask.any():
        return picture, labels
    if mask.sum() > 300 and random.random() < 0.6:
        rows, columns = np.nonzero(mask)
        at = random.integers(len(rows))
        mask &= slab_marks.patch(random, SIDE_PX, log_uniform(random, 5, 40), (columns[at], rows[at])) > 127
    sound = ((donor_labels == GOOD) & (donor > 0.25)).astype(np.float32)
    light = (cv2.blur(donor * sound, (31, 31)) + 0.02 * donor.mean() + 1e-3) / (
        cv2.blur(sound, (31, 31)) + 0.02
    )
    graft = donor / light * cv2.blur(picture, (9, 9)) * np.float32(np.exp(random.normal(0, TONE / 2)))
    cover = np.minimum(1.6 * cv2.blur(mask.astype(np.float32), (3, 3)), 1)
    return picture + cover * (graft - picture), _with_fault(labels, mask, picture)
