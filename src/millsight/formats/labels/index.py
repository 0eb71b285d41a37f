"""The index table, `image,defective,group`, which selects frames and says what is known of them."""

import os
from dataclasses import dataclass
from pathlib import Path

from millsight.core.errors import InputError
from millsight.formats.image_names import plain
from millsight.formats.labels.matching import Frames
from millsight.formats.text_tables import read_table


@dataclass(frozen=True)
class Index:
    frames: list[Path]
    defective: dict[Path, bool | None] | None
    """None without that column. An empty cell says that nobody knows."""
    groups: dict[Path, str | None] | None
    missing: list[str]
    """Images that the table lists, and that are nowhere."""


def read_index(path: Path, images: Path, frames: Frames) -> Index:
    """Images are named from the frames' folder or the table's. Those that lie elsewhere are passed over."""
    table = read_table(path, {"image": str, "defective": bool, "group": str}, optional=("defective", "group"))
    by_path = {_key(frame): frame for frame in frames.paths}
    rows: dict[Path, tuple[bool | None, str | None]] = {}
    missing = []
    for row in table.iter_rows(named=True):
        if row["image"] is None and row.get("defective") is None:
            continue
        if row["image"] is None:
            raise InputError(f"{path}: a row names no image")
        name = row["image"].replace("\\", "/")
        places = [images / name, path.parent / name]
        frame = next(filter(None, (by_path.get(_key(place)) for place in places)), None)
        if frame is None and any(map(os.path.isfile, places)):
            continue
        if frame is None and (hit := frames.find(name, path)) and (hit.agreeing or not hit.own_folders):
            frame = hit.frame
        said = row.get("defective"), row.get("group") and plain(row["group"])
        if frame is None:
            missing.append(name)
        elif rows.setdefault(frame, said) != said:
            raise InputError(f"{path}: lists {name} twice, with different values")
    if not rows:
        raise InputError(f"{path}: lists none of the frames in {images}")
    verdicts = {frame: defective for frame, (defective, _) in rows.items()}
    return Index(
        [frame for frame in frames.paths if frame in rows],
        verdicts if any(verdict is not None for verdict in verdicts.values()) else None,
        {frame: group for frame, (_, group) in rows.items()} if "group" in table.columns else None,
        missing,
    )


def _key(path: Path) -> str:
    return plain(os.path.normpath(path.absolute()))
