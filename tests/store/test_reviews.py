import json

import cv2
import numpy as np
import pytest

from millsight.core.errors import InputError
from millsight.core.geometry import Box
from millsight.slab.results import Patch
from millsight.slab.settings import Face
from millsight.store import reviews
from millsight.store.database import NotFound
from millsight.store.evidence import SlabPictures
from millsight.store.labels import LabelCount, count_labels, export_labels
from millsight.store.reviews import Area
from millsight.store.slab_pixels import area_picture
from millsight.store.trials import Trials
from tests.store.samples import LINE, PATIENCE_S, fault, slab_result

FRAME_ROWS = 400
SPOT = Area(Face.TOP, 290, 350, 20, 10)
"""Only the mirrored camera sees it: columns 76 to 85 and rows 390 to 409, across its first two frames."""


def save(store, **result):
    pictures = SlabPictures.begin(store.folder)
    for camera in "left", "right":
        joined = np.full((3 * FRAME_ROWS, 256), 100, np.uint8)
        joined[390:410, 76:86] = 250 if camera == "right" else 100
        for row in range(0, len(joined), FRAME_ROWS):
            pictures.add_frame(camera, row, joined[row : row + FRAME_ROWS])
    store.save_slab(slab_result("../S 1", **result), store.add_setup("digest", LINE), 1e10, pictures)
    assert store.flush(PATIENCE_S)
    return pictures.key


def exported(store):
    """The boxes of each exported frame, by its file's stem."""
    files = export_labels(store)
    coco = json.loads(files["labels.json"])
    assert all(files[f"images/{image['file_name']}"].exists() for image in coco["images"])
    assert not any(".." in name for name in files)
    return {
        image["file_name"].split("/")[1][:-4]: [
            label["bbox"] for label in coco["annotations"] if label["image_id"] == image["id"]
        ]
        for image in coco["images"]
    }


@pytest.mark.parametrize("side_px", [400, 80, 40])
def test_a_place_on_the_map_shows_its_own_pixels_under_a_mirrored_camera(store, side_px):
    key = save(store)
    view = Area(Face.TOP, 200, 300, 200, 100)
    picture = area_picture(reviews.slab_map(store, key), SlabPictures(store.folder, key), view, side_px)
    assert picture.shape == (side_px // 2, side_px)
    spot = [px * side_px / 400 for px in (180, 100, 40, 20)]
    assert cv2.boundingRect(np.uint8(picture > 175)) == pytest.approx(spot, abs=1)


def test_an_added_fault_is_labelled_in_each_frame_that_it_crosses(store):
    reviews.add_fault(store, save(store), SPOT, "crack", "erin")
    frames = exported(store)
    assert (frames.pop("right_00000000"), frames.pop("right_00000400")) == (
        [[76, 390, 10, 10]],
        [[76, 0, 10, 10]],
    )
    assert list(frames.values()) == [[]] * 4


def test_no_frame_is_called_clean_unless_it_was_judged_and_seen(store):
    lost = Patch(Face.TOP, "right", Box(0, 900, 256, 50), 800, 180, 50, 240)
    key = save(store, faults=[fault(100), fault(400)], near_misses=[fault(800, 0.4)], uninspected=[lost])
    assert count_labels(store).frames == 0
    with pytest.raises(NotFound):
        export_labels(store)
    with pytest.raises(InputError, match="confirm or reject"):
        reviews.finish(store, key, "erin")

    reviews.decide(store, key, 1, "confirmed", "erin")
    assert exported(store) == {"left_00000000": [[30, 200, 20, 40]]}
    reviews.decide(store, key, 2, "rejected", "erin")
    assert set(exported(store)) == {"left_00000000", "left_00000400", "right_00000000", "right_00000400"}
    assert reviews.slab_map(store, key).reviewed_by == "erin"
    reviews.decide(store, key, 2, None, "erin")
    assert reviews.slab_map(store, key).reviewed_s is None


def test_a_near_miss_costs_no_decision_and_one_that_is_left_out_is_counted(store):
    key = save(store, faults=[fault(10), fault(100)], near_misses=[fault(200, 0.4)])
    reviews.decide(store, key, 1, "confirmed", "erin")
    assert count_labels(store) == LabelCount(frames=0, decisions=0, left_out=1)
    reviews.decide(store, key, 2, "rejected", "erin")
    assert count_labels(store) == LabelCount(frames=6, decisions=2, left_out=0)


def test_a_fault_cannot_be_added_where_no_camera_saw_steel(store):
    with pytest.raises(InputError, match="no camera saw"):
        reviews.add_fault(store, save(store), Area(Face.BOTTOM, 10, 30, 5, 5), "edge", "erin")


def test_the_curve_counts_faults_found_and_false_alarms_at_each_threshold(store):
    key = save(
        store, faults=[fault(100, 0.9), fault(400, 0.7)], near_misses=[fault(600, 0.4), fault(800, 0.1)]
    )
    save(store, faults=[fault(100, 0.8)])  # Not reviewed, so it does not count.
    for number, decision in enumerate(["confirmed", "rejected", "confirmed"], 1):
        reviews.decide(store, key, number, decision, "erin")
    reviews.add_fault(store, key, SPOT, "crack", "erin")

    trials = Trials(store)
    curve = trials.standing(["digest"], with_exported=False).curves["digest"]
    assert (curve.slabs, curve.faults, curve.thresholds) == (1, 3, [0.1, 0.4, 0.7, 0.9])
    assert (curve.found, curve.false_alarms) == ([2, 2, 1, 1], [2, 1, 1, 0])

    export_labels(store)
    standing = trials.standing(["digest"], with_exported=False)
    assert (standing.exported, standing.curves["digest"].slabs) == (1, 0)
    assert trials.standing(["digest"], with_exported=True).curves["digest"] == curve
