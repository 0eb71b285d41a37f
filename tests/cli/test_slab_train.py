import csv
import json

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from millsight.formats.models import read_model
from millsight.training import slab_backbone, slab_bank, slab_network

WIDTH, HEIGHT = 150, 110
KINDS = {"dent": 0.35, "blister": 1.9}


def draw(folder, seed, kinds):
    """Frames of one grain, each with a square of its kind's brightness and a YOLO box, or clean."""
    random = np.random.default_rng(seed)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "labels/classes.txt").write_text("\n".join(KINDS))
    for n, kind in enumerate(kinds):
        picture, line = random.normal(110, 6, (HEIGHT, WIDTH)), ""
        if kind:
            x, y = random.integers(20, 70, 2)
            picture[y : y + 24, x : x + 24] *= KINDS[kind]
            line = (
                f"{list(KINDS).index(kind)} {(x + 12) / WIDTH} {(y + 12) / HEIGHT} {24 / WIDTH} {24 / HEIGHT}"
            )
        cv2.imwrite(str(folder / f"images/{n}.png"), picture.clip(0, 255).astype(np.uint8))
        (folder / f"labels/{n}.txt").write_text(line)
    return folder / "images"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def kinds_found(millsight, model, tmp_path):
    """In new frames, of which the faulty must be flagged and the clean must pass."""
    new = draw(tmp_path / "new", 1, [*KINDS, None, None])
    millsight("slab", "inspect", new, "--model", model, "--out", tmp_path / "out", "--jobs", 1)
    assert [row["verdict"] for row in rows(tmp_path / "out/frames.csv")] == [
        "fault",
        "fault",
        "clean",
        "clean",
    ]
    return [row["kind"] for row in rows(tmp_path / "out/faults.csv")]


@pytest.fixture
def backbone(tmp_path, monkeypatch):
    """A file laid out as DINOv2's, with one narrow block of random weights."""
    monkeypatch.setattr(slab_backbone, "TAPS", (1,))
    layers = {f"attention.attention.{name}": (64, 64) for name in ("query", "key", "value")}
    layers |= {"attention.output.dense": (64, 64), "mlp.fc1": (96, 64), "mlp.fc2": (64, 96)}
    layers |= {"norm1": (64,), "norm2": (64,)}
    layers = {f"encoder.layer.0.{name}": shape for name, shape in layers.items()}
    layers["embeddings.patch_embeddings.projection"] = (64, 3, 14, 14)
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes |= {f"encoder.layer.0.layer_scale{n}.lambda1": (64,) for n in (1, 2)}
    shapes |= {"embeddings.cls_token": (1, 1, 64), "embeddings.position_embeddings": (1, 17, 64)}
    torch.manual_seed(0)
    save_file({name: 0.05 * torch.randn(shape) for name, shape in shapes.items()}, tmp_path / "dino")
    return tmp_path / "dino"


def test_boxes_of_any_classes_teach_a_model_that_finds_and_names_them(millsight, tmp_path, monkeypatch):
    monkeypatch.setattr(slab_network, "BATCH", 8)
    images = draw(tmp_path / "training", 0, [*KINDS] * 6 + [None] * 16)
    cv2.imwrite(str(images / "27.png"), np.zeros((HEIGHT, WIDTH), np.uint8))
    model = tmp_path / "model.zip"
    labels = "--labels", images.parent / "labels"
    trained = millsight(
        "slab", "train", images, *labels, "--steps", 250, "--out", model, "--jobs", 1, "--json"
    )
    assert trained.status == 0, trained.err
    summary = json.loads(trained.out)
    assert summary["fitted"]["frames"] + summary["held_out"]["frames"] == 27
    assert summary["false_alarms"]["bound"] == pytest.approx(
        1 - 0.05 ** (1 / summary["false_alarms"]["groups"])
    )
    assert read_model(model).manifest["threshold"] == summary["threshold"]

    assert kinds_found(millsight, model, tmp_path) == list(KINDS)


def test_good_frames_alone_teach_a_model_that_flags_the_unusual(millsight, tmp_path, backbone, monkeypatch):
    monkeypatch.setattr(slab_bank, "BANK_PATCHES", 500)
    images, model = draw(tmp_path / "training", 0, [None] * 24), tmp_path / "model.zip"
    (images / "23.png").write_bytes((images / "23.png").read_bytes()[:3000])
    options = "--all-good", "--backbone", backbone, "--steps", 2, "--jobs", 1
    trained = millsight("slab", "train", images, *options, "--out", model)
    assert trained.status == 1
    assert "23.png" in trained.err.splitlines()[-1]

    assert set(kinds_found(millsight, model, tmp_path)) == {"unusual"}


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("", 2, "either --labels PATH or --all-good"),
        ("--all-good --labels labels", 2, "either --labels PATH or --all-good"),
        ("--all-good --method gabor-svm", 2, "--all-good is not for gabor-svm"),
        ("--labels labels --method gabor-svm --steps 5", 2, "--steps is not for gabor-svm"),
        ("--labels labels --operating-point balanced", 2, "is for --method gabor-svm"),
        ("--labels labels --backbone x", 2, "--backbone is for --all-good"),
        ("--all-good --backbone labels/0.txt", 1, "not the model.safetensors of facebook/dinov2-small"),
        ("--all-good --index one.csv", 2, "all in one group"),
        ("--labels labels --out images", 2, "is a folder"),
        ("--labels labels --out labels/0.txt", 2, "0.txt"),
    ],
)
def test_wrong_usage_gets_one_line(millsight, tmp_path, monkeypatch, options, status, message):
    draw(tmp_path, 0, ["dent", "dent", None, None])
    (tmp_path / "one.csv").write_text("image,defective,group\n2.png,0,a\n3.png,0,a\n")
    monkeypatch.chdir(tmp_path)
    outcome = millsight("slab", "train", "images", "--out", "model.zip", *options.split())
    assert outcome.status == status
    assert message in outcome.err.splitlines()[-1]
    assert not (tmp_path / "model.zip").exists()
