"""Finding whole slabs in `IMAGES/<slab>/<camera>/`, and the frames that are missing from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from millsight.core.errors import ConfigError
from millsight.formats.files import natural_key
from millsight.formats.image_names import plain
from millsight.slab.settings import LineSettings

LARGEST_COUNT_STEP = 9
"""Names that all lie further apart than this count rows or tens, not frames."""


@dataclass(frozen=True)
class SlabFolder:
    name: str
    frames: dict[str, list[Path]] = field(default_factory=dict)
    """For each camera of the line that has any, in order."""

    @property
    def files(self) -> list[Path]:
        return [path for paths in self.frames.values() for path in paths]

    def __str__(self) -> str:
        return self.name


def find_slabs(
    images: Path, files: Sequence[Path], line: LineSettings
) -> tuple[list[SlabFolder], list[Path]]:
    """The slabs that `files` belong to or that have only empty camera folders, and the files of none."""
    cameras = {plain(camera.name): camera.name for camera in line.cameras}
    names = {folder.parent.name for folder in images.glob("*/*/") if plain(folder.name) in cameras}
    slabs = {name: SlabFolder(name) for name in sorted(names, key=natural_key) if not name.startswith(".")}
    strays = []
    for path in files:
        match path.relative_to(images).parts:
            case (slab, camera, _, *_) if plain(camera) in cameras:
                slabs[slab].frames.setdefault(cameras[plain(camera)], []).append(path)
            case (slab, _, *_):
                slabs.setdefault(slab, SlabFolder(slab))
                strays.append(path)
            case _:
                strays.append(path)
    if len(strays) == len(files):
        raise ConfigError(
            f"{files[0]}: with line.toml, frames lie in IMAGES/<slab>/<camera>/, "
            f"and the cameras are {', '.join(cameras.values())}"
        )
    return list(slabs.values()), strays


def missing_before(frames: Sequence[Path]) -> list[int]:
    """How many frames are missing just before each, by the number in their names that counts them."""
    numbers = {path: [int(digits) for digits in re.findall(r"[0-9]+", path.stem)] for path in frames}
    numbered = [path for path in frames if numbers[path]]
    # Names are lined up from their ends, and a counter grows more slowly than a time stamp.
    columns = zip(*(reversed(numbers[path]) for path in numbered), strict=False)
    steps = [[later - earlier for earlier, later in pairwise(column)] for column in columns]
    counter = min(
        (column for column in steps if column.count(0) < len(column) / 2 and min(column) >= 0),
        key=sum,
        default=[],
    )
    unit = min(counter) if counter and min(counter) > LARGEST_COUNT_STEP else 1
    missing = {
        path: max(round(step / unit) - 1, 0) for path, step in zip(numbered[1:], counter, strict=False)
    }
    return [missing.get(path, 0) for path in frames]
