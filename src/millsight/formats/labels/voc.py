"""Pascal VOC XML: a file for each frame, whose boxes count from 1 and include their last pixel."""

from pathlib import Path
from xml.etree.ElementTree import Element

from millsight.formats.labels.marks import DEFAULT_CLASS, Label, Outline, rectangle


def read(path: Path, root: Element) -> list[Label]:
    marks = []
    for thing in root.findall("object"):  # the boxes of its parts lie inside its own
        left, top, right, bottom = (
            _number(thing, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")
        )
        corners = rectangle(min(left, right) - 1, min(top, bottom) - 1, max(left, right), max(top, bottom))
        marks.append(Outline(thing.findtext("name") or DEFAULT_CLASS, corners))
    width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    # The name inside goes stale when frames are renamed, so the file's own comes first.
    names = [path.stem, (root.findtext("filename") or path.stem).strip()]
    return [Label(path, names, marks, (width, height) if width and height else None)]


def _number(thing: Element, place: str) -> float:
    if not (text := thing.findtext(place)):
        raise KeyError(place)
    return float(text.replace(",", "."))
