"""Putting frames, labels and the index together."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from millsight.core.errors import ConfigError, InputError
from millsight.formats.files import list_files
from millsight.formats.image_names import own_folders
from millsight.formats.images import find_images, image_size
from millsight.formats.labels.class_names import means_nothing
from millsight.formats.labels.examples import Audit, Example, LabelledSet, some_of
from millsight.formats.labels.gathering import Gathered, gather
from millsight.formats.labels.index import Index, read_index
from millsight.formats.labels.marks import DEFAULT_CLASS, Label, Outline, Size
from millsight.formats.labels.matching import Frames
from millsight.formats.labels.sources import TABLE_SUFFIXES
from millsight.formats.text_tables import open_table

SUBSETS = ("train", "training", "val", "valid", "validation", "test", "testing")
"""Folders that hold someone else's split, not frames that belong together."""


def load_labelled(
    images: Path, labels: Path, index: Path | None = None, unlabelled: Literal["clean", "skip"] | None = None
) -> LabelledSet:
    """The frames under `images` with their labels, whose format is recognised from the files."""
    images, labels = images.absolute(), labels.absolute()
    frames = find_images(images)
    if not labels.exists():
        raise InputError(f"{labels}: no such file or folder")
    files = list_files(labels) if labels.is_dir() else [labels]
    if _is_index(labels):
        found = Gathered(Frames(frames), {}, ["frame labels"], [], empty=False)
        verdicts = read_index(labels, images, found.frames)
        selection = read_index(index, images, found.frames) if index else verdicts
    else:
        found = gather(labels, files, images, frames)
        selection = verdicts = (
            read_index(index, images, found.frames)
            if index
            else Index(list(found.frames.paths), None, None, [])
        )
        _check_usable(found, labels, verdicts)
    known = verdicts.defective or {}
    audit = Audit(
        len(found.frames.paths),
        found.formats,
        unmatched=[label.names[0].lstrip("/") for label in found.unmatched],
    )
    shapes = any(label.marks for own in found.labels.values() for label in own)
    classes = {
        frame: _classes(found.labels.get(frame, []), known.get(frame), shapes) for frame in selection.frames
    }
    missing = [frame for frame in classes if classes[frame] is None and frame not in known]
    if missing and unlabelled is None:
        raise ConfigError(
            f"{len(missing)} of {len(classes)} frames have no label "
            f"({some_of([_name(frame, images) for frame in missing])}): "
            "say what that means with --unlabelled clean|skip, or list the frames in --index FILE"
        )
    if unlabelled == "clean":
        classes |= dict.fromkeys(missing, ())
    audit.overruled = [
        _name(frame, images) for frame in classes if classes[frame] and known.get(frame) is False
    ]
    _add_examples(
        audit,
        images,
        selection,
        {frame: kinds for frame, kinds in classes.items() if kinds is not None},
        found.labels,
    )
    return LabelledSet(audit, list(dict.fromkeys([*frames, *files, *filter(None, [index])])))


def load_all_good(images: Path, index: Path | None = None) -> LabelledSet:
    """The frames under `images` as clean examples; with an index, only those that it calls clean."""
    images = images.absolute()
    frames = find_images(images)
    selection = read_index(index, images, Frames(frames)) if index else Index(frames, None, None, [])
    good = [
        frame
        for frame in selection.frames
        if selection.defective is None or selection.defective[frame] is False
    ]
    audit = Audit(len(frames), ["all good"])
    _add_examples(audit, images, selection, dict.fromkeys(good, ()), {})
    return LabelledSet(audit, [*frames, *filter(None, [index])])


def _is_index(path: Path) -> bool:
    is_table = path.is_file() and path.suffix.lower() in TABLE_SUFFIXES
    return is_table and open_table(path, ("image", "defective")).find("defective") is not None


def _check_usable(found: Gathered, labels: Path, index: Index) -> None:
    if index.defective and not any(index.defective.values()):
        return
    if not found.labels:
        raise InputError(
            f"{labels}: no label is for any of the frames; "
            f"the labels name {some_of([label.names[0].lstrip('/') for label in found.unmatched])}"
        )
    if found.empty:
        raise InputError(
            f"{labels}: every label is empty; if shapes were drawn, the export lost them, "
            "as YOLO boxes lose polygons"
        )


def _classes(labels: Sequence[Label], defective: bool | None, shapes: bool) -> tuple[str, ...] | None:
    """A frame's classes, or None if nobody has judged it. `shapes` is whether the set has any."""
    if marked := {mark.kind for label in labels for mark in label.marks}:
        return tuple(sorted(marked))
    tags = sorted({tag for label in labels for tag in label.tags if not means_nothing(tag)})
    if tags and not shapes:
        return tuple(tags)
    if defective is not None:
        return (DEFAULT_CLASS,) * defective
    # Beside drawn shapes, a tag may as well mean "night" or "look again" as a fault.
    return () if labels and not tags else None


def _add_examples(
    audit: Audit,
    images: Path,
    index: Index,
    classes: dict[Path, tuple[str, ...]],
    labels: dict[Path, list[Label]],
) -> None:
    audit.skipped = audit.images - len(classes)
    audit.unreadable += [f"{name}: is in the index, but there is no such frame" for name in index.missing]
    drawn = {mark.kind for own in labels.values() for label in own for mark in label.marks}
    for frame, kinds in classes.items():
        try:
            size = image_size(frame)
        except InputError as error:
            audit.unreadable.append(str(error))
            continue
        own = labels.get(frame, [])
        if misfit := next(filter(None, (_misfit(label, size) for label in own)), None):
            audit.wrong_size.append(f"{frame}: is {size[0]}x{size[1]}, but {misfit}")
            continue
        name = _name(frame, images)
        group = _folder_group(name) if index.groups is None else index.groups[frame]
        marks = tuple(mark for label in own for mark in label.marks)
        kinds = tuple(drawn) if kinds and len(drawn) == 1 else kinds
        audit.examples.append(
            Example(name, frame, size, group, kinds, marks, tuple(label.source for label in own))
        )
    if not audit.examples:
        raise InputError(f"{images}: no frame can be used: {next(iter(audit.problems), 'all were left out')}")


def _misfit(label: Label, size: Size) -> str | None:
    if label.size and label.size != size:
        in_fractions = all(isinstance(mark, Outline) and mark.relative for mark in label.marks)
        if not (
            label.marks
            and in_fractions
            and math.isclose(label.size[0] * size[1], label.size[1] * size[0], rel_tol=0.01)
        ):
            turned = "; was the frame's EXIF rotation ignored?" if label.size == size[::-1] else ""
            return f"{label.source.name} is for {label.size[0]}x{label.size[1]}{turned}"
    return (
        None
        if all(mark.fits(size) for mark in label.marks)
        else f"{label.source.name} has a mark outside that"
    )


def _name(frame: Path, images: Path) -> str:
    return frame.name if frame == images else frame.relative_to(images).as_posix()


def _folder_group(name: str) -> str | None:
    """The frame's top folder, passing over those that only say `images` or `train`."""
    return next((folder for folder in own_folders(name.split("/")[:-1]) if folder not in SUBSETS), None)
