"""A first look at every training frame: whether it can be used, how it looks and what is wrong in it."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from millsight.core.errors import InputError
from millsight.core.progress import progress
from millsight.evaluate.slab import LabelledFrame
from millsight.slab.familiarity import look
from millsight.slab.inspector import SlabInspector
from millsight.slab.method import Detection
from millsight.slab.view import View

CLEAN_HELD_OUT, FAULTY_HELD_OUT = 0.3, 0.12
"""Clean frames set the threshold and its bound. Faulty ones are scarce, and teach more than they test."""

WORKING_PX = 300_000
"""A working picture of this size leaves a frame's inspection well within 15 ms."""
USUAL_REDUCTION = 4
COARSEST_MM = 1.0
SMALL_FAULT_PX = 6
"""The smaller labelled faults stay at least this long in the working picture."""

log = logging.getLogger("millsight")


@dataclass(frozen=True)
class Surveyed:
    frame: LabelledFrame
    pixels: int
    look: NDArray[np.float64]
    faults: tuple[tuple[str, int], ...]
    """The kind of each, and its length in pixels."""


class _Onlooker:
    """A detector that finds nothing, and keeps the look of what the inspector showed it."""

    threshold = 1.0
    look: NDArray[np.float64]

    def detect(self, view: View) -> Detection:
        self.look = look(view)
        return Detection(())


def survey(frames: Sequence[LabelledFrame]) -> tuple[list[Surveyed], list[str]]:
    """The frames that the inspector would judge, and a line for each that could not be read."""
    onlooker = _Onlooker()
    inspector = SlabInspector(onlooker)
    usable, unreadable = [], []
    refused: dict[str, list[str]] = {}
    for frame in progress(frames, "reading frames"):
        try:
            picture, faults = frame.load()
        except InputError as error:
            unreadable.append(str(error))
            continue
        if reason := inspector.inspect(picture).reason:
            refused.setdefault(reason, []).append(frame.name)
        else:
            lengths = tuple((fault.kind, max(fault.box.width, fault.box.height)) for fault in faults)
            usable.append(Surveyed(frame, picture.shape[0] * picture.shape[1], onlooker.look, lengths))
    for reason, names in refused.items():
        log.warning("left out %d of the frames, such as %s: %s", len(names), names[0], reason)
    if not usable:
        raise InputError(unreadable[0] if unreadable else "none of the frames can be inspected")
    return usable, unreadable


def hold_out(frames: Sequence[Surveyed], seed: int) -> tuple[list[Surveyed], list[Surveyed]]:
    """Frames to fit to and frames to choose the threshold on, in whole groups.

    A group is held out if it adds to a share that is still short, and leaves training at least half
    of every kind of fault and of the clean frames.
    """
    groups: dict[str, Counter[str | None]] = {}
    for each in frames:
        groups.setdefault(each.frame.group, Counter()).update({kind for kind, _ in each.faults} or [None])
    whole = sum(groups.values(), Counter())
    faulty = whole.total() - whole[None]
    faulty_wanted = faulty * (FAULTY_HELD_OUT if whole[None] else 2 * FAULTY_HELD_OUT)
    names = sorted(groups)
    random.Random(seed).shuffle(names)
    held: Counter[str | None] = Counter()
    chosen = set()
    for most in (0.5, 0.999):
        for name in sorted(
            set(names) - chosen, key=lambda name: (set(groups[name]) != {None}, names.index(name))
        ):
            adds_clean = groups[name][None] and held[None] < CLEAN_HELD_OUT * whole[None]
            adds_faults = set(groups[name]) != {None} and held.total() - held[None] < faulty_wanted
            if (adds_clean or adds_faults) and all(
                held[k] + n <= most * whole[k] for k, n in groups[name].items()
            ):
                held += groups[name]
                chosen.add(name)
        if held[None] or (chosen and not whole[None]):
            break
    return [f for f in frames if f.frame.group not in chosen], [f for f in frames if f.frame.group in chosen]


def choose_reduction(frames: Sequence[Surveyed], mm_per_px: float | None) -> int:
    """The power of two that brings frames to `WORKING_PX`, unless that would lose the smaller faults."""
    wanted = 2 ** np.ceil(np.log2(np.median([each.pixels for each in frames]) / WORKING_PX) / 2)
    lengths = [length for each in frames for _, length in each.faults]
    limits = [USUAL_REDUCTION if mm_per_px is None else COARSEST_MM / mm_per_px]
    limits += [max(np.quantile(lengths, 0.25) / SMALL_FAULT_PX, wanted / 2)] if lengths else []
    return 1 << max(int(np.log2(min(wanted, *limits))), 0)
