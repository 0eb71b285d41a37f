"""The squares that the fault network learns from: cut from the shelf, varied, and given extra faults."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from millsight.core.geometry import Box
from millsight.slab.network import CELL_PX, Plane, contrast
from millsight.training.slab_marks import add_mark
from millsight.training.slab_shelf import ANY_KIND, GOOD, IGNORED, OUTSIDE, Labels, Sheet
from millsight.training.slab_surfaces import blob, log_uniform

SIDE_PX = 96
OVERHANG_PX = 12
"""Squares may hang this far over the frame's border, as the padding of a whole frame does."""

SHARES = {"fault": 0.22, "quarters": 0.3, "mistake": 0.1, "border": 0.08, "anywhere": 0.1}
INVENTED_SHARES = {"graft": 0.12, "mark": 0.08}
ZOOM = 1.35
SHRINK = 0.45
"""Some squares are shrunk this far, because small faults are the ones that get missed."""
TURN_DEGREES = 4.0
TONE = 0.15
GAMMA = 1.3

_JOIN = slice(SIDE_PX // 2 - CELL_PX, SIDE_PX // 2 + CELL_PX)

Spot = tuple[Sheet, Box]
Square = tuple[Plane, Labels]


class Crops:
    """An endless, seeded supply. `mistakes` is for the trainer to fill with places it got wrong.

    `invention`, from 0 to 1, is how freely the squares are varied and given faults that they lacked.
    """

    def __init__(self, sheets: Sequence[Sheet], random: Generator, invention: float) -> None:
        self._sheets, self._random = sheets, random
        self._variety = 0.25 + 0.75 * invention
        self._shares = SHARES | {sort: invention * share for sort, share in INVENTED_SHARES.items()}
        by_kind: dict[int, list[Spot]] = defaultdict(list)
        for sheet in sheets:
            for label, box in sheet.faults:
                by_kind[label].append((sheet, box))
        self._faults = [spot for spots in by_kind.values() for spot in spots]
        # Rare kinds are shown more often, but not so often that a lone example is learned by heart.
        weights = np.array([len(spots) ** -0.5 for spots in by_kind.values() for _ in spots])
        self._cumulative = (weights / weights.sum()).cumsum()
        self.mistakes: list[Spot] = []

    def batch(self, size: int) -> Square:
        """Network input (size, 1, side, side) and labels (size, side, side)."""
        shares = np.array(list(self._shares.values()))
        sorts = self._random.choice(list(self._shares), size, p=shares / shares.sum())
        squares = (
            self._quarters() if sort == "quarters" else self._seen(*self._square(sort)) for sort in sorts
        )
        pictures, labels = zip(*squares, strict=True)
        return np.stack(pictures)[:, None], np.stack(labels)

    def _quarters(self) -> Square:
        """Four telling places in one square, which teaches four times as much for the same work."""
        sorts = ("fault" if self._random.random() < 0.3 else "mistake" for _ in range(4))
        parts = np.array([self._seen(*self._square(sort, SIDE_PX // 2)) for sort in sorts])
        picture, labels = (
            parts.reshape(2, 2, *parts.shape[1:]).transpose(2, 0, 3, 1, 4).reshape(2, SIDE_PX, SIDE_PX)
        )
        # Taught as good steel, the joins would teach that a change of finish is no fault.
        for join in labels[_JOIN], labels[:, _JOIN]:
            join[join == GOOD] = IGNORED
        return picture, labels.astype(np.uint8)

    def _square(self, sort: str, side: int = SIDE_PX) -> Square:
        random = self._random
        if sort in ("fault", "graft") and not self._faults:
            sort = "mark"
        if sort == "fault":
            picture, labels = self._cut(*self._fault(), side)
            return _retoned(random, picture, labels) if self._varies(0.5) else picture, labels
        if sort == "mistake" and self.mistakes:
            return self._cut(*self.mistakes[random.integers(len(self.mistakes))], side)
        sheet = self._sheets[int(random.integers(len(self._sheets)))]
        at_border = sort == "border" or (sort != "anywhere" and random.random() < 0.3)
        picture, labels = self._cut(sheet, _side_of(random, sheet.steel) if at_border else sheet.steel, side)
        if sort == "graft":
            return _grafted(random, picture, labels, *self._cut(*self._fault(), side))
        if sort == "mark":
            marked, mask = add_mark(random, picture, _lit(picture) & (labels != OUTSIDE))
            return marked, _with_fault(labels, mask, picture)
        return picture, labels

    def _fault(self) -> Spot:
        return self._faults[np.searchsorted(self._cumulative, self._random.random())]

    def _varies(self, chance: float) -> bool:
        return self._random.random() < chance * self._variety

    def _cut(self, sheet: Sheet, box: Box, side: int) -> Square:
        """A square that shows a random point of `box`, mirrored, and often zoomed and turned a little."""
        random = self._random
        linear = np.diag([1.0 - 2 * (random.random() < 0.5), 1.0 - 2 * self._varies(0.5)])
        zoom = 1.0
        if self._varies(0.6):
            zoom = log_uniform(random, SHRINK if self._varies(0.25) else 1 / ZOOM, ZOOM)
            turn = cv2.getRotationMatrix2D((0, 0), random.normal(0, TURN_DEGREES), zoom)
            linear = linear @ turn[:, :2] * np.exp(random.normal(0, 0.08, 2))
        size = np.array(sheet.shape[::-1])
        point = [box.x, box.y] + random.random(2) * [box.width, box.height]
        point += random.uniform(-1, 1, 2) * (side / 2 - OVERHANG_PX) / zoom
        slack = np.abs(size - side / zoom) / 2 + random.random(2) * OVERHANG_PX
        centre = size / 2 + np.minimum(np.maximum(point - size / 2, -slack), slack)
        reach = 0.7 * side / zoom + OVERHANG_PX
        first_row = min(max(int(centre[1] - reach), 0), sheet.shape[0] - 1)
        picture, labels = sheet.read(first_row, max(int(centre[1] + reach), 1))
        matrix = np.column_stack([linear, (side / 2 - linear @ (centre - [0, first_row])).round()])
        flags = cv2.INTER_CUBIC if zoom != 1 and random.random() < 0.7 else cv2.INTER_NEAREST
        picture = cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
        labels = cv2.warpAffine(labels, matrix, (side, side), flags=cv2.INTER_NEAREST, borderValue=(OUTSIDE,))
        return picture * np.float32(1 / sheet.level), labels

    def _seen(self, picture: Plane, labels: Labels) -> Square:
        """A square as the network would see it through another camera."""
        random = self._random
        picture = picture * np.float32(np.exp(random.normal(0, 0.15)))
        if self._varies(0.15):
            picture = cv2.GaussianBlur(picture, (3, 3), random.uniform(0.3, 0.6))
        if self._varies(0.3):
            picture += (random.random(picture.shape, np.float32) - 0.5) * np.float32(random.uniform(0, 0.07))
        plane = contrast(np.maximum(picture, 0)) * np.float32(
            log_uniform(random, 1 / GAMMA, GAMMA) ** self._variety
        )
        plane[labels == OUTSIDE] = 0
        return plane, labels


def _is_fault(labels: Labels) -> NDArray[np.bool_]:
    return (labels > GOOD) & (labels <= ANY_KIND)


def _lit(picture: Plane) -> NDArray[np.bool_]:
    return cv2.blur(picture, (5, 5)) > 0.25


def _with_fault(labels: Labels, mask: NDArray[np.bool_], picture: Plane) -> Labels:
    """On the dark background nothing shows, so nothing is asked."""
    added = np.where(_lit(picture), np.uint8(ANY_KIND), np.uint8(IGNORED))
    return np.where(mask & (labels == GOOD), added, labels)


def _side_of(random: Generator, steel: Box) -> Box:
    left, top = Box(steel.x, steel.y, 1, steel.height), Box(steel.x, steel.y, steel.width, 1)
    return (left, left.moved(steel.width, 0), top, top.moved(0, steel.height))[
        random.choice(4, p=[0.3, 0.3, 0.2, 0.2])
    ]


def _retoned(random: Generator, picture: Plane, labels: Labels) -> Plane:
    """With its faults a little lighter or darker."""
    cover = cv2.blur(_is_fault(labels).astype(np.float32), (3, 3))
    return np.asarray(picture * np.exp(cover * np.float32(random.normal(0, TONE))))


def _grafted(random: Generator, picture: Plane, labels: Labels, donor: Plane, donor_labels: Labels) -> Square:
    """With a real fault from another square, or a piece of one, under this square's light."""
    mask = _is_fault(donor_labels)
    if not mask.any():
        return picture, labels
    if mask.sum() > 300 and random.random() < 0.6:
        rows, columns = np.nonzero(mask)
        at = random.integers(len(rows))
        mask &= blob(random, SIDE_PX, log_uniform(random, 5, 40), (columns[at], rows[at])) > 0.5
    sound = ((donor_labels == GOOD) & (donor > 0.25)).astype(np.float32)
    light = (cv2.blur(donor * sound, (31, 31)) + 0.02 * donor.mean() + 1e-3) / (
        cv2.blur(sound, (31, 31)) + 0.02
    )
    graft = donor / light * cv2.blur(picture, (9, 9)) * np.float32(np.exp(random.normal(0, TONE / 2)))
    cover = np.minimum(1.6 * cv2.blur(mask.astype(np.float32), (3, 3)), 1)
    return picture + cover * (graft - picture), _with_fault(labels, mask, picture)
