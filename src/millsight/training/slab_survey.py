"""A first look at every training frame: whether it can be used, how it looks and what is wrong in it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from millsight.core.errors import InputError
from millsight.core.progress import progress
from millsight.evaluate.slab import LabelledFrame
from millsight.formats.labels.splits import split
from millsight.slab.familiarity import Look, look
from millsight.slab.inspector import SlabInspector
from millsight.slab.method import Detection
from millsight.slab.network import Reduction
from millsight.slab.view import View

HELD_OUT = 0.25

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
    look: Look | None
    faults: tuple[tuple[str, int], ...]
    """The kind of each, and its length in pixels."""

    @property
    def group(self) -> str:
        return self.frame.group

    @property
    def classes(self) -> list[str]:
        return sorted({kind for kind, _ in self.faults})


class _Onlooker:
    """A detector that finds nothing, and keeps the look of what the inspector showed it."""

    threshold = 1.0
    look: Look | None = None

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
            lengths = tuple((str(fault.kind), max(fault.box.width, fault.box.height)) for fault in faults)
            usable.append(Surveyed(frame, picture.shape[0] * picture.shape[1], onlooker.look, lengths))
    for reason, names in refused.items():
        log.warning("left out %d of the frames, such as %s: %s", len(names), names[0], reason)
    if not usable:
        raise InputError(unreadable[0] if unreadable else "none of the frames can be inspected")
    return usable, unreadable


def hold_out(frames: Sequence[Surveyed], seed: int) -> tuple[list[Surveyed], list[Surveyed]]:
    """Frames to fit to, and frames to choose the threshold on, in whole groups.

    Where clean frames will set the threshold, faulty ones teach more than they test, so every second
    held-out group without a clean frame is given back.
    """
    _, held = split(frames, HELD_OUT, seed)
    groups = {each.group for each in held}
    if with_clean := {each.group for each in held if not each.faults}:
        groups -= set(sorted(groups - with_clean)[1::2])
    return [f for f in frames if f.group not in groups], [f for f in frames if f.group in groups]


def choose_reduction(frames: Sequence[Surveyed], mm_per_px: float | None) -> Reduction:
    """The power of two that brings frames to `WORKING_PX`, unless that would lose the smaller faults."""
    wanted = 2 ** np.ceil(np.log2(np.median([each.pixels for each in frames]) / WORKING_PX) / 2)
    lengths = [length for each in frames for _, length in each.faults]
    limits = [USUAL_REDUCTION if mm_per_px is None else COARSEST_MM / mm_per_px]
    limits += [max(np.quantile(lengths, 0.25) / SMALL_FAULT_PX, wanted / 2)] if lengths else []
    return get_args(Reduction)[int(np.clip(np.log2(min(wanted, *limits)), 0, 4))]
