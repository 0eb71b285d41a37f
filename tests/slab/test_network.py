from dataclasses import replace

import cv2
import numpy as np
import pytest

from millsight.core.errors import ConfigError, InputError
from millsight.core.geometry import Box
from millsight.evaluate.slab import finds
from millsight.formats.images import find_images, read_image
from millsight.formats.models import shipped_model
from millsight.simulate.slab import single_frame
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.slab.network import fault_core, in_frame, network_input, places
from millsight.slab.view import View

UNSEEN = 3_000_000


@pytest.fixture(scope="module")
def demo():
    return open_detector(shipped_model("slab"))


@pytest.fixture(scope="module")
def clean():
    return single_frame(UNSEEN)[0]


def test_two_faults_joined_by_a_faint_trace_are_two_places():
    logits = np.full((10, 30), -8, np.float32)
    logits[4, 5:22] = -2
    logits[3:6, 2:5], logits[4:6, 22:26] = 3, 5
    assert sorted(places(logits, fault_core), key=lambda place: place[1]) == [
        (Box(2, 3, 3, 3), 3),
        (Box(22, 4, 4, 2), 5),
    ]


def test_a_faint_place_is_still_a_candidate_and_plain_steel_is_none():
    logits = np.full((10, 30), -8, np.float32)
    assert not list(places(logits, fault_core))
    logits[7, 20] = -2
    assert list(places(logits, fault_core)) == [(Box(20, 7, 1, 1), -2)]


@pytest.mark.parametrize(
    ("cells", "pixels"),
    [
        (Box(2, 1, 4, 3), Box(40, 24, 48, 32)),
        (Box(2, 1, 1, 1), Box(36, 20, 8, 8)),
        (Box(0, 0, 13, 7), Box(0, 0, 200, 100)),
        (Box(12, 6, 1, 1), Box(196, 99, 4, 1)),
    ],
)
def test_cells_become_boxes_inside_the_frame(cells, pixels):
    assert in_frame(cells, 16, (100, 200)) == pixels


def test_the_network_sees_the_same_at_half_the_exposure(clean):
    working = View(clean).reduced(4) // 2
    assert np.abs(network_input(2 * working) - network_input(working)).max() < 0.1


@pytest.mark.parametrize("kind", ["start", "middle", "edge"])
def test_the_demo_model_finds_and_names_each_kind(demo, kind):
    named = 0
    for seed in range(UNSEEN, UNSEEN + 8):
        picture, (fault,) = single_frame(seed, kind)
        faults = SlabInspector(demo).inspect(picture).faults
        assert all(finds(found.box, fault.box) for found in faults)
        named += any(found.kind == kind for found in faults)
    assert named >= 7


def test_the_demo_model_passes_clean_frames(demo):
    verdicts = {SlabInspector(demo).inspect(single_frame(UNSEEN + n)[0]).verdict for n in range(25)}
    assert verdicts == {"clean"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda picture: picture // 4, "exposure (darker"),
        (
            lambda picture: cv2.resize(picture, (2048, 500), interpolation=cv2.INTER_AREA),
            "scale (2048 pixels wide",
        ),
        (lambda picture: cv2.GaussianBlur(picture, (0, 0), 6), "texture"),
        (
            lambda picture: cv2.add(
                picture, np.random.default_rng(0).integers(0, 60, picture.shape, np.uint8)
            ),
            "texture",
        ),
    ],
    ids=["dark", "half size", "out of focus", "noisy"],
)
def test_a_frame_unlike_the_training_is_not_judged(demo, clean, change, reason):
    result = SlabInspector(demo).inspect(change(clean))
    assert result.verdict == "not_inspected"
    assert result.reason.startswith(f"unfamiliar: {reason}")


def test_a_known_scale_is_trusted_over_the_width(demo, clean):
    assert demo.detect(View(clean[:, 1000:3000], mm_per_px=0.25)).unfamiliar is None
    assert demo.detect(View(clean, mm_per_px=0.5)).unfamiliar == "scale (0.5 mm a pixel; trained at 0.25)"


@pytest.mark.parametrize("name", ["gc10-det", "severstal"])
def test_the_demo_model_does_not_judge_a_real_line(demo, data, name):
    pictures = [read_image(path, grey=True) for path in find_images(data / "surface" / name)[:20]]
    assert {SlabInspector(demo).inspect(picture).verdict for picture in pictures} == {"not_inspected"}
    by_look_alone = [demo.detect(View(picture, mm_per_px=0.25)).unfamiliar for picture in pictures]
    assert sum(map(bool, by_look_alone)) >= 15


def stored(**close):
    """The demo's networks, under a manifest from before some of the close look's keys."""
    model = shipped_model("slab")
    scoring = {name: model.manifest["scoring"][name] for name in ("reduction", "kinds")} | close
    return open_detector(replace(model, manifest=model.manifest | {"scoring": scoring}))


@pytest.mark.parametrize(
    ("close", "score"), [({}, 0.266), ({"close": {"weight": 0.85, "mirrored": True}}, 0.184)]
)
def test_a_stored_model_keeps_the_scores_of_its_threshold(close, score):
    candidates = stored(**close).detect(View(single_frame(UNSEEN + 11)[0])).candidates
    assert max(each.score for each in candidates) == pytest.approx(score, abs=0.02)


def test_the_close_looks_calm_a_harmless_mark(demo):
    assert max(each.score for each in demo.detect(View(single_frame(UNSEEN + 11)[0])).candidates) < 0.45


def test_an_edge_fault_that_the_first_network_barely_sees_is_found_by_the_close_look(demo):
    picture, [fault] = single_frame(UNSEEN + 480, "edge")
    assert not any(each.box.intersection(fault.box) for each in stored().detect(View(picture)).candidates)
    [found] = SlabInspector(demo).inspect(picture).faults
    assert finds(found.box, fault.box)


def test_other_and_damaged_models_are_refused():
    with pytest.raises(ConfigError, match="network or all-good or gabor-svm"):
        open_detector(shipped_model("strip"))
    model = shipped_model("slab")
    for damage in ({"threshold": 7}, {"scoring": {"reduction": 3, "kinds": ["edge"]}}, {"familiar": {}}):
        with pytest.raises(InputError, match="manifest is damaged"):
            open_detector(replace(model, manifest=model.manifest | damage))
