"""Run-length CSV, as Severstal published it: starts that count from 1 down the columns, and lengths."""

import re
from pathlib import Path

import numpy as np

from millsight.formats.labels.marks import DEFAULT_CLASS, Label, Mark, Runs
from millsight.formats.text_tables import LINE, Table

IMAGE, JOINED = ("ImageId", "image", "id", "filename"), "ImageId_ClassId"
CLASS, PIXELS = ("ClassId", "class"), ("EncodedPixels", "rle", "rle_mask")
COLUMNS = (*IMAGE, JOINED, *CLASS, *PIXELS)


def read(path: Path, table: Table) -> list[Label]:
    found = {"image": table.find(JOINED, *IMAGE), "kind": table.find(*CLASS), "pixels": table.find(*PIXELS)}
    if found["image"] is None:
        table.missing("column ImageId")
    joined = table.find(JOINED) is not None
    marks: dict[str, list[Mark]] = {}
    for row in table.read_text({name: n for name, n in found.items() if n is not None}).iter_rows(named=True):
        try:
            image, kind = row["image"] or "", row.get("kind") or DEFAULT_CLASS
            if joined:
                image, _, kind = image.rpartition("_")
            if not image:
                raise ValueError("names no image")
            marks.setdefault(image, []).extend(
                _runs(re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", kind), row["pixels"])
            )
        except (ValueError, OverflowError) as error:
            raise ValueError(f"line {row[LINE]}: {error}") from None
    return [Label(path, [image], marks[image]) for image in marks]


def _runs(kind: str, text: str | None) -> list[Mark]:
    if text in (None, "-1"):
        return []
    numbers = np.array(str(text).split(), np.int64)
    if len(numbers) % 2:
        raise ValueError("the runs are not pairs of a start and a length; Excel cuts long cells short")
    starts, lengths = numbers[::2] - 1, numbers[1::2]
    return [Runs(kind, starts, lengths, by_columns=True)] if lengths.any() else []
