"""Splitting examples so that groups stay whole and every class is on every side."""

import logging
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from millsight.core.errors import ConfigError

log = logging.getLogger(__name__)

MAX_IN_ONE_GROUP = 0.9
"""With more of the clean or the labelled frames in one group, the other side would get only strays."""
RARE_CLEAN_SHARE = 0.1
"""Fewer clean frames than this, such as one still of an empty table, do not stand in a split's way."""
SEARCH_STEPS = 3000
ADVICE = "groups are the sub-folders, unless --index FILE (image,defective,group) gives others"


class Grouped(Protocol):
    @property
    def group(self) -> str | None: ...

    @property
    def classes(self) -> Sequence[str]: ...


def split[T: Grouped](items: Sequence[T], held_out: float, seed: int) -> tuple[list[T], list[T]]:
    """(training, held out), with about the share `held_out` of each class held out."""
    groups, names, counts = _tally(items)
    sides = _deal(counts, np.array([1 - held_out, held_out]), seed)
    trained, held = (counts[sides == side].sum(axis=0) for side in (0, 1))
    for column, name in enumerate(names):
        if not trained[column] or (column == 0 and not held[column]):
            raise ConfigError(f"no split of these groups has {name} frames on both sides; {ADVICE}")
    if untested := [name for name, count in zip(names, held, strict=True) if not count]:
        log.warning("Too few groups to hold any out, so trained on but not tested: %s", ", ".join(untested))
    training, testing = _parts(items, sides[groups], 2)
    return training, testing


def folds[T: Grouped](items: Sequence[T], count: int, seed: int) -> list[list[T]]:
    """Parts to hold out in turn: `count` of them, or fewer if the groups are too few."""
    groups, _, counts = _tally(items)
    count = min(count, len(counts))
    parts = _parts(items, _deal(counts, np.full(count, 1 / count), seed)[groups], count)
    return [part for part in parts if part]


def _tally(items: Sequence[Grouped]) -> tuple[NDArray[np.intp], list[str], NDArray[np.float64]]:
    """Each item's group, the classes, and (groups, classes) counts. Verdicts are the first classes."""
    numbers: dict[str | int, int] = {}
    groups = np.array(
        [numbers.setdefault(item.group or n, len(numbers)) for n, item in enumerate(items)], int
    )
    kinds = sorted({kind for item in items for kind in item.classes})
    has = np.array(
        [[bool(item.classes), not item.classes, *(kind in item.classes for kind in kinds)] for item in items]
    )
    if len(numbers) < 2:
        raise ConfigError(f"the frames are all in one group, so none can be held out; {ADVICE}")
    counts = np.zeros((len(numbers), has.shape[1]))
    np.add.at(counts, groups, has)
    for name, column, least in ("labelled", counts[:, 0], 0), ("clean", counts[:, 1], RARE_CLEAN_SHARE):
        if column.sum() > least * len(items) and column.max() > MAX_IN_ONE_GROUP * column.sum():
            group = list(numbers)[column.argmax()]
            where = f"in the group {group}" if isinstance(group, str) else "a single frame"
            raise ConfigError(
                f"nearly all that is {name} is {where}, which cannot be on both sides of a split; {ADVICE}"
            )
    used = counts.sum(axis=0) > 0
    return (
        groups,
        [name for name, kept in zip(["labelled", "clean", *kinds], used, strict=True) if kept],
        counts[:, used],
    )


def _deal(counts: NDArray[np.float64], shares: NDArray[np.float64], seed: int) -> NDArray[np.intp]:
    """Each group's part: the best of some deals, each of which hands out the groups in a random order."""
    random = np.random.default_rng(seed)
    portions = counts / counts.sum(axis=0)
    # What it costs to leave a class out of a part. Worst is a verdict, then a class missing from the first.
    absence = np.ones((len(shares), counts.shape[1]))
    absence[0] = 10 * counts.shape[1] if shares[0] > shares.min() or len(shares) == 2 else 1
    absence[:, 0] = 1000 * counts.shape[1]

    def costs(held: NDArray[np.float64]) -> NDArray[np.float64]:
        return (absence * (held == 0) + (held - shares[:, None]) ** 2 / shares[:, None] / 100).sum(axis=1)

    deals = []
    for _ in range(min(40, SEARCH_STEPS // len(counts) + 1)):
        parts, held = np.zeros(len(counts), np.intp), np.zeros_like(absence)
        # Groups that hold much of a class tend to go first, and small ones even things out.
        for group in np.argsort(-portions.max(axis=1) * random.random(len(counts))):
            parts[group] = np.argmin(costs(held + portions[group]) - costs(held))
            held[parts[group]] += portions[group]
        deals.append((costs(held).sum(), parts))
    # Any deal that is nearly the best will do, so that another seed gives another split.
    best = min(cost for cost, _ in deals)
    return next(parts for cost, parts in deals if cost <= best + 1e-4 * counts.shape[1])


def _parts[T: Grouped](items: Sequence[T], parts: NDArray[np.intp], count: int) -> list[list[T]]:
    return [[item for item, own in zip(items, parts, strict=True) if own == part] for part in range(count)]
