"""The files that give names to class numbers and colours, and the names that mean nothing is there."""

import re
from pathlib import Path

from millsight.core.errors import InputError
from millsight.formats.files import read_text

NAME_FILES = (
    "labelmap.txt",
    "classes.txt",
    "class_names.txt",
    "labels.txt",
    "obj.names",
    "classes.names",
    "data.yaml",
    "dataset.yaml",
)
SEARCH_LEVELS = 3
"""The labels' own folder and two above, as in `data.yaml` beside `train/labels/`."""

_NOTHING = re.compile(r"background|bg|void|ignore|unlabell?ed|clean|good|ok|normal|no?n?(defect|fault)\w*")
_COLOUR_LINE = re.compile(r"(.+?):\s*(\d+),\s*(\d+),\s*(\d+)\s*(:.*)?")


def means_nothing(name: str) -> bool:
    return bool(_NOTHING.fullmatch(re.sub(r"[\s_-]", "", name.casefold())))


def find_name_file(folder: Path) -> Path | None:
    folders = [folder, *folder.absolute().parents][:SEARCH_LEVELS]
    return next((above / name for above in folders for name in NAME_FILES if (above / name).is_file()), None)


def read_names(path: Path | None) -> dict[int, str]:
    """Names by their place in the list, from 0, unless the file numbers them."""
    if path is None:
        return {}
    if path.suffix == ".yaml":
        return _yaml_names(path)
    lines = _lines(path)
    numbered = [found for line in lines if (found := re.fullmatch(r"(\d{1,9})\s*[:=,;\s]\s*(\D.*)", line))]
    if len(numbered) == len(lines):
        return {int(found[1]): found[2] for found in numbered}
    names = [found[1] if (found := _COLOUR_LINE.fullmatch(line)) else line for line in lines]
    return dict(enumerate(name for name in names if name != "__ignore__"))


def read_colours(path: Path | None) -> dict[tuple[int, int, int], str]:
    """Names by colour, from lines such as `crack:255,0,0::`."""
    lines = filter(None, map(_COLOUR_LINE.fullmatch, _lines(path) if path else ()))
    return {(int(line[2]), int(line[3]), int(line[4])): line[1] for line in lines}


def _lines(path: Path) -> list[str]:
    return [line for line in map(str.strip, read_text(path, 1).splitlines()) if line and line[0] != "#"]


def _yaml_names(path: Path) -> dict[int, str]:
    import yaml

    try:
        names = yaml.load(read_text(path, 1), yaml.BaseLoader).get("names", [])
        pairs = (
            names.items()
            if isinstance(names, dict)
            else enumerate([names] if isinstance(names, str) else names)
        )
        return {int(number): name.strip() for number, name in pairs}
    except yaml.YAMLError, AttributeError, ValueError, RecursionError:
        raise InputError(f"{path}: not valid YAML with a list of class names under names") from None
