"""A frame with what the slab inspector saw in it."""

import cv2
import numpy as np

from millsight.core.geometry import Picture
from millsight.slab.results import FrameResult
from millsight.slab.view import View

WIDEST_PX = 2048
BOUNDARY_RGB = (64, 208, 255)
FAULT_RGB = (255, 96, 32)
CLEARANCE_PX = 4
"""Between a fault and its outline, so that the outline hides none of it."""


def overlay(picture: Picture, result: FrameResult) -> Picture:
    """An RGB picture, halved until it is no wider than `WIDEST_PX`, with the boundary and the faults."""
    factor = 1 << ((picture.shape[1] - 1) // WIDEST_PX).bit_length()
    canvas = cv2.cvtColor(View(picture).reduced(factor), cv2.COLOR_GRAY2RGB)
    if boundary := result.boundary:
        box = boundary.box
        rows = np.arange(box.y, box.bottom)
        lines = [np.column_stack([edge[rows], rows]) for edge in boundary.edges.values()]
        ends = [row for row, seen in ((box.y, boundary.head), (box.bottom, boundary.tail)) if seen]
        lines += [np.array([[box.x, row], [box.right, row]]) for row in ends]
        cv2.polylines(
            canvas, [(line / factor).round().astype(np.int32) for line in lines], False, BOUNDARY_RGB
        )
    for fault in result.faults:
        box = fault.box.grown(CLEARANCE_PX * factor)
        left, top, right, bottom = (px // factor for px in (box.x, box.y, box.right, box.bottom))
        cv2.rectangle(canvas, (left, top), (right, bottom), FAULT_RGB, 2)
        text = f"{fault.kind} {fault.score:.2f}"
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
        row = top - 6 if top > height + 6 else min(bottom + height + 6, len(canvas) - 4)
        corner = max(min(left, canvas.shape[1] - width), 0), row
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, FAULT_RGB, 1, cv2.LINE_AA)
    return canvas
