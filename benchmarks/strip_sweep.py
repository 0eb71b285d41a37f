"""A reduced run of the paper's comparison of architectures."""

import json

from benchmarks.measuring import command, table
from benchmarks.strip_published import HELD_OUT, SEED, folder, stills

STEPS = 400
HEADER = "Region", "Model", "Pairs", "Filters", "Recall", "IoU", "F1", "Specificity"


def run() -> str:
    options = "--steps", STEPS, "--out", folder() / "sweep.csv", "--jobs", 1, "--json"
    printed = command("strip", "sweep", *stills("held-out", SEED + 1, HELD_OUT), *options)
    rows = [
        (
            *(row[name] for name in ("region", "model", "pairs", "filters")),
            *(f"{row[name]:.3f}" for name in ("recall", "iou", "f1", "specificity")),
            *("" if row[name] is None else f"{row[name]:.1f}" for name in ("mae_mm", "std_mm")),
            row["missed"],
            round(row["frames_per_s"]),
        )
        for row in json.loads(printed)["architectures"]
    ]
    return table((*HEADER, "MAE (mm)", "STD (mm)", "Missed", "Frames/s"), rows)
