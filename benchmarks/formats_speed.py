"""Each reader and writer beside the bare library call under it, on usual input and on ten times as much."""

import csv
import json
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import polars as pl
from PIL import Image

from benchmarks.measuring import WORK, median_ms, table
from millsight.batch.pools import use_one_thread
from millsight.formats.images import find_images, read_image, write_image
from millsight.formats.labels import load_labelled
from millsight.formats.signals.log import SignalLogSettings, read_signal_log
from millsight.formats.tables import write_table
from millsight.formats.video import open_recording, write_video

FOLDER = WORK / "formats"
DAY_ROWS = 8_640_000

Case = tuple[str, Callable[[], object], str, Callable[[], object]]
"""What is timed, and its floor."""


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder that is kept between runs."""
    path, unfinished = FOLDER / name, FOLDER / f"unfinished-{name}"
    if not path.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        make(unfinished)
        unfinished.rename(path)
    return path


def texture(rows: int, columns: int) -> np.ndarray:
    noise = np.random.default_rng(0).integers(0, 256, (rows, columns), np.uint8)
    return cv2.GaussianBlur(noise, (0, 0), 2)


def write_log(layout: str, rows: int, path: Path) -> None:
    row = pl.int_range(rows)
    log = pl.select(
        time_s=row / 100,
        strip_present=(row % 9000 > 3000).cast(int),
        descaler=(row % 9000 > 8500).cast(int),
        centering=(row % 9000 // 300 == 10).cast(int),
        speed_m_s=(row * 7919 % 1000) / 100,
    )
    german = {"separator": ";", "decimal_comma": True}
    if layout == "Parquet":
        log.write_parquet(path)
    elif layout == "CSV, seconds":
        log.write_csv(path)
    elif layout == "WinCC":
        tags = log.head(rows // 4).unpivot(index="time_s", variable_name="VarName", value_name="VarValue")
        tags = tags.sort("time_s").with_columns(Validity=1, Time_ms=45365e6 + pl.col("time_s") / 0.0864)
        tags.drop("time_s").write_csv(path, float_precision=4, **german)
    else:
        dates = datetime(2024, 3, 14) + pl.duration(milliseconds=10 * row)
        log.with_columns(time_s=dates).write_csv(path, datetime_format="%d.%m.%Y %H:%M:%S%.6f", **german)


def logs(scale: int) -> Iterator[Case]:
    rows = DAY_ROWS * scale // 10
    for number, layout in enumerate(["CSV, seconds", "CSV, dates and decimal commas", "WinCC", "Parquet"]):
        path = made(f"log-{number}-{rows}", partial(write_log, layout, rows))
        floor = partial(pl.read_csv, path, separator=";" if number else ",", infer_schema=False)
        yield (
            f"Signal log, {rows:,} rows: {layout}",
            partial(read_signal_log, path, SignalLogSettings(), 0),
            "Polars, cells unconverted",
            partial(pl.read_parquet, path) if layout == "Parquet" else floor,
        )


def videos(scale: int) -> Iterator[Case]:
    def record(path: Path) -> None:
        scene = texture(480 + 100 * scale, 704)
        with write_video(path, 704, 480, 30) as write:
            for number in range(100 * scale):
                write(scene[number : number + 480], number / 30)

    def decode() -> None:
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_count = 1
            deque(container.decode(video=0), 0)

    path = made(f"video-{scale}.mp4", record)
    name = f"Video, {100 * scale:,} frames of 704x480 H.264, to RGB"
    yield name, lambda: deque(open_recording(path), 0), "PyAV, decoding only", decode


def images(scale: int) -> Iterator[Case]:
    for suffix in ".png", ".jpg", ".bmp":
        path = made(f"frame-{scale}{suffix}", lambda path: write_image(path, texture(1000 * scale, 4096)))
        floor = partial(cv2.imread, str(path), cv2.IMREAD_GRAYSCALE)
        yield f"Frame, 4096x{1000 * scale} `{suffix}`", partial(read_image, path, True), "OpenCV", floor


def write_set(count: int, folder: Path) -> None:
    """Slabs of 40 frames whose names repeat, labelled in three formats."""
    mask, names = np.zeros((64, 256), np.uint8), [f"slab_{n // 40}/frame_{n % 40}" for n in range(count)]
    mask[16:48, 64:128] = 255
    contents = {"images": (".png", cv2.imencode(".png", texture(64, 256))[1].tobytes())}
    contents |= {
        "masks": (".png", cv2.imencode(".png", mask)[1].tobytes()),
        "labels": (".txt", b"0 .4 .5 .2 .5"),
    }
    for kind, (suffix, content) in contents.items():
        for name in names:
            (folder / kind / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / kind / f"{name}{suffix}").write_bytes(content)
    frames = [{"id": n, "file_name": f"{name}.png"} for n, name in enumerate(names)]
    boxes = [{"image_id": n, "category_id": 1, "bbox": [64, 16, 64, 32]} for n in range(count)]
    (folder / "coco.json").write_text(json.dumps({"images": frames, "annotations": boxes}))


def labels(scale: int) -> Iterator[Case]:
    count = 1000 * scale
    folder = made(f"set-{count}", partial(write_set, count))

    def files(name: str) -> list[str]:
        return [f"{above}/{file}" for above, _, files in os.walk(folder / name) for file in files]

    def floor(read: Callable[[], object]) -> None:
        for file in files("images"):
            Image.open(file).close()
        read()

    yield (
        f"Finding {count:,} frames",
        partial(find_images, folder / "images"),
        "`os.walk`",
        partial(files, "images"),
    )
    for name, place, read in [
        ("masks", "masks", lambda: [cv2.imread(file, cv2.IMREAD_UNCHANGED).any() for file in files("masks")]),
        ("YOLO", "labels", lambda: [Path(file).read_text() for file in files("labels")]),
        ("COCO", "coco.json", lambda: json.loads((folder / "coco.json").read_bytes())),
    ]:
        load = partial(load_labelled, folder / "images", folder / place)
        yield (
            f"Labels of {count:,} frames: {name}",
            load,
            "reading the labels and frame sizes",
            partial(floor, read),
        )


def tables(scale: int) -> Iterator[Case]:
    rows = [(n, n / 30, "ok", n / 7, 0.25, n / 9) for n in range(18_000 * scale)]
    columns = {"frame": int, "time_s": float, "status": str, "error_mm": float, "sd": float, "edge_px": float}

    def write(suffix: str) -> None:
        with write_table(FOLDER / f"results{suffix}", columns) as add:
            deque(map(add, rows), 0)

    def floor() -> None:
        with (FOLDER / "floor.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)

    for suffix in ".csv", ".parquet":
        yield f"Writing {len(rows):,} rows, `{suffix}`", partial(write, suffix), "`csv.writer`", floor


def run() -> str:
    use_one_thread()
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows = []
    for cases in logs, videos, images, labels, tables:
        for pair in zip(cases(1), cases(10), strict=True):
            for (name, work, floor_name, floor), repeats in zip(pair, (3, 1), strict=True):
                floor_ms, work_ms = median_ms(floor, repeats), median_ms(work, repeats)
                rows.append(
                    [name, f"{work_ms:,.0f}", floor_name, f"{floor_ms:,.1f}", f"{work_ms / floor_ms:.1f}"]
                )
    return table(["Work", "ms", "Floor", "ms", "Ratio"], rows)
