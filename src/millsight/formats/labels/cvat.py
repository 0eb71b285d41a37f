"""CVAT XML 1.1, for images and for video."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from millsight.core.geometry import Box
from millsight.formats.labels.marks import (
    Label,
    Mark,
    Outline,
    alternating,
    as_points,
    ellipse,
    rectangle,
    turned,
)

MAX_VIDEO_FRAMES = 200_000
MAX_TRACK_SHAPES = 1_000_000


def read(path: Path, root: Element) -> list[Label]:
    if root.find("track") is not None:
        return _video(path, root)
    return [
        Label(
            path,
            [f"{image.get('subset', '')}/{image.attrib['name']}"],
            [mark for shape in image if shape.tag != "tag" for mark in _marks(shape, shape.attrib["label"])],
            (int(image.attrib["width"]), int(image.attrib["height"])) if image.get("width") else None,
            [tag.attrib["label"] for tag in image.findall("tag")],
        )
        for image in root.findall("image")
    ]


def _video(path: Path, root: Element) -> list[Label]:
    """A label for every frame of the task, under the name that CVAT gives the frame."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise ValueError("it holds several videos: export each task by itself, or as CVAT for images")
    first, last = (int(root.findtext(f"meta//{end}_frame") or 0) for end in ("start", "stop"))
    step = re.search(r"step\s*=\s*(\d+)", root.findtext("meta//frame_filter") or "")
    frames = range(first, last + 1, int(step[1]) if step else 1)
    if len(frames) > MAX_VIDEO_FRAMES:
        raise ValueError(f"past the limit of {MAX_VIDEO_FRAMES:,} frames")
    marks: dict[int, list[Mark]] = {frame: [] for frame in frames}
    shapes = (shape for track in root.findall("track") for shape in _follow(track, frames))
    for count, (frame, mark) in enumerate(shapes):
        if count == MAX_TRACK_SHAPES:
            raise ValueError(f"past the limit of {MAX_TRACK_SHAPES:,} shapes")
        marks[frame].append(mark)
    width, height = (int(root.findtext(f"meta//original_size/{side}") or 0) for side in ("width", "height"))
    return [Label(path, [f"frame_{n:06}"], marks[n], (width, height) if width else None) for n in frames]


def _follow(track: Element, frames: range) -> Iterator[tuple[int, Mark]]:
    """A shape lasts until the track's next one, and moves evenly towards it."""
    kind = track.attrib["label"]
    shapes = {int(shape.attrib["frame"]): shape for shape in track if shape.tag != "attribute"}
    if stray := [frame for frame in shapes if frame not in frames and shapes[frame].get("outside") != "1"]:
        raise ValueError(f"a shape is on frame {stray[0]}, which start_frame, stop_frame and step leave out")
    keys = sorted(shapes)
    for start, stop in zip(keys, [*keys[1:], frames.stop], strict=False):
        if shapes[start].get("outside") == "1":
            continue
        goal = next(iter(_marks(shapes[stop], kind)), None) if stop in shapes else None
        for mark in _marks(shapes[start], kind):
            for frame in range(start, min(stop, frames.stop), frames.step):
                yield frame, _between(mark, goal, (frame - start) / (stop - start))


def _between(mark: Mark, goal: Mark | None, share: float) -> Mark:
    if isinstance(mark, Outline) and isinstance(goal, Outline) and len(mark.points) == len(goal.points):
        return replace(mark, points=mark.points + share * (goal.points - mark.points))
    return mark


def _marks(shape: Element, kind: str) -> list[Mark]:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    match shape.tag:
        case "box" | "ellipse":
            is_box = shape.tag == "box"
            points = (
                rectangle(*numbers("xtl", "ytl", "xbr", "ybr"))
                if is_box
                else ellipse(*numbers("cx", "cy", "rx", "ry"))
            )
            return [Outline(kind, turned(points, float(shape.get("rotation", 0)), points.mean(axis=0)))]
        case "polygon" | "polyline" | "points":
            points = as_points(re.split("[,;]", shape.attrib["points"].strip("; ")))
            parts = points[:, None] if shape.tag == "points" else points[None]
            return [Outline(kind, part, closed=shape.tag == "polygon") for part in parts]
        case "mask":
            box = Box(*map(int, numbers("left", "top", "width", "height")))
            return alternating(kind, shape.attrib["rle"].split(","), False, box)
        case other:
            raise ValueError(f"shapes of type {other} are not read")
