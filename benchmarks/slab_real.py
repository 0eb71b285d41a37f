"""Our slab methods on real surfaces, through the commands, with default settings and groups held out."""

import csv
import json
import os
from pathlib import Path

from benchmarks.measuring import WORK, command, data, table

FOLDER = WORK / "slab-real"
RUNS = (
    *((name, False) for name in ("kolektor-sdd", "magnetic-tile", "neu-det", "gc10-det")),
    *((name, True) for name in ("kolektor-sdd", "magnetic-tile")),
)
HEADER = (
    *("Real", "AUROC", "Faulty frames flagged", "Clean frames flagged", "Bound from training"),
    *("Faults found", "Precision", "Not inspected", "Training, CPU minutes"),
)


def run() -> str:
    return table(HEADER, [row(*each) for each in RUNS])


def row(name: str, all_good: bool) -> list[object]:
    images = data() / "surface" / name
    training, test = _indexes(images)
    model = FOLDER / f"{name}{'-all-good' * all_good}.zip"
    record = model.with_suffix(".json")
    if not record.exists():
        source = ("--all-good",) if all_good else ("--labels", images)
        before_s = _children_cpu_s()
        summary = command(
            "slab", "train", images, *source, "--index", training, "--out", model, "--jobs", 1, "--json"
        )
        record.write_text(json.dumps(json.loads(summary) | {"cpu_s": _children_cpu_s() - before_s}))
    summary = json.loads(record.read_text())
    options = "--labels", images, "--index", test, "--model", model, "--jobs", 1, "--json"
    figures = json.loads(command("slab", "evaluate", images, *options))
    alarms = summary["false_alarms"]
    return [
        f"{name}{', `--all-good`' * all_good}",
        "" if figures["auroc"] is None else f"{figures['auroc']:.3f}",
        *(_share(figures[key]) for key in ("true_detection_rate", "false_detection_rate")),
        f"{alarms['bound']:.0%}, from {alarms['groups']} groups" if alarms["groups"] else "",
        *(_share(figures[key]) for key in ("recall", "precision")),
        figures["not_inspected"],
        f"{summary['cpu_s'] / 60:.1f}",
    ]


def _indexes(images: Path) -> list[Path]:
    """Tables of the training frames and of the test frames, which are every third group by name."""
    rows = list(csv.DictReader((images / "index.csv").read_text(encoding="utf-8").splitlines()))
    tested = set(sorted({row["group"] or row["image"] for row in rows})[::3])
    FOLDER.mkdir(parents=True, exist_ok=True)
    paths = [FOLDER / f"{images.name}-{side}.csv" for side in ("training", "test")]
    for is_test, path in enumerate(paths):
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ("image", "defective", "group"), extrasaction="ignore")
            writer.writeheader()
            writer.writerows(row for row in rows if ((row["group"] or row["image"]) in tested) == is_test)
    return paths


def _share(rate: dict) -> str:
    return f"{rate['hits']} of {rate['total']} ({rate['value']:.0%})" if rate["total"] else ""


def _children_cpu_s() -> float:
    return os.times().children_user + os.times().children_system
