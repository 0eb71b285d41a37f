"""Finding the frame that each label is for."""

import heapq
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from millsight.core.errors import InputError
from millsight.formats.image_names import frame_stem, own_folders, plain, stem_of
from millsight.formats.labels.marks import Label


class Frames:
    """Frames, looked up by their stem and as many of their folders as a name shares with them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in paths:
            parts = (*own_folders(path.absolute().parent.parts), _stem(path.name))
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(path)

    def find(self, name: str, source: Path, base: Path | None = None) -> Hit | None:
        """What a name in `source` points to. The folders of `source` below `base` are part of the name."""
        *stated, file = re.split(r"[\\/]", name.strip())
        above = source.absolute().parent
        own = len(own_folders([*above.relative_to((base or above).absolute()).parts, *stated]))
        folders = own_folders([*above.parts, *stated])
        for start in range(len(folders) + 1):
            if found := self._by_ending.get((*folders[start:], _stem(file))):
                return Hit(source, file, folders, own, min(len(folders) - start, own), found)
        return None


@dataclass(frozen=True)
class Hit:
    """The frames that a name fits."""

    source: Path
    file: str
    folders: list[str]
    own_folders: int
    """How many of the folders are part of the name."""
    agreeing: int
    """How many of those the frames share, counted from the innermost."""
    frames: list[Path]

    @cached_property
    def frame(self) -> Path:
        if len(self.frames) == 1:
            return self.frames[0]
        wanted = {*self.folders, *re.split(r"[\W_]", plain(self.source.stem))}  # as in instances_train.json

        def fit(frame: Path) -> tuple[int, bool]:
            shared = wanted.intersection(own_folders(frame.absolute().parent.parts))
            return len(shared), plain(frame.name) == plain(self.file)

        best, second = heapq.nlargest(2, self.frames, fit)
        if fit(best) == fit(second):
            raise InputError(
                f"{self.source}: {self.file} could be {best} or {second}; "
                "put the labels in folders that mirror the frames', or name the folder with the frame"
            )
        return best


def match(labels: Sequence[Label], frames: Frames, base: Path) -> list[tuple[Label, Path]]:
    """The labels of one format that have a frame, each with it. `base` is the labels' top folder."""
    if numbered := _matlab_order(labels, frames.paths):
        return numbered
    found = []
    for label in labels:
        for rank, name in enumerate(label.names):
            if hit := frames.find(name, label.source, base):
                found.append((label, rank, hit))
                break
    # Where labels mirror the frames' folders, one from another folder is for another frame of the same name.
    mirrored = max((hit.agreeing for *_, hit in found), default=0)
    found = [
        (label, rank, hit) for label, rank, hit in found if hit.agreeing >= min(mirrored, hit.own_folders)
    ]
    by_own_name = {hit.frame for _, rank, hit in found if rank == 0}
    pairs = [(label, hit.frame) for label, rank, hit in found if rank == 0 or hit.frame not in by_own_name]
    return pairs or _by_number(labels, frames.paths)


def _stem(name: str) -> str:
    return stem_of(name).replace(" ", "_")  # as labelling tools rename uploads


def _number(name: str) -> int | None:
    digits = re.fullmatch(r"\D*(\d{1,18})", name)
    return int(digits[1]) if digits else None


def _by_number(labels: Sequence[Label], frames: Sequence[Path]) -> list[tuple[Label, Path]]:
    """`mask_7` for `img_007`, if the label has no name but its number and every one then has one frame."""
    numbered = {_number(stem_of(frame.name)): frame for frame in frames}
    stems = [frame_stem(label.names[0]).removeprefix("frame_") for label in labels]
    if len(numbered) < len(frames) or not all(
        stem.isdecimal() and _number(stem) in numbered for stem in stems
    ):
        return []
    return [(label, numbered[_number(stem)]) for label, stem in zip(labels, stems, strict=True)]


def _matlab_order(labels: Sequence[Label], frames: Sequence[Path]) -> list[tuple[Label, Path]]:
    """MATLAB's `Label_3.png` is for the third frame that was loaded, whatever that is called."""
    names = [re.fullmatch(r"Label_([1-9]\d{0,8})\.png", label.source.name) for label in labels]
    places = [int(name[1]) for name in names if name]
    if not places or len(places) < len(labels) or len(set(places)) < len(places):
        return []
    numbers = [_number(stem_of(frame.name)) for frame in frames]
    if 0 not in numbers and (same_numbers := _by_number(labels, frames)):
        return same_numbers
    if max(places) != len(frames) or list(frames) != sorted(frames, key=lambda frame: plain(str(frame))):
        raise InputError(
            f"{labels[0].source}: MATLAB numbers masks in the order that it loaded the frames, "
            "which these frames' names do not settle; rename each mask after its frame"
        )
    return [(label, frames[place - 1]) for label, place in zip(labels, places, strict=True)]
