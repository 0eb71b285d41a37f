"""From millimetres on a stored slab to the pixels of its frames."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture
from millsight.formats.images import read_image
from millsight.slab.results import Patch
from millsight.store.database import NotFound
from millsight.store.evidence import SlabPictures, StoredFrame
from millsight.store.reviews import Area, SlabMap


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
    canvas = np.zeros((across_px, along_px), np.uint8)
    # Where cameras overlap, the one that saw most is drawn last.
    for patch in sorted(filter(area.overlap_mm2, slab.seen), key=area.overlap_mm2):
        wanted = camera_box(slab, patch, area)
        rows = np.full((along_px, across_px), -1, np.int16)
        with ThreadPoolExecutor() as threads:
            list(threads.map(partial(_draw, rows, wanted), pictures.frames(patch.camera)))
        turned = rows.T[::-1] if slab.camera(patch.camera).mirrored else rows.T
        np.copyto(canvas, turned, casting="unsafe", where=turned >= 0)
    return canvas


def _draw(canvas: NDArray[np.int16], wanted: Box, frame: StoredFrame) -> None:
    """Draw the part of `frame` that lies in `wanted`, which the whole of `canvas` shows."""
    if part := frame.box.intersection(wanted):
        x_scale, y_scale = canvas.shape[1] / wanted.width, len(canvas) / wanted.height
        left, right = (round((x - wanted.x) * x_scale) for x in (part.x, part.right))
        top, bottom = (round((y - wanted.y) * y_scale) for y in (part.y, part.bottom))
        if left < right and top < bottom:
            pixels = frame.within(part).crop(read_image(frame.path, grey=True))
            size = right - left, bottom - top
            canvas[top:bottom, left:right] = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
