"""Label Studio's JSON export: rectangles, ellipses, polygons and points in percent, and brush strokes."""

import re
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from millsight.core.geometry import Box
from millsight.formats.image_names import is_image_name
from millsight.formats.images import MAX_PIXELS
from millsight.formats.labels.marks import (
    DEFAULT_CLASS,
    Label,
    Mark,
    Outline,
    alternating,
    as_points,
    ellipse,
    rectangle,
    turned,
)

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def read(path: Path, document: Any) -> list[Label]:
    """Of a task's annotations the one marked as ground truth counts, or else the newest."""
    labels = []
    for task in document if isinstance(document, list) else [document]:
        if done := [one for one in task["annotations"] if not one.get("was_cancelled")]:
            best = max(
                reversed(done), key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or "")
            )
            labels.append(_label(path, _names(task), best["result"]))
    return labels


def _names(task: Any) -> list[str]:
    texts = [text for text in task["data"].values() if isinstance(text, str)]
    address = urlsplit(
        task["data"].get("image")
        or max(texts, key=lambda text: is_image_name(text.split("?")[0]) or "?d=" in text)
    )
    name = parse_qs(address.query).get("d", [unquote(address.path)])[0]
    uploads = (name.rpartition("/")[2], task.get("file_upload") or name)
    return [name, *(_UPLOAD_PREFIX.sub("", upload) for upload in uploads)]


def _label(path: Path, names: list[str], results: Any) -> Label:
    results = [result for result in results if "value" in result]
    # A class chosen apart from its shape is a second result with the shape's id.
    kinds = {result.get("id"): result["value"]["labels"] for result in results if result["type"] == "labels"}
    marks: list[Mark] = []
    for result in results:
        if "original_width" in result and result["type"] not in (
            "labels",
            "choices",
            "textarea",
            "rating",
            "number",
        ):
            for kind in result["value"].get(result["type"]) or kinds.get(result.get("id")) or [DEFAULT_CLASS]:
                marks += _marks(str(kind), result)
    sizes = (
        (int(one["original_width"]), int(one["original_height"]))
        for one in results
        if "original_width" in one
    )
    tags = [str(choice) for result in results for choice in result["value"].get("choices", ())]
    return Label(path, names, marks, next(sizes, None), tags)


def _marks(kind: str, result: Any) -> list[Mark]:
    value, frame = result["value"], Box(0, 0, int(result["original_width"]), int(result["original_height"]))
    size = as_points([frame.width, frame.height])

    def pixels(*names: str) -> list[float]:
        return (as_points([value[name] for name in names]) * size / 100).ravel().tolist()

    shape, degrees = result["type"].removesuffix("labels"), float(value.get("rotation") or 0)
    match shape:
        case "rectangle":
            x, y, width, height = pixels("x", "y", "width", "height")
            points = turned(rectangle(x, y, x + width, y + height), degrees, (x, y))
        case "ellipse":
            x, y, *radii = pixels("x", "y", "radiusX", "radiusY")
            points = turned(ellipse(x, y, *radii), degrees, (x, y))
        case "polygon":
            points = as_points(value["points"]) * size / 100
        case "keypoint":
            points = as_points(pixels("x", "y"))
        case "brush":
            return alternating(kind, brush_runs(bytes(list(value["rle"])), frame.area), False, frame)
        case _:
            raise ValueError(f"shapes of type {result['type']} are not read")
    return [Outline(kind, points / size, closed=shape != "keypoint", relative=True)]


def brush_runs(packed: bytes, pixels: int) -> list[int]:
    """Alternating run lengths, from a bit stream of RGBA values in which the stroke is the opaque part."""
    bits, place = f"{int.from_bytes(packed):0{8 * len(packed)}b}", 0

    def take(count: int) -> int:
        nonlocal place
        place += count
        if place > len(bits):
            raise ValueError("a brush stroke is cut short")
        return int(bits[place - count : place], 2)

    total, value_bits, length_bits = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if total != 4 * pixels or pixels > MAX_PIXELS:
        raise ValueError("a brush stroke does not fit its picture")
    runs, done = [(False, 0)], 0
    while done < total:
        repeated, length = take(1), take(length_bits[take(2)]) + 1
        for count in [length] if repeated else [1] * length:
            opacity, opacities = take(value_bits), (done + count) // 4 - done // 4
            if opacities:
                runs.append((opacity > 127, opacities))
            done += count
    return [sum(count for _, count in same) for _, same in groupby(runs, lambda run: run[0])]
