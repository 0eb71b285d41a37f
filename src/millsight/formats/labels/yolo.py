"""YOLO text: a file for each frame, a line for each box or polygon, in fractions of the frame."""

import re
from collections.abc import Mapping
from pathlib import Path

from millsight.formats.labels.marks import Label, Outline, as_points, rectangle

# Boxes that hang a little over the border are common; numbers past this are pixels or percentages.
MAX_OVERHANG = 0.5

_SHAPE_LINE = re.compile(rb"^[ \t]*(\d+[ \t,;]+[-.\d]|[\w.-]+([ \t]+[-.,\deE]+){4})", re.MULTILINE)


def recognises(path: Path) -> bool:
    """Whether a text file starts with shapes, or is blank. One in UTF-16 counts, so that it is not lost."""
    with path.open("rb") as file:
        head = file.read(4096).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return not head.strip() or bool(_SHAPE_LINE.search(head))


def read(path: Path, text: str, class_names: Mapping[int, str]) -> list[Label]:
    marks = []
    for number, line in enumerate(text.splitlines(), 1):
        if cells := _cells(line.partition("#")[0]):
            try:
                marks.append(_outline(cells, class_names))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
    return [Label(path, [path.stem], marks)]


def _cells(line: str) -> list[str]:
    """Commas are decimal marks wherever something else separates the numbers."""
    cells = [cell.strip(",") for cell in line.replace(";", " ").split()]
    cells = [cell.replace(",", ".") for cell in cells] if len(cells) > 1 else line.strip().split(",")
    return list(filter(None, cells))


def _outline(cells: list[str], class_names: Mapping[int, str]) -> Outline:
    kind, values = cells[0], list(map(float, cells[1:]))
    if len(values) < 4:
        raise ValueError("too short for a box, which is class, x, y, width, height")
    if not kind[0].isalpha():
        number = float(kind)
        if not number.is_integer() or number < 0:
            raise ValueError(f"starts with {kind}, which is no class")
        if class_names and number not in class_names:
            raise ValueError(f"class {kind} is not among the {len(class_names)} class names")
        kind = class_names.get(int(number), str(int(number)))
    points = as_points(values[: len(values) // 2 * 2])  # an odd number at the end is a confidence
    if not (abs(points - 0.5) <= 0.5 + MAX_OVERHANG).all():
        raise ValueError("the numbers are not fractions of the frame's width and height")
    if len(points) == 2:
        centre, size = points
        points = rectangle(*(centre - size / 2), *(centre + size / 2))
    return Outline(kind, points, relative=True)
