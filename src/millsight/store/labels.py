"""Reviews as labelled frames that `slab train` reads: `images/<slab>/`, and COCO boxes in `labels.json`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from millsight.core.geometry import Box
from millsight.store.database import NotFound
from millsight.store.evidence import SlabPictures, StoredFrame
from millsight.store.reviews import Fault, SlabMap, labelled_slabs, note_export
from millsight.store.slab_pixels import camera_box
from millsight.store.store import Store


@dataclass(frozen=True)
class LabelCount:
    frames: int
    decisions: int
    left_out: int
    """Decisions on frames that are no longer kept, or that also hold a fault still to be decided."""


@dataclass(frozen=True)
class _LabelledFrame:
    camera: str
    frame: StoredFrame
    decided: list[tuple[Fault, Box]]
    """With each one's part of the frame."""


def count_labels(store: Store) -> LabelCount:
    frames = decisions = exported = 0
    for slab in labelled_slabs(store):
        labelled = list(_labelled_frames(store, slab))
        frames += len(labelled)
        decisions += sum(mark.decision is not None for mark in slab.marks)
        exported += len({mark.number for one in labelled for mark, _ in one.decided})
    return LabelCount(frames, exported, decisions - exported)


def export_labels(store: Store) -> dict[str, Path | bytes]:
    """The files of the export, by name."""
    files: dict[str, Path | bytes] = {}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    kinds: dict[str, int] = {}
    exported = set()
    for slab in labelled_slabs(store):
        group = f"{re.sub(r'[^A-Za-z0-9-]', '_', slab.slab)[:40]}_{slab.id[:8]}"
        for labelled in _labelled_frames(store, slab):
            place = labelled.frame.box
            name = f"{group}/{labelled.camera}_{place.y:08}.jpg"
            exported.add(slab.id)
            files[f"images/{name}"] = labelled.frame.path
            images.append({"id": len(files), "file_name": name, "width": place.width, "height": place.height})
            for mark, box in labelled.decided:
                if mark.decision == "confirmed":
                    ids = {"id": len(annotations) + 1, "image_id": len(files)}
                    ids["category_id"] = kinds.setdefault(mark.kind, len(kinds) + 1)
                    annotations.append({**ids, "bbox": list(vars(box).values()), "area": box.area})
    if not files:
        raise NotFound("no reviewed slab has frames yet")
    note_export(store, exported)
    categories = [{"id": number, "name": kind} for kind, number in kinds.items()]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    return {"labels.json": json.dumps(coco).encode(), **files}


def _labelled_frames(store: Store, slab: SlabMap) -> Iterator[_LabelledFrame]:
    """Frames with a decision, and those of a reviewed slab on which nothing is in doubt."""
    for patch in slab.seen:
        shown = [mark for mark in slab.marks if mark.origin != "minor" and mark.overlap_mm2(patch)]
        marks = [(mark, camera_box(slab, patch, mark)) for mark in shown]
        unseen = [other.box for other in slab.uninspected if other.camera == patch.camera]
        for frame in SlabPictures(store.folder, slab.id).frames(patch.camera):
            on_frame = [(mark, part) for mark, box in marks if (part := box.intersection(frame.box))]
            if decided := [(mark, frame.within(part)) for mark, part in on_frame if mark.decision]:
                known = not any(mark.undecided for mark, _ in on_frame)
            else:
                known = (
                    bool(slab.reviewed_s) and not on_frame and not any(map(frame.box.intersection, unseen))
                )
            if known and frame.box.intersection(patch.box):
                yield _LabelledFrame(patch.camera, frame, decided)
