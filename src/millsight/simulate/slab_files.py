"""Simulated frames and whole slabs, as labelled sets and as files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from millsight.evaluate.slab import LabelledFrame
from millsight.formats.files import atomic
from millsight.formats.images import write_image
from millsight.simulate.slab import Slab, single_frame
from millsight.simulate.slab_surface import MM_PER_PX
from millsight.slab.results import ScarfingKind

CLASSES = ("background", *ScarfingKind)
PALETTE = (0, 0, 0, 255, 224, 64, 64, 224, 255, 255, 255, 255)
"""Each fault's colour is bright, so that a mask read as grey is still a mask."""

TRUTH_COLUMNS = {"slab": str, "face": str, "kind": str} | dict.fromkeys(
    ("along_mm", "across_mm", "length_mm", "width_mm"), float
)


def simulated_frames(first_seed: int, counts: Mapping[str | None, int]) -> list[LabelledFrame]:
    """So many frames with one fault of each kind (None for clean), each from a slab of its own."""
    kinds = [kind for kind, count in counts.items() for _ in range(count)]
    return [
        LabelledFrame(f"frame_{n}", f"slab_{first_seed + n}", partial(single_frame, first_seed + n, kind))
        for n, kind in enumerate(kinds)
    ]


def write_frame(out: Path, frame: LabelledFrame) -> tuple[str, bool, str]:
    """Write a frame into `images` and its mask into `masks`. Returns its row of the index."""
    picture, faults = frame.load()
    numbers = np.zeros(picture.shape, np.uint8)
    for fault in faults:
        fault.box.crop(numbers)[fault.mask] = CLASSES.index(fault.kind)
    mask = Image.fromarray(numbers)
    mask.putpalette(PALETTE)
    write_image(out / "images" / f"{frame.name}.png", picture)
    with atomic(out / "masks" / f"{frame.name}.png") as temporary:
        mask.save(temporary, compress_level=1)
    return f"images/{frame.name}.png", bool(faults), frame.group


def write_slab(folder: Path, slab: Slab) -> list[tuple[object, ...]]:
    """Write `folder/<camera>/frame_<n>.png`. Returns a row of `TRUTH_COLUMNS` for each fault."""
    for camera in slab.line.cameras:
        for n in range(slab.frame_count):
            write_image(folder / camera.name / f"frame_{n:03}.png", slab.render(camera.name, n)[0])
    return [
        (
            folder.name,
            fault.face,
            fault.kind,
            *(MM_PER_PX * px for px in (box.y, box.x, box.height, box.width)),
        )
        for fault in slab.faults
        for box in [fault.box]
    ]
