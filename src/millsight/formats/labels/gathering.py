"""Gathering the labels under a path, in whatever formats, into one label for each frame."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from millsight.core.errors import InputError
from millsight.core.progress import progress
from millsight.formats.image_names import SUBSETS, is_image_name, own_folders, plain
from millsight.formats.labels import masks
from millsight.formats.labels.class_names import find_name_file, means_nothing
from millsight.formats.labels.marks import DEFAULT_CLASS, Label, Mark
from millsight.formats.labels.mask_levels import survey
from millsight.formats.labels.matching import Frames, match
from millsight.formats.labels.sources import FORMATS, MASKS, read_label_files

NO_LABELS = "holds no masks, and no VOC, YOLO, COCO, LabelMe, CVAT, Label Studio or run-length labels"


@dataclass(frozen=True)
class Gathered:
    frames: Frames
    """The frames, less any that proved to be masks."""
    labels: dict[Path, list[Label]]
    """For each frame that has any: one label, or a mask for each class."""
    formats: list[str]
    unmatched: list[str]
    empty: bool
    """Whether no label has anything in it."""


def gather(path: Path, files: Sequence[Path], images: Path, frames: Sequence[Path]) -> Gathered:
    """`files` are those under `path`, and `frames` those under `images`."""
    found = read_label_files(files)
    real_folder = cache(Path.resolve)

    def real(file: Path) -> tuple[Path, str]:
        return real_folder(file.parent), file.name

    # Pictures that passed for frames are masks after all if the labels' path singles them out.
    known = set() if not found and images.resolve() in path.resolve().parents else set(map(real, frames))
    if mask_labels := masks.find_masks([f for f in files if is_image_name(f.name) and real(f) not in known]):
        found[MASKS] = mask_labels
        mask_files = {real(label.source) for label in mask_labels}
        frames = [frame for frame in frames if real(frame) not in mask_files]
    if not found:
        raise InputError(f"{path}: {NO_LABELS}")
    lookup, base = Frames(frames), path if path.is_dir() else path.parent
    spellings: dict[str, str] = {}
    labels: dict[Path, list[Label]] = {}
    unmatched: list[Label] = []
    formats = [name for name in FORMATS if name in found]
    empty = True
    for name in formats:
        pairs = match(found[name], lookup, base)
        matched = {id(label) for label, _ in pairs}
        strays = [label for label in found[name] if id(label) not in matched]
        unmatched += strays
        by_frame: dict[Path, list[Label]] = defaultdict(list)
        for label, frame in _read_masks(pairs, base) if name == MASKS else pairs:
            by_frame[frame].append(_tidied(label, spellings))
        every = [*strays, *(label for own in by_frame.values() for label in own)]
        empty &= not any(label.marks or label.tags for label in every) and not (name == MASKS and strays)
        for frame, own in by_frame.items():
            if not any(label.marks for label in labels.get(frame, ())):
                labels[frame] = own if name == MASKS else [_only(own, frame)]
    return Gathered(lookup, labels, formats, [label.names[0].lstrip("/") for label in unmatched], empty)


def _read_masks(pairs: Sequence[tuple[Label, Path]], base: Path) -> list[tuple[Label, Path]]:
    if not pairs:
        return []
    surveys = {label.source: survey(label.source) for label, _ in progress(pairs, "Masks")}
    marks = masks.interpret(surveys, find_name_file(base) or find_name_file(pairs[0][0].source.parent))
    folders = _class_folders(pairs, base)
    read = []
    for label, frame in pairs:
        kind = folders.get(label.source)
        own = [
            replace(mark, kind=kind) if kind and mark.kind == DEFAULT_CLASS else mark
            for mark in marks[label.source]
        ]
        read.append((replace(label, marks=own, size=surveys[label.source].size), frame))
    return read


def _class_folders(pairs: Sequence[tuple[Label, Path]], base: Path) -> Mapping[Path, str]:
    """A folder that a mask does not share with its frame is its class, if the masks lie in several such."""
    folders = {}
    for label, frame in pairs:
        shared = own_folders(frame.absolute().parent.parts)
        if extra := [
            name for name in own_folders(label.source.parent.relative_to(base).parts) if name not in shared
        ]:
            folders[label.source] = extra[-1]
    several = len({frame for _, frame in pairs}) < len(pairs)
    return folders if several or len(set(folders.values()) - set(SUBSETS)) > 1 else {}


def _tidied(label: Label, spellings: dict[str, str]) -> Label:
    """With one spelling for each class, and without marks that only say there is nothing."""

    def spelt(kind: str) -> str:
        return spellings.setdefault(plain(kind.strip()), kind.strip() or DEFAULT_CLASS)

    marks: list[Mark] = [mark for mark in label.marks if not means_nothing(mark.kind)]
    marks = [
        mark if spelt(mark.kind) == mark.kind else replace(mark, kind=spelt(mark.kind)) for mark in marks
    ]
    return replace(label, marks=marks, tags=[spelt(tag) for tag in label.tags])


def _only(labels: Sequence[Label], frame: Path) -> Label:
    if len(labels) == 1:
        return labels[0]
    size = labels[0].size or (1000, 1000)
    contents = [[(mark.kind, mark.boxes(size)) for mark in label.marks] for label in labels]
    for label, content in zip(labels, contents, strict=True):
        if content != contents[0]:
            raise InputError(f"{frame}: has two labels that differ, in {labels[0].source} and {label.source}")
    return labels[0]
