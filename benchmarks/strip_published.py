"""The published strip method on simulated stills, at the paper's sizes."""

import hashlib
import json
from pathlib import Path

from benchmarks.measuring import WORK, command, table
from millsight.core.geometry import Side
from millsight.formats.config import write_settings
from millsight.formats.models import Model, read_model
from millsight.simulate.strip_scene import Moment, Scene
from millsight.simulate.strip_trial import write_stills, write_trial
from millsight.strip.settings import CameraFile

SEED = 1002
"""The first scene outside the shipped model's training whose camera is colour and progressive."""
TRAINING, HELD_OUT = 1112, 278
PAPER = {"strip": "3.4 ± 4.0", "reference": "4.1 ± 3.8"}


def scene() -> Scene:
    return Scene(SEED, Side.BOTTOM)


def folder() -> Path:
    """Named after a picture of the scene, so that a change to the simulator starts afresh."""
    return WORK / f"strip-published-{hashlib.sha256(scene().render(Moment(5))).hexdigest()[:8]}"


def stills(name: str, seed: int, count: int) -> list[object]:
    """The arguments that name labelled stills of the scene. Another seed gives other moments."""
    place = folder() / name
    if not (place / "camera.toml").exists():
        write_stills(place, seed, count, scene())
        write_settings(place / "camera.toml", CameraFile(strip=scene().settings))
    return [place / "images", "--labels", place / "masks", "--config", place / "camera.toml"]


def clip() -> Path:
    """A folder with a pass of the scene that no still was taken from."""
    place = folder() / "clip"
    if not (place / "video.mp4").exists():
        write_trial(place, SEED + 2, scene=scene())
    return place


def model_file() -> Path:
    path = folder() / "model.zip"
    if not path.exists():
        training = stills("training", SEED, TRAINING)
        command("strip", "train", *training, "--method", "segmentation", "--held-out", 0, "--out", path)
    return path


def published() -> tuple[Model, Scene]:
    """The published method, and the scene on 1,112 labelled frames of which it was trained."""
    return read_model(model_file()), scene()


def run() -> str:
    held_out = stills("held-out", SEED + 1, HELD_OUT)
    parts = json.loads(command("strip", "evaluate", *held_out, "--model", model_file(), "--json"))
    rows = [
        (
            {"strip": "Edge", "reference": "Reference"}[part],
            f"{figures['mae_mm']:.1f} ± {figures['std_mm']:.1f}",
            PAPER[part],
            figures["missed"],
            *(f"{figures[name]:.3f}" for name in ("recall", "iou", "f1", "specificity")),
        )
        for part, figures in parts.items()
    ]
    header = "Ours, simulated (mm)", "The paper's, real (mm)", "Missed", "Recall", "IoU", "F1", "Specificity"
    return f"{table((f'{HELD_OUT} held-out stills', *header), rows)}\n\n{_positioning()}"


def _positioning() -> str:
    trial = clip()
    inputs = trial / "video.mp4", "--config", trial / "camera.toml", "--signals", trial / "signals.csv"
    command("strip", "measure", *inputs, "--model", model_file(), "--out", trial / "results.csv")
    truth = (trial / "truth.csv").read_text().splitlines(keepends=True)
    (trial / "clear.csv").write_text("".join(line for line in truth if "whiteout" not in line))
    rows = []
    for name, file in ("Every frame", "truth.csv"), ("Outside whiteouts", "clear.csv"):
        figures = json.loads(
            command("strip", "evaluate", trial / "results.csv", "--truth", trial / file, "--json")
        )
        error = f"{figures['mae_mm']:.1f} ± {figures['std_mm']:.1f}"
        rows.append((name, error, f"{figures['median_mm']:.1f}", figures["gross"], figures["compared"]))
    header = "Positioning error (mm)", "Median (mm)", "Over 10 mm", "Frames called `ok`"
    return table(("A simulated 20 s clip", *header), rows)
