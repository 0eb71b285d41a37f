"""The published slab method on real surfaces, through the commands, with each group held out in turn."""

import csv
import json
from pathlib import Path

import numpy as np

from benchmarks.measuring import WORK, command, data, table
from millsight.evaluate.slab import auroc, rate
from millsight.formats.labels import load_labelled
from millsight.formats.labels.splits import folds
from millsight.formats.tables import write_table

FOLDS = 3
RATES = ("true_detection_rate", "false_detection_rate", "candidate_recall", "recall", "precision")


def run() -> str:
    names = "kolektor-sdd", "gc10-det"
    titles = "Faulty frames flagged", "Clean frames flagged", "Faults that had a candidate", "Faults found"
    titles += "Precision", "AUROC", "Frames not inspected"
    return table(("Real", *names), zip(titles, *map(_cross_validated, names), strict=True))


def _cross_validated(name: str) -> list[object]:
    images, work = data() / "surface" / name, WORK / "slab-published" / name
    examples = load_labelled(images, images, images / "index.csv").examples
    counts, scores, unseen = np.zeros((len(RATES), 2), int), {"1": [], "0": []}, 0
    for held in folds(examples, FOLDS, seed=0):
        rest = [example for example in examples if example.name not in {other.name for other in held}]
        labelled, model = (images, "--labels", images, "--index"), work / "model.zip"
        options = "--method", "gabor-svm", "--out", model, "--jobs", 1
        command("slab", "train", *labelled, _index(work / "training.csv", rest), *options)
        options = "--model", model, "--out", work, "--jobs", 1, "--json"
        figures = json.loads(
            command("slab", "evaluate", *labelled, _index(work / "held.csv", held), *options)
        )
        counts += [(figures[key]["hits"], figures[key]["total"]) for key in RATES]
        unseen += figures["not_inspected"]
        for row in csv.DictReader((work / "scores.csv").read_text(encoding="utf-8").splitlines()):
            if row["verdict"] != "not_inspected" or row["defective"] == "1":
                scores[row["defective"]].append(
                    float(row["score"] if row["verdict"] != "not_inspected" else 0)
                )
    command("slab", "inspect", images, "--model", model, "--out", work, "--jobs", 1)
    area = auroc(np.array(scores["1"]), np.array(scores["0"]))
    return [*(rate(*pair) for pair in counts.tolist()), "none" if area is None else f"{area:.3f}", unseen]


def _index(path: Path, examples: list) -> Path:
    with write_table(path, {"image": str, "defective": bool, "group": str}) as write:
        for example in examples:
            write((example.name, example.defective, example.group))
    return path
