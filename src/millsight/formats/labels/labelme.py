"""LabelMe JSON: a file for each frame."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from millsight.core.geometry import Box
from millsight.formats.images import check_pixels
from millsight.formats.labels.marks import Label, Mark, Outline, alternating, as_points, ellipse, rectangle


def read(path: Path, document: Any) -> list[Label]:
    marks = [mark for shape in document["shapes"] for mark in _marks(shape, path)]
    size = (int(document["imageWidth"]), int(document["imageHeight"])) if document.get("imageWidth") else None
    tags = [name for name, ticked in (document.get("flags") or {}).items() if ticked]
    return [Label(path, [path.stem, document.get("imagePath") or path.stem], marks, size, tags)]


def _marks(shape: Any, path: Path) -> list[Mark]:
    kind, points = str(shape["label"] or ""), as_points(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle" | "rotation":
            return [Outline(kind, points)]
        case "rectangle":
            return [Outline(kind, rectangle(*points.min(axis=0), *points.max(axis=0)))]
        case "circle":
            centre, rim = points
            radius = math.dist(centre, rim)
            return [Outline(kind, ellipse(centre[0], centre[1], radius, radius))]
        case "line" | "linestrip" | "point":
            return [Outline(kind, points, closed=False)]
        case "mask":
            with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as image:
                check_pixels(image.width, image.height, path)
                marked = np.asarray(image).ravel() > 0
            changes = np.flatnonzero(np.diff(marked, prepend=False, append=not marked[-1]))
            x, y = map(int, points.min(axis=0))
            return alternating(kind, np.diff(changes, prepend=0), False, Box(x, y, *image.size))
        case other:
            raise ValueError(f"shapes of type {other} are not read")
