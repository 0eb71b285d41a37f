"""Putting frames, labels and the index together."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from millsight.core.errors import ConfigError, InputError
from millsight.formats.files import list_files
from millsight.formats.image_names import SUBSETS, own_folders
from millsight.formats.images import find_images, image_size
from millsight.formats.labels.class_names import means_nothing
from millsight.formats.labels.examples import Audit, Example, LabelledSet, some_of
from millsight.formats.labels.gathering import Gathered, gather
from millsight.formats.labels.index import Index, read_index
from millsight.formats.labels.marks import DEFAULT_CLASS, Label, Outline, Size
from millsight.formats.labels.matching import Frames
from millsight.formats.labels.sources import TABLE_SUFFIXES
from millsight.formats.text_tables import open_table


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
        selection = verdicts = _select(index, images, found.frames)
        _check_usable(found, labels, verdicts)
    known = verdicts.defective or {}
    shapes = any(label.marks for own in found.labels.values() for label in own)
    judged: dict[Path, tuple[str, ...]] = {}
    missing = []
    for frame in selection.frames:
        if (classes := _classes(found.labels.get(frame, []), known.get(frame), shapes)) is not None:
            judged[frame] = classes
        elif frame not in known:  # which would mean that the index calls it unknown
            missing.append(_name(frame, images))
            if unlabelled == "clean":
                judged[frame] = ()
    if missing and unlabelled is None:
        raise ConfigError(
            f"{len(missing)} of {len(selection.frames)} frames have no label ({some_of(missing)}): "
            "say what that means with --unlabelled clean|skip, or list the frames in --index FILE"
        )
    audit = Audit(len(found.frames.paths), found.formats, unmatched=found.unmatched)
    audit.overruled = [
        _name(frame, images) for frame in judged if judged[frame] and known.get(frame) is False
    ]
    _add_examples(audit, images, selection, judged, found.labels)
    return LabelledSet(audit, list(dict.fromkeys([*frames, *files, *filter(None, [index])])))


def load_all_good(images: Path, index: Path | None = None) -> LabelledSet:
    """The frames under `images` as clean examples; with an index, only those that it calls clean."""
    images = images.absolute()
    frames = find_images(images)
    selection = _select(index, images, Frames(frames))
    known = selection.defective
    good = [frame for frame in selection.frames if known is None or known[frame] is False]
    audit = Audit(len(frames), ["all good"])
    _add_examples(audit, images, selection, dict.fromkeys(good, ()), {})
    return LabelledSet(audit, [*frames, *filter(None, [index])])


def _select(index: Path | None, images: Path, frames: Frames) -> Index:
    return read_index(index, images, frames) if index else Index(list(frames.paths), None, None, [])


def _is_index(path: Path) -> bool:
    is_table = path.is_file() and path.suffix.lower() in TABLE_SUFFIXES
    return is_table and open_table(path, ("image", "defective")).find("defective") is not None


def _check_usable(found: Gathered, labels: Path, index: Index) -> None:
    if index.defective and not any(index.defective.values()):
        return
    if not found.labels:
        named = some_of(found.unmatched) or "none"
        raise InputError(f"{labels}: no label is for any of the frames; the labels name {named}")
    if found.empty:
        raise InputError(
            f"{labels}: every label is empty; if shapes were drawn, the export lost them, "
            "as YOLO boxes lose polygons. If the frames are all clean, say so in --index FILE"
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
    """Why a label cannot be for a frame of this size. One in fractions outlives resizing."""
    width, height = label.size or size
    scales = label.marks and all(isinstance(mark, Outline) and mark.relative for mark in label.marks)
    same_shape = math.isclose(width * size[1], height * size[0], rel_tol=0.01)
    if (width, height) != size and not (scales and same_shape):
        turned = "; was the frame's EXIF rotation ignored?" if (height, width) == size else ""
        return f"{label.source.name} is for {width}x{height}{turned}"
    if not all(mark.fits(size) for mark in label.marks):
        return f"{label.source.name} has a mark outside that"
    return None


def _name(frame: Path, images: Path) -> str:
    return frame.name if frame == images else frame.relative_to(images).as_posix()


def _folder_group(name: str) -> str | None:
    """The frame's top folder, passing over those that only say `images` or `train`."""
    return next((folder for folder in own_folders(name.split("/")[:-1]) if folder not in SUBSETS), None)
