"""A labelled set of files, as the frames that training and evaluation take."""

from functools import partial
from typing import TYPE_CHECKING

from millsight.core.geometry import Picture
from millsight.evaluate.slab import LabelledFrame, TrueFault
from millsight.formats.images import read_image

if TYPE_CHECKING:
    from millsight.formats.labels import Example, LabelledSet


def labelled_frames(labelled: LabelledSet, with_unlocated: bool = False) -> list[LabelledFrame]:
    """The set's frames. Those that are faulty in an unknown place can be scored, but not learnt from."""
    return [
        LabelledFrame(example.name, example.group or example.name, partial(_load, example), unlocated)
        for example in labelled.examples
        for unlocated in [example.defective and not example.located]
        if with_unlocated or not unlocated
    ]


def _load(example: Example) -> tuple[Picture, tuple[TrueFault, ...]]:
    masks = {} if example.boxed else {kind: example.mask(kind) for kind in example.classes}
    faults = tuple(
        TrueFault(box, kind, box.crop(masks[kind]).copy() if kind in masks else None)
        for kind, box in example.boxes()
    )
    return read_image(example.path, grey=True), faults
