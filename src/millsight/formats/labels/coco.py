"""COCO JSON: boxes, polygons, and masks as plain or packed runs."""

from pathlib import Path
from typing import Any

from millsight.core.geometry import Box
from millsight.formats.labels.marks import Label, Mark, Outline, alternating, as_points, rectangle


def read(path: Path, document: Any) -> list[Label]:
    kinds = {
        str(category["id"]): str(category["name"] or "") for category in document.get("categories") or ()
    }
    marks: dict[str, list[Mark]] = {str(image["id"]): [] for image in document["images"]}
    if len(marks) < len(document["images"]):
        raise ValueError("two images have the same id")
    for annotation in document["annotations"]:
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if image not in marks:
            raise ValueError(f"an annotation is for image {image}, which is not listed")
        marks[image] += _marks(kinds.get(category, category), annotation)
    return [
        Label(
            path,
            [image["file_name"]],
            marks[str(image["id"])],
            (int(image["width"]), int(image["height"])) if image.get("width") else None,
        )
        for image in document["images"]
    ]


def _marks(kind: str, annotation: Any) -> list[Mark]:
    shape = annotation.get("segmentation") or []
    if isinstance(shape, dict):
        height, width = map(int, shape["size"])
        counts = unpack_runs(shape["counts"]) if isinstance(shape["counts"], str) else shape["counts"]
        return alternating(kind, counts, True, Box(0, 0, width, height))
    polygons = shape if all(isinstance(part, list) for part in shape) else [shape]
    if any(polygons):
        return [Outline(kind, as_points(polygon)) for polygon in polygons if polygon]
    corner, size = as_points(annotation["bbox"])
    return [Outline(kind, rectangle(*corner, *(corner + size)))]


def unpack_runs(text: str) -> list[int]:
    """Counts are signed, five bits to a letter. From the fourth on, each is added to the last but one."""
    counts: list[int] = []
    value = bits = 0
    for letter in text:
        more, digit = divmod(ord(letter) - ord("0"), 32)
        if more not in (0, 1) or bits > 60:
            raise ValueError("a mask's packed runs are damaged")
        value, bits = value + (digit << bits), bits + 5
        if not more:
            value -= (digit >= 16) << bits
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts
