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
from millsight.store.reviews import SlabMap, labelled_slabs, note_export
from millsight.store.slab_pixels import camera_box
from millsight.store.store import Store

Labels = list[tuple[str, Box]]


@dataclass(frozen=True)
class LabelCount:
    frames: int
    faults: int


def count_labels(store: Store) -> LabelCount:
    counts = [len(labels) for slab in labelled_slabs(store) for *_, labels in _labelled_frames(store, slab)]
    return LabelCount(len(counts), sum(counts))


def export_labels(store: Store) -> dict[str, Path | bytes]:
    """The files of the export, by name."""
    files: dict[str, Path | bytes] = {}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    kinds: dict[str, int] = {}
    exported = set()
    for slab in labelled_slabs(store):
        group = f"{re.sub(r'[^A-Za-z0-9-]', '_', slab.slab)[:40]}_{slab.id[:8]}"
        for camera, frame, labels in _labelled_frames(store, slab):
            name = f"{group}/{camera}_{frame.box.y:08}.jpg"
            exported.add(slab.id)
            files[f"images/{name}"] = frame.path
            size = {"width": frame.box.width, "height": frame.box.height}
            images.append({"id": len(images) + 1, "file_name": name, **size})
            for kind, box in labels:
                ids = {"id": len(annotations) + 1, "image_id": len(images)}
                ids["category_id"] = kinds.setdefault(kind, len(kinds) + 1)
                annotations.append({**ids, "bbox": [box.x, box.y, box.width, box.height], "area": box.area})
    if not files:
        raise NotFound("no reviewed slab has frames yet")
    note_export(store, exported)
    categories = [{"id": number, "name": kind} for kind, number in kinds.items()]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    return {"labels.json": json.dumps(coco).encode(), **files}


def _labelled_frames(store: Store, slab: SlabMap) -> Iterator[tuple[str, StoredFrame, Labels]]:
    """The frames whose faults are all known. One that nobody has judged is never called clean."""
    for patch in slab.seen:
        marks = [(mark, camera_box(slab, patch, mark)) for mark in slab.marks if mark.overlap_mm2(patch)]
        unseen = [other.box for other in slab.uninspected if other.camera == patch.camera]
        for frame in SlabPictures(store.folder, slab.id).frames(patch.camera):
            on_frame = [(mark, part) for mark, box in marks if (part := box.intersection(frame.box))]
            judged = slab.reviewed_s or any(mark.decision for mark, _ in on_frame)
            doubtful = any(slab.in_doubt(mark) for mark, _ in on_frame) or any(
                map(frame.box.intersection, unseen)
            )
            if judged and not doubtful and frame.box.intersection(patch.box):
                confirmed = [(mark, part) for mark, part in on_frame if mark.decision == "confirmed"]
                yield patch.camera, frame, [(mark.kind, frame.within(part)) for mark, part in confirmed]
