"""From millimetres on a stored slab to the pixels of its frames."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling

from millsight.core.geometry import Box, Picture
from millsight.formats.images import open_image
from millsight.slab.results import Patch
from millsight.store.database import NotFound
from millsight.store.evidence import SlabPictures, StoredFrame
from millsight.store.reviews import Area, SlabMap

EMPTY = -1


def camera_box(slab: SlabMap, patch: Patch, area: Area | Patch) -> Box:
    """Where `area` lies in the joined picture of the camera that saw `patch`."""
    camera = slab.camera(patch.camera)
    from_first_column_mm = area.across_mm - patch.across_mm
    if camera.mirrored:
        from_first_column_mm = patch.width_mm - from_first_column_mm - area.width_mm
    return Box(
        patch.box.x + round(from_first_column_mm / camera.mm_per_px),
        patch.box.y + round((area.along_mm - patch.along_mm) / camera.row_mm),
        max(round(area.width_mm / camera.mm_per_px), 1),
        max(round(area.length_mm / camera.row_mm), 1),
    )


def area_picture(slab: SlabMap, pictures: SlabPictures, area: Area, side_px: int) -> Picture:
    """`area` with the head to the left and a longer side of `side_px`. What no frame holds is black."""
    if not pictures.frames_folder.exists():
        raise NotFound("this slab's frames are no longer kept")
    px_per_mm = side_px / max(area.width_mm, area.length_mm)
    across_px, along_px = (max(round(px_per_mm * mm), 1) for mm in (area.width_mm, area.length_mm))
    canvas = np.full((along_px, across_px), EMPTY, np.int16)
    # Where cameras overlap, the one that saw most is drawn first, and stays.
    for patch in sorted(filter(area.overlap_mm2, slab.seen), key=area.overlap_mm2)[::-1]:
        as_seen = canvas[:, ::-1] if slab.camera(patch.camera).mirrored else canvas
        draw = partial(_draw, as_seen, camera_box(slab, patch, area))
        with ThreadPoolExecutor() as threads:
            list(threads.map(draw, pictures.frames(patch.camera)))
    return canvas.T.clip(0).astype(np.uint8, order="C")


def _draw(canvas: NDArray[np.int16], wanted: Box, frame: StoredFrame) -> None:
    """Fill what is still empty of `canvas`, which shows `wanted`, from `frame`."""
    if not (part := frame.box.intersection(wanted)):
        return
    x_scale, y_scale = canvas.shape[1] / wanted.width, len(canvas) / wanted.height
    left, right = (round((x - wanted.x) * x_scale) for x in (part.x, part.right))
    top, bottom = (round((y - wanted.y) * y_scale) for y in (part.y, part.bottom))
    target = canvas[top:bottom, left:right]
    if not (empty := target == EMPTY).any():
        return
    with open_image(frame.path) as image:
        # A JPEG decodes in half the time at half its size or less, which is enough for a wide view.
        image.draft("L", (ceil(image.width * x_scale), ceil(image.height * y_scale)))
        inside, share = frame.within(part), image.width / frame.box.width
        corners = share * np.array([inside.x, inside.y, inside.right, inside.bottom])
        box = np.minimum(corners, 2 * image.size).tolist()
        pixels = image.resize((right - left, bottom - top), Resampling.BILINEAR, box)
    np.copyto(target, np.asarray(pixels), where=empty)
