"""Both strip methods on real stills of a conveyor belt, from hours that they were not trained on."""

import csv
import shutil
from pathlib import Path

import numpy as np

from benchmarks.measuring import WORK, command, data, table

WIDTH, HEIGHT = 1280, 720
EDGES = {"left": ("right", 130), "right": ("left", 890)}
"""For each edge: the side on which the belt lies, and the first column of its region."""


def labelled_column(label: Path, edge: str) -> float:
    """Where the label's polygon crosses the middle row, with pixel centres at whole numbers."""
    x, y = np.array(label.read_text().split()[1:], float).reshape(-1, 2).T
    x, y, next_x, next_y = x, y - 0.5, np.roll(x, 1), np.roll(y, 1) - 0.5
    crossing = y * next_y < 0
    columns = (x * next_y - next_x * y)[crossing] / (next_y - y)[crossing]
    return (min if edge == "left" else max)(columns) * WIDTH - 0.5


def run() -> str:
    belt, folder = data() / "footage" / "belt_labelled", WORK / "strip-belt"
    shutil.rmtree(folder, ignore_errors=True)
    for image in (belt / "images").iterdir():
        part = folder / ("training" if int(image.name[9:11]) % 2 else "held-out")
        for file in image, belt / "labels" / f"{image.stem}.txt":
            (part / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, part / file.parent.name / file.name)
    training = folder / "training" / "images", "--labels", folder / "training" / "labels", "--held-out", 0
    rows = []
    for edge, (strip_side, x) in EDGES.items():
        config, model, results = (folder / f"{edge}.{suffix}" for suffix in ("toml", "zip", "csv"))
        config.write_text(
            f'[strip]\nmm_per_px = 1\nstrip_side = "{strip_side}"\n'
            f"edge_roi = {{ x = {x}, y = 0, width = 240, height = {HEIGHT} }}\n"
        )
        for method in "segmentation", "edge":
            command("strip", "train", *training, "--config", config, "--method", method, "--out", model)
            stills = folder / "held-out" / "images"
            command("strip", "measure", stills, "--config", config, "--model", model, "--out", results)
            measured = list(csv.DictReader(results.read_text().splitlines()))
            errors = [
                abs(
                    float(row["edge_px"])
                    - labelled_column(belt / "labels" / f"{row['image'][:-4]}.txt", edge)
                )
                for row in measured
                if row["edge_px"]
            ]
            sizes = (f"{of(errors):.1f}" if errors else "" for of in (np.median, np.mean, np.max))
            rows.append((edge, f"`{method}`", f"{len(errors)} of {len(measured)}", *sizes))
    return table(("Belt edge, real", "Method", "Found", "Median (px)", "Mean (px)", "Largest (px)"), rows)
