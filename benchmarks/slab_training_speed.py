"""The time and memory of `slab train` as its frames grow, and the speed of an `--all-good` model."""

import os
import shutil

import cv2

from benchmarks.measuring import WORK, command, median_ms, table
from benchmarks.slab_speed import _timed
from millsight.formats.models import read_model
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector

FOLDER = WORK / "slab-training-speed"
FEW, MANY = 24, 192
STEPS = 101
"""Just past the first review of whole frames, where memory peaks."""


def run() -> str:
    cv2.setNumThreads(1)
    shutil.rmtree(FOLDER, ignore_errors=True)
    few, many, model = FOLDER / "few", FOLDER / "many", FOLDER / "model.zip"
    command("simulate", "slab", "--out", few, "--faulty", FEW // 2, "--clean", FEW // 2)
    for n in range(MANY // FEW):
        for part in ("images", "masks"):
            shutil.copytree(few / part, many / part / str(n), copy_function=os.link)
    files = sorted((few / "images").iterdir())
    decoding_ms = median_ms(lambda: cv2.imread(str(files[0]), cv2.IMREAD_GRAYSCALE))

    def train(name: str, frames: int, *arguments: object) -> tuple[object, ...]:
        ms, peak_mb = _timed("slab", "train", *arguments, "--out", model, "--jobs", 1)
        return name, frames, f"{ms / 1000:.1f}", f"{frames * decoding_ms / 1000:.1f}", f"{peak_mb:.0f}"

    rows = [
        train(f"`--steps {STEPS}`", frames, folder / "images", "--labels", folder / "masks", "--steps", STEPS)
        for frames, folder in ((FEW, few), (MANY, many))
    ]
    rows.append(
        train(
            "`--all-good --steps 1`", FEW // 2, few, "--all-good", "--index", few / "index.csv", "--steps", 1
        )
    )
    inspector = SlabInspector(open_detector(read_model(model)))
    picture = cv2.imread(str(files[0]), cv2.IMREAD_GRAYSCALE)
    header = "`slab train`, one thread", "Frames", "Seconds", "Decoding them once (s)", "Peak memory (MB)"
    return (
        f"{table(header, rows)}\n\nThe `--all-good` model inspects a 4096x1000 frame in memory in "
        f"{median_ms(lambda: inspector.inspect(picture), 9):.0f} ms on one thread."
    )
