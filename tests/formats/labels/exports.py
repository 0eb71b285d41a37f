"""Frames and label files, written as each tool writes them."""

import json

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 80, 48
FRAME = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)


def save(folder, files):
    """Write pictures, text and JSON by name."""
    for name, contents in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, np.ndarray | Image.Image):
            (Image.fromarray(contents) if isinstance(contents, np.ndarray) else contents).save(path)
        else:
            path.write_text(contents if isinstance(contents, str) else json.dumps(contents), encoding="utf-8")
    return folder


def painted(*boxes, background=0):
    """A mask from (level, x, y, width, height)."""
    mask = np.full((HEIGHT, WIDTH, *np.shape(boxes[0][0] if boxes else 0)), background, np.uint8)
    for level, x, y, width, height in boxes:
        mask[y : y + height, x : x + width] = level
    return mask


def runs(line):
    """Lengths of background and marked pixels in turn."""
    lengths, marked = [0], False
    for pixel in line:
        if bool(pixel) != marked:
            lengths, marked = [*lengths, 0], not marked
        lengths[-1] += 1
    return lengths


def severstal(mask):
    lengths = runs(mask.T.ravel())
    return " ".join(f"{sum(lengths[:n]) + 1} {lengths[n]}" for n in range(1, len(lengths), 2))


def coco(*annotations, name="a.png", size=(WIDTH, HEIGHT)):
    return {
        "images": [{"id": 5, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 2, "name": "crack"}],
        "annotations": [{"image_id": 5, "category_id": 2, **annotation} for annotation in annotations],
    }


def labelme(shape_type, points, **more):
    shape = {"label": "crack", "points": points, "shape_type": shape_type, **more}
    return {"shapes": [shape], "imagePath": "..\\frames\\a.png", "imageWidth": WIDTH, "imageHeight": HEIGHT}


def cvat(shape):
    return f'<annotations><image name="a.png" width="{WIDTH}" height="{HEIGHT}">{shape}</image></annotations>'


def studio(shape_type, **value):
    result = {
        "type": shape_type,
        "original_width": WIDTH,
        "original_height": HEIGHT,
        "value": {**value, shape_type: ["crack"]},
    }
    return [{"data": {"image": "/data/upload/3/0f3a9c21-a.png"}, "annotations": [{"result": [result]}]}]


def voc(x, y, width, height, kind="crack"):
    box = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax>"
    thing = f"<object><name>{kind}</name><bndbox>{box}</bndbox></object>"
    return f"<annotation><filename>old.jpg</filename>{thing}</annotation>"


def one_box(x, y, width, height):
    """The same box, of the class crack, in every format."""
    corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
    fractions = np.array([x + width / 2, y + height / 2, width, height]) / ([WIDTH, HEIGHT] * 2)
    left, top, across, down = np.array([x, y, width, height]) * 100 / ([WIDTH, HEIGHT] * 2)
    mask = painted((255, x, y, width, height))
    return {
        "COCO box": {"a.json": coco({"bbox": [x, y, width, height], "segmentation": []})},
        "COCO polygon": {"a.json": coco({"segmentation": [np.ravel(corners).tolist()]})},
        "CVAT": {
            "all.xml": cvat(f'<box label="crack" xtl="{x}" ytl="{y}" xbr="{x + width}" ybr="{y + height}"/>')
        },
        "LabelMe": {"renamed.json": labelme("rectangle", corners[::-2])},
        "Label Studio": {"all.json": studio("rectanglelabels", x=left, y=top, width=across, height=down)},
        "VOC": {"a.xml": voc(x, y, width, height)},
        "YOLO box": {"a.txt": "1 " + " ".join(f"{n:.6f}" for n in fractions), "classes.txt": "pit\ncrack\n"},
        "YOLO polygon": {
            "labels/a.txt": "0 " + " ".join(map(str, (np.array(corners) / (WIDTH, HEIGHT)).ravel())),
            "data.yaml": "names:\n  0: crack\n",
        },
        "run lengths": {
            "train.csv": f"ImageId_ClassId,EncodedPixels\na.jpg_crack,{severstal(mask)}\na.jpg_pit,\n"
        },
        "mask": {"a.png": mask, "classes.txt": "crack"},
    }
