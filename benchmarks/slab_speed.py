"""The slab inspector's speed and memory, in Python and through its commands, each beside its floor."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.measuring import WORK, command, median_ms, table
from benchmarks.slab_simulated import trained
from millsight.formats.models import read_model, shipped_model
from millsight.simulate.slab import simulated_line
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector

FOLDER = WORK / "slab-speed"
FEW, MANY = 32, 320
TURNS = 9


def run() -> str:
    cv2.setNumThreads(1)
    few, many, line = FOLDER / "few", FOLDER / "many", FOLDER / "line"
    for folder in few, many, FOLDER / "out":
        shutil.rmtree(folder, ignore_errors=True)
    drawn = _timed("simulate", "slab", "--out", few, "--faulty", 9, "--clean", FEW - 9, "--jobs", 1)
    if not (line / "truth.csv").exists():
        command("simulate", "slab", "--out", line, "--slabs", 1, "--length-mm", 5000)
    for n in range(MANY // FEW):
        for part in ("images", "masks"):
            shutil.copytree(few / part, many / part / str(n), copy_function=os.link)
    files = sorted((few / "images").iterdir())
    pictures = [_decode(path) for path in files]
    encoding_ms = _each_ms(lambda picture: cv2.imencode(".png", picture), pictures[:8])
    gabor = trained("gabor-svm")

    def beside_decoding(*arguments: object) -> tuple[float, float, float]:
        """The floor is timed before and after, so that a spell in which the machine is slow falls on both."""
        before_ms = _each_ms(_decode, files)
        spent = _timed("slab", *arguments)
        return *spent, (before_ms + _each_ms(_decode, files)) / 2

    def inspect(images: Path, *options: object, model: object = "demo", jobs: int = 1) -> tuple[float, ...]:
        return beside_decoding(
            "inspect", images, "--model", model, "--out", FOLDER / "out", "--jobs", jobs, *options
        )

    def evaluate(folder: Path) -> tuple[float, ...]:
        labels = "--labels", folder / "masks"
        return beside_decoding("evaluate", folder / "images", *labels, "--model", "demo", "--jobs", 1)

    runs = [
        ("`slab inspect`", FEW, inspect(few / "images")),
        ("`slab inspect`", MANY, inspect(many / "images")),
        ("`slab inspect --jobs 2`", MANY, inspect(many / "images", jobs=2)),
        ("`slab inspect`, `gabor-svm`", FEW, inspect(few / "images", model=gabor)),
        (
            "`slab inspect --config line.toml`",
            len(list(line.rglob("*.png"))),
            inspect(line / "slabs", "--config", line / "line.toml"),
        ),
        ("`slab evaluate`", FEW, evaluate(few)),
        ("`slab evaluate`", MANY, evaluate(many)),
        ("`simulate slab`", FEW, (*drawn, encoding_ms)),
    ]
    rows = [
        (
            name,
            frames,
            f"{ms / frames:.1f}",
            f"{floor_ms:.1f}",
            f"{ms / frames / floor_ms:.2f}",
            f"{peak_mb:.0f}",
        )
        for name, frames, (ms, peak_mb, floor_ms) in runs
    ]
    header = (
        "Command, start-up included",
        "Frames",
        "ms a frame",
        "PNG alone (ms)",
        "Ratio",
        "Peak memory (MB)",
    )
    return f"{_in_memory(pictures, gabor, line)}\n\n{table(header, rows)}"


def _in_memory(pictures: list[np.ndarray], gabor: Path, line: Path) -> str:
    kernels = [
        cv2.getGaborKernel((41, 41), 6, np.radians(d), 20, 1.5, np.pi / 2, cv2.CV_32F)
        for d in (20, 40, 60, 80)
    ]
    ours = open_detector(shipped_model("slab"))
    alone, joined = SlabInspector(ours), SlabInspector(ours, simulated_line())
    published = SlabInspector(open_detector(read_model(gabor)))
    joined.begin("slab")
    camera = [_decode(path) for path in sorted(line.glob("slabs/*/top-left/*"))]
    tall = np.vstack(camera[2:12])
    works = {
        "Four 41x41 Gabor kernels by `cv2.filter2D`, alone": (
            lambda frame: [cv2.filter2D(frame, cv2.CV_32F, kernel) for kernel in kernels],
            pictures[:3],
        ),
        "The default method": (alone.inspect, pictures),
        "The default method, within a slab": (lambda frame: joined.inspect(frame, "top-left"), camera),
        "The default method, a tenth of a 4096x10000 frame": (alone.inspect, [tall]),
        "`gabor-svm`, all three detectors": (published.inspect, pictures),
    }
    # In turns, so that a spell in which the machine is slow falls on all alike.
    turns = [
        [_each_ms(work, frames, 1) * len(pictures[0]) / len(frames[0]) for work, frames in works.values()]
        for _ in range(TURNS)
    ]
    timings = np.median(turns, axis=0)
    rows = [(name, f"{ms:.1f}", f"{timings[0] / ms:.1f}") for name, ms in zip(works, timings, strict=True)]
    return table(("A 4096x1000 frame in memory, one thread", "ms", "Times faster than the filtering"), rows)


def _decode(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def _each_ms(work: Callable[..., object], items: Sequence[object], repeats: int = 3) -> float:
    return median_ms(lambda: [work(item) for item in items], repeats) / len(items)


def _timed(*arguments: object) -> tuple[float, float]:
    """A command's wall time in milliseconds, and the peak memory of its main process in MB."""
    start, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "millsight", *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return 1000 * (time.perf_counter() - start), peak / 1e6
