"""What the second network learns from: each fault, and the first network's worst mistakes, seen closer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from millsight.core.geometry import Box, Picture
from millsight.evaluate.slab import TrueFault
from millsight.slab.network import CLOSE_MARGIN_PX, Scoring
from millsight.slab.view import View
from millsight.training.slab_crops import OVERHANG_PX
from millsight.training.slab_layers import FaultNet
from millsight.training.slab_network import review
from millsight.training.slab_shelf import Sheet, shelve


def shelve_close_ups(
    first: FaultNet, sheet: Sheet, picture: Picture, faults: Sequence[TrueFault], scoring: Scoring
) -> Iterator[Sheet]:
    """Parts of `picture`, which is on the shelf as `sheet`, reduced half as much."""
    whole, closer = Box(0, 0, *picture.shape[::-1]), scoring.reduction // 2
    mistakes = [box.scaled(scoring.reduction) for _, box in review(first, sheet).good]
    for number, box in enumerate([*(fault.box for fault in faults), *mistakes]):
        if part := box.grown(closer * (CLOSE_MARGIN_PX + OVERHANG_PX)).intersection(whole):
            inside = [
                replace(f, box=f.box.moved(-part.x, -part.y)) for f in faults if f.box.intersection(part)
            ]
            yield shelve(
                sheet.path.with_suffix(f".{number}"), View(part.crop(picture)), inside, closer, scoring.kinds
            )
