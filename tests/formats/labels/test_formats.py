import base64
import io
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path as Polygon
from PIL import Image
from pycocotools import mask as coco_masks

from millsight.core.errors import InputError
from millsight.core.geometry import Box
from millsight.formats.labels import load_labelled
from millsight.formats.labels.marks import Outline
from millsight.formats.labels.sources import read_label_files
from tests.formats.labels.exports import (
    FRAME,
    HEIGHT,
    WIDTH,
    coco,
    cvat,
    labelme,
    one_box,
    painted,
    runs,
    save,
    severstal,
    studio,
)

FORMATS = list(one_box(1, 1, 1, 1))
boxes = st.tuples(st.integers(0, 60), st.integers(0, 30), st.integers(1, 20), st.integers(1, 18))


def load(files):
    """The one frame a.png with these labels, as its boxes, its mask and whether it is only boxed."""
    with tempfile.TemporaryDirectory() as name:
        folder = save(Path(name), {"frames/a.png": FRAME} | {f"export/{name}": files[name] for name in files})
        [example] = load_labelled(folder / "frames", folder / "export").examples
        return example.boxes(), example.mask(), example.boxed


@pytest.mark.parametrize("format_name", FORMATS)
@settings(max_examples=12)
@given(box=boxes)
def test_a_box_is_the_same_pixels_in_every_format(format_name, box):
    found, mask, boxed = load(one_box(*box)[format_name])
    assert found == [("crack", Box(*box))]
    np.testing.assert_array_equal(mask, painted((1, *box)))
    assert boxed == (format_name not in ("mask", "run lengths"))


def brush(mask):
    """Label Studio's bit stream, with literal and repeated runs."""
    values = np.repeat(mask.ravel() * 255, 4).tolist()
    bits = (
        f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
        + "000"
        + "010"
        + "".join(f"{v:08b}" for v in values[:3])
    )
    for n, length in enumerate(runs(values[3:])):
        bits += f"111{length - 1:016b}{255 * (n % 2):08b}" * bool(length)
    return [int(bits[n : n + 8].ljust(8, "0"), 2) for n in range(0, len(bits), 8)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@settings(max_examples=12)
@given(st.lists(boxes, min_size=1, max_size=4))
def test_every_kind_of_run_gives_the_mask_back(boxes):
    mask = painted(*((1, *box) for box in boxes))
    top, left = np.argwhere(mask).min(axis=0).tolist()
    part, png = mask[top:, left:], io.BytesIO()
    Image.fromarray(part).save(png, "PNG")
    packed = coco_masks.encode(np.asfortranarray(mask))
    place = f'left="{left}" top="{top}" width="{part.shape[1]}" height="{len(part)}"'
    for name, contents in [
        ("a.json", coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": runs(mask.T.ravel())}})),
        ("a.json", coco({"segmentation": packed | {"counts": packed["counts"].decode()}})),
        ("a.xml", cvat(f'<mask label="crack" rle="{str(runs(part.ravel()))[1:-1]}" {place}/>')),
        (
            "a.json",
            labelme(
                "mask", [[left, top], [WIDTH - 1, HEIGHT - 1]], mask=base64.b64encode(png.getvalue()).decode()
            ),
        ),
        ("a.json", studio("brushlabels", format="rle", rle=brush(mask))),
        ("a.csv", f"ImageId;ClassId;EncodedPixels\r\na.png;3;{severstal(mask)}\r\n"),
    ]:
        np.testing.assert_array_equal(load({name: contents})[1], mask)


@given(st.integers(0, 10**6), st.integers(3, 9))
def test_a_polygon_covers_the_pixels_whose_centres_it_holds(seed, corners):
    points = np.random.default_rng(seed).uniform(-10, (WIDTH + 10, HEIGHT + 10), (corners, 2))
    centres = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).reshape(-1, 2) + 0.5
    expected, mask = (
        Polygon(points).contains_points(centres).reshape(HEIGHT, WIDTH),
        np.zeros((HEIGHT, WIDTH), bool),
    )
    Outline("a", points).draw(mask)
    assert not expected.any() or np.array_equal(mask, expected)


@pytest.mark.parametrize(
    ("name", "contents", "box"),
    [
        (
            "a.xml",
            cvat('<box label="crack" xtl="30" ytl="20" xbr="50" ybr="24" rotation="90"/>'),
            (38, 12, 4, 20),
        ),
        ("a.xml", cvat('<ellipse label="crack" cx="40" cy="20" rx="10" ry="4"/>'), (30, 16, 20, 8)),
        (
            "a.json",
            studio("rectanglelabels", x=50, y=25, width=25, height=12.5, rotation=90),
            (34, 12, 6, 20),
        ),
        ("a.json", studio("ellipselabels", x=50, y=50, radiusX=10, radiusY=25), (32, 12, 16, 24)),
        ("a.json", labelme("circle", [[40, 20], [46, 28]]), (30, 10, 20, 20)),
        ("a.json", labelme("line", [[10.5, 20.5], [30.5, 20.5]]), (9, 19, 23, 3)),
        ("a.json", labelme("point", [[10.5, 20.5]]), (9, 19, 3, 3)),
        ("a.txt", "crack 0,5 0,5 0,25 0,25 0,93\n", (30, 18, 20, 12)),
    ],
)
def test_turned_round_and_thin_shapes_lie_where_they_were_drawn(name, contents, box):
    found, mask, _ = load({name: contents})
    assert found == [("crack", Box(*box))]
    rows, columns = mask.nonzero()
    assert (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1) == box


def test_of_several_annotations_the_newest_counts_unless_one_is_ground_truth():
    [task] = studio("rectanglelabels", x=0, y=0, width=10, height=25)
    [later] = studio("rectanglelabels", x=50, y=0, width=10, height=25)[0]["annotations"]
    task["annotations"] = [
        later | {"updated_at": "2024-02"},
        task["annotations"][0] | {"updated_at": "2024-01"},
    ]
    task["annotations"].append({"result": [], "was_cancelled": True, "updated_at": "2024-03"})
    assert load({"a.json": [task]})[0] == [("crack", Box(40, 0, 8, 12))]
    task["annotations"][1]["ground_truth"] = True
    assert load({"a.json": [task]})[0] == [("crack", Box(0, 0, 8, 12))]


def test_a_video_track_moves_between_its_key_frames_and_ends_outside(tmp_path):
    shapes = "".join(
        f'<box frame="{frame}" outside="{outside}" xtl="{x}" ytl="0" xbr="{x + 5}" ybr="5"/>'
        for frame, outside, x in [(12, 0, 10), (16, 0, 30), (18, 1, 30)]
    )
    task = "<start_frame>10</start_frame><stop_frame>20</stop_frame><frame_filter>step=2</frame_filter>"
    meta = f"<meta><task>{task}</task></meta>"
    save(
        tmp_path,
        {f"frame_{n:06}.png": FRAME for n in range(10, 21, 2)}
        | {"a.xml": f'<annotations>{meta}<track label="c">{shapes}</track></annotations>'},
    )
    examples = load_labelled(tmp_path, tmp_path / "a.xml").examples
    assert [[box.x for _, box in example.boxes()] for example in examples] == [[], [10], [20], [30], [], []]


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.txt", "0 0.5 0.5 0.1 0.1\n0 30 20 10 10", "line 2: the numbers are not fractions"),
        ("a.txt", "0 0.5 0.5", "line 1: too short"),
        ("a.txt", "", "every label is empty"),
        ("b.txt", "0 0.5 0.5 0.1 0.1", "no label is for any of the frames; the labels name b"),
        ("a.json", coco({}), "COCO: 'bbox' is missing"),
        ("a.json", coco({"bbox": [1, 1, float("nan"), 2]}), "no place in a picture"),
        (
            "a.json",
            coco({"bbox": [1, 1, 2, 2]}, size=(HEIGHT, WIDTH)),
            "is 80x48, but a.json is for 48x80; .* EXIF",
        ),
        ("a.json", coco({"bbox": [500, 1, 2, 2]}), "has a mark outside"),
        ("a.json", labelme("cuboid", [[1, 1]]), "type cuboid are not read"),
        ("a.json", '{"images": [', "cannot be read as JSON"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "declares entities"),
        (
            "a.xml",
            "<annotations><meta><a><stop_frame>99999999999</stop_frame></a></meta><track/></annotations>",
            "past the limit",
        ),
        ("a.csv", "ImageId,EncodedPixels\na.png,1 2 3", "line 2: the runs are not pairs"),
        ("a.csv", "ImageId,EncodedPixels\na.png,4000 2", "has a mark outside"),
        ("notes.txt", "Labelled in March.", "holds no masks, and no VOC"),
    ],
)
def test_a_label_that_cannot_be_right_is_refused_with_the_cause(name, contents, cause):
    with pytest.raises(InputError, match=cause):
        load({name: contents})


@pytest.mark.parametrize("format_name", FORMATS[:-1])
@settings(max_examples=25)
@given(
    place=st.floats(0, 1),
    length=st.integers(0, 4),
    text=st.sampled_from(["", "-", "9999999999", "null", '"', "[]", "e99", " "]),
)
def test_a_damaged_file_gives_labels_or_one_line(format_name, place, length, text):
    files = one_box(8, 6, 20, 10)[format_name]
    name, contents = next(iter(files.items()))
    contents = contents if isinstance(contents, str) else json.dumps(contents)
    start = int(place * len(contents))
    try:
        assert (
            load(files | {name: contents[:start] + text + contents[start + length :]})[1].shape == FRAME.shape
        )
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("name", "format_name", "marks", "first"),
    [
        ("voc/2007_000001.xml", "VOC", [2], ("cat", Box(0, 1, 3, 3))),
        ("yolo/1.txt", "YOLO", [2], ("label_2", Box(0, 200, 267, 200))),
        ("cvat/project_images.xml", "CVAT", [2, 4] * 3, ("label1", Box(0, 2, 4, 2))),
        ("cvat/video_tracks.xml", "CVAT", [4, 1, 0, 0], ("II", Box(3, 4, 7, 1))),
        ("labelme/primitives.json", "LabelMe", [8], ("rectangle", Box(32, 35, 100, 100))),
        ("labelme/2011_000025.json", "LabelMe", [3], ("bus", Box(84, 20, 351, 353))),
        ("label-studio/data.json", "Label Studio", [2, 2], ("parasites", Box(1061, 2009, 107, 128))),
        ("label-studio/data_obb.json", "Label Studio", [23, 1, 1], ("Butterfly", Box(63, 551, 129, 113))),
        ("label-studio/data_polygons.json", "Label Studio", [1], ("Airplane", Box(384, 63, 195, 294))),
    ],
)
def test_real_exports_are_recognised(data, name, format_name, marks, first):
    labels = read_label_files([data / "formats" / name])[format_name]
    assert [len(label.marks) for label in labels] == marks
    mark = labels[0].marks[0]
    assert (mark.kind, *mark.boxes(labels[0].size or (1000, 1000))) == first


def test_cvat_names_that_repeat_find_their_own_subset(data, tmp_path):
    save(
        tmp_path,
        {
            f"images/{subset}/img{n}.jpg": FRAME[:side, :side]
            for subset in ("Test", "Train", "Validation")
            for n, side in enumerate((8, 10))
        },
    )
    shutil.copy(data / "formats" / "cvat" / "project_images.xml", tmp_path)
    figures = load_labelled(tmp_path, tmp_path).audit.figures
    assert (figures["labelled"], figures["unmatched"], figures["wrong_size"]) == (6, 0, 0)
