import cv2
import numpy as np
import pytest
from PIL import Image

from millsight.core.errors import InputError
from millsight.core.geometry import Box
from millsight.formats.labels import load_labelled
from tests.formats.labels.exports import FRAME, painted, save

ONE, TWO = (8, 8, 24, 16), (48, 24, 16, 16)
WHITE = painted((255, *ONE))
RED, GREEN = (255, 0, 0), (0, 255, 0)


def paletted(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(colours).tolist())
    return image


def load(folder, masks):
    save(
        folder,
        {"images/a.png": FRAME, "images/b.png": FRAME} | {f"masks/{name}": masks[name] for name in masks},
    )
    return load_labelled(folder / "images", folder / "masks", unlabelled="clean").examples


@pytest.mark.parametrize(
    ("name", "mask"),
    {
        "0 and 255": ("a.png", WHITE),
        "0 and 1": ("a.bmp", WHITE // 255),
        "one bit": ("A.PNG", WHITE > 0),
        "16 bit": ("a.tif", WHITE.astype(np.uint16) * 257),
        "floats": ("a.tif", np.float32(WHITE / 255)),
        "blurred": ("a_mask.png", cv2.GaussianBlur(WHITE, (0, 0), 0.8)),
        "JPEG": ("a.jpg", painted((RED, *ONE))),
        "colour": ("a.png.png", painted((RED, *ONE))),
        "black on clear": ("mask_a.png", painted(((0, 0, 0, 200), *ONE))),
        "white first in the palette": ("a.png", paletted(1 - WHITE // 255, [(255,) * 3, (0,) * 3])),
        "MATLAB": ("Label_1_a.png", painted((1, *ONE), (0, 70, 0, 3, 3), background=2)),
        "border to ignore": ("a.png", painted((255, 7, 7, 26, 18), (1, *ONE))),
    }.values(),
)
def test_a_mask_of_one_class_is_the_same_however_it_was_saved(tmp_path, name, mask):
    marked, clean = load(tmp_path, {name: mask})
    assert marked.boxes() == [("defect", Box(*ONE))]
    assert (marked.mask() != (WHITE > 0)).sum() <= 4  # a soft mask's corners are round
    assert not clean.defective


@pytest.mark.parametrize(
    ("masks", "kinds"),
    [
        ({"a.png": painted((1, *ONE), (2, *TWO))}, ["1", "2"]),
        ({"a.png": painted((128, *ONE), (255, *TWO))}, ["128", "255"]),
        ({"a.png": painted((1, *ONE), (2, *TWO)), "classes.txt": "crack\npit"}, ["crack", "pit"]),
        (
            {"a.png": painted((1, *ONE), (3, *TWO)), "classes.txt": "_background_\ncrack\ndent\npit"},
            ["crack", "pit"],
        ),
        (
            {"a.png": painted((2, *ONE), (3, *TWO), background=1), "classes.txt": "background\ncrack\npit"},
            ["crack", "pit"],
        ),
        ({"a.png": paletted(painted((1, *ONE), (2, *TWO)), [(9, 9, 90), RED, GREEN])}, ["1", "2"]),
        ({"a.png": painted(((128, 0, 0), *ONE), ((64, 0, 0), *TWO))}, ["1", "8"]),
        ({"a.png": painted((RED, *ONE), (GREEN, *TWO))}, ["#ff0000", "#00ff00"]),
        (
            {
                "a.png": painted((RED, *ONE), (GREEN, *TWO)),
                "labelmap.txt": "# label:color_rgb\npit:0,255,0::\ncrack:255,0,0::",
            },
            ["crack", "pit"],
        ),
        ({"strip/a.png": WHITE, "reference/a.png": painted((255, *TWO))}, ["strip", "reference"]),
    ],
)
def test_classes_come_from_numbers_colours_names_or_folders(tmp_path, masks, kinds):
    marked, _ = load(tmp_path, masks)
    assert dict(marked.boxes()) == {kinds[0]: Box(*ONE), kinds[1]: Box(*TWO)}
    np.testing.assert_array_equal(marked.mask(kinds[1]), painted((1, *TWO)))


@pytest.mark.parametrize(
    "second", [painted((1, *TWO)), cv2.GaussianBlur(painted((255, 50, 24, 1, 16)), (0, 0), 1.5)]
)
def test_a_faint_mask_among_bright_ones_is_not_lost(tmp_path, second):
    assert [example.classes for example in load(tmp_path, {"a.png": WHITE, "b.png": second})] == [
        ("defect",)
    ] * 2


@pytest.mark.parametrize(
    ("masks", "cause"),
    [
        (
            {"a.png": painted((0, 8, 8, 9, 9), background=255)},
            "background is unclear; .* background:255,255,255",
        ),
        ({"a.png": painted((2, 8, 8, 9, 9), background=1)}, "background is unclear; .* background:1,1,1"),
        ({"a.jpg": painted((3, *ONE))}, "do not survive JPEG"),
        (
            {"a.png": cv2.GaussianBlur(painted((100, *ONE), (255, *TWO)), (0, 0), 0.8)},
            "several classes and soft edges",
        ),
        ({"a.png": 0 * WHITE, "b.png": 0 * WHITE}, "every label is empty"),
    ],
)
def test_masks_that_could_be_read_two_ways_are_refused(tmp_path, masks, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, masks)


@pytest.mark.parametrize(("mark", "background"), [(0, 255), (2, 1)])
def test_the_advice_settles_an_unclear_background(tmp_path, mark, background):
    masks = {
        "a.png": painted((mark, 8, 8, 9, 9), background=background),
        "labelmap.txt": f"background:{background},{background},{background}",
    }
    assert load(tmp_path, masks)[0].boxes() == [("defect", Box(8, 8, 9, 9))]


def test_matlabs_numbers_are_the_frames_order(tmp_path):
    assert [example.defective for example in load(tmp_path, {"Label_2.png": WHITE // 255})] == [False, True]
    save(tmp_path, {"images/c.png": FRAME})
    with pytest.raises(InputError, match="rename each mask after its frame"):
        load(tmp_path, {})


def test_real_matlab_and_voc_masks(data, tmp_path):
    save(tmp_path, {f"{n}.jpg": np.resize(FRAME, (416, 416)) for n in (1, 2, 10)})
    examples = load_labelled(tmp_path, data / "formats" / "matlab-image-labeler").examples
    assert [example.sources[0].stem for example in examples] == ["Label_1", "Label_2", "Label_10"]
    np.testing.assert_array_equal(examples[2].mask(), np.asarray(Image.open(examples[2].sources[0])) == 1)
    save(tmp_path, {"voc/2007_000001.jpg": FRAME[:10, :20]})
    [example] = load_labelled(tmp_path / "voc", data / "formats" / "voc" / "2007_000001.png").examples
    np.testing.assert_array_equal(example.mask(), np.any(Image.open(example.sources[0]), axis=2))
