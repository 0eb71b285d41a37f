"""What it costs to spread work over processes and a Dask cluster, and the cores that an archive needs."""

import os
from collections import deque
from functools import partial
from pathlib import Path

from distributed import LocalCluster

from benchmarks.measuring import WORK, command, median_ms, table
from millsight.batch import jobs
from millsight.batch.resume import Resume

FOLDER = WORK / "cluster"
FRAMES = 20, 200
CLIPS = 2, 6
CLIP_FRAMES = 300
EMPTY_ITEMS = 1000, 10_000
DAY_GB = 300
DAY_OF_VIDEO_FRAMES = 30 * 86_400


def prepare() -> None:
    """Simulated frames and a clip, linked under as many names as each run needs."""
    if (FOLDER / "ready").exists():
        return
    command("simulate", "slab", "--out", FOLDER / "slab", "--faulty", 1, "--clean", FRAMES[0] - 1)
    command("simulate", "strip", "--out", FOLDER / "strip", "--seconds", CLIP_FRAMES / 30, "--seed", 1001)
    frames = sorted(path for path in (FOLDER / "slab" / "images").rglob("*") if path.is_file())
    for count in FRAMES:
        (FOLDER / str(count)).mkdir()
        for number in range(count):
            frame = frames[number % len(frames)]
            os.link(frame, FOLDER / str(count) / f"{number}{frame.suffix}")
    for number in range(CLIPS[1]):
        os.link(FOLDER / "strip" / "video.mp4", FOLDER / f"{number}.mp4")
    (FOLDER / "ready").touch()


def inspect(count: int, options: list[object]) -> None:
    command("slab", "inspect", FOLDER / str(count), "--model", "demo", "--out", FOLDER / "out", *options)


def measure(count: int, options: list[object]) -> None:
    clips, strip = [FOLDER / f"{number}.mp4" for number in range(count)], FOLDER / "strip"
    inputs = "--config", strip / "camera.toml", "--signals", strip / "signals.csv"
    command("strip", "measure", *clips, *inputs, "--out", FOLDER / "results", *options)


def hand_out(count: int, workers: jobs.Workers) -> None:
    deque(jobs.run(abs, range(count), workers, "Empty items", Resume(FOLDER / ".resume", int)), 0)


def sizing(slab_ms: float, strip_ms: float, item_ms: float, frames: Path) -> str:
    frame_mb = sum(path.stat().st_size for path in frames.iterdir()) / FRAMES[0] / 1e6
    loads = [
        (f"{DAY_GB} GB of slab frames, {frame_mb:.1f} MB each", DAY_GB * 1000 / frame_mb, slab_ms),
        ("One strip camera, 30 frames a second", DAY_OF_VIDEO_FRAMES, strip_ms),
    ]
    rows = []
    for name, count, frame_ms in loads:
        hours = count * frame_ms / 3.6e6
        rows.append([name, f"{count:,.0f}", f"{frame_ms:.1f}", f"{hours:.1f}", f"{365 * hours / 12:.0f}"])
    header = ["A day of", "Frames", "ms a frame", "Core hours", "Cores for a year's archive in 12 hours"]
    reading = f"A core that inspects slab frames reads {1000 * frame_mb / slab_ms:.0f} MB/s."
    handing = f"Handing an item to the cluster and keeping its result takes the command {item_ms:.2f} ms."
    return f"{table(header, rows)}\n\n{reading} {handing}"


def run() -> str:
    prepare()
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        address = cluster.scheduler_address
        ways: list[list[object]] = [["--jobs", 1], ["--jobs", 2], ["--scheduler", address]]
        inspect(FRAMES[0], ways[2])  # A cluster's workers import the libraries once, not for each command.
        measure(CLIPS[0], ways[2])
        inspected = [[median_ms(partial(inspect, count, way), 1) for way in ways] for count in FRAMES]
        measured = [[median_ms(partial(measure, count, way), 1) for way in ways] for count in CLIPS]
        places = jobs.Workers(1), jobs.Workers(2), jobs.Workers(scheduler=address)
        empty = [[median_ms(partial(hand_out, count, way), 1) for way in places] for count in EMPTY_ITEMS]
    names = [f"`slab inspect`, {count} frames" for count in FRAMES]
    names += [f"`strip measure`, {count} clips of {CLIP_FRAMES} frames" for count in CLIPS]
    names += [f"Floor: {count:,} items that do nothing" for count in EMPTY_ITEMS]
    rows = [
        [name, *(f"{ms / 1000:.2f}" for ms in times)]
        for name, times in zip(names, inspected + measured + empty, strict=True)
    ]
    slab_ms = (inspected[1][0] - inspected[0][0]) / (FRAMES[1] - FRAMES[0])
    strip_ms = (measured[1][0] - measured[0][0]) / (CLIPS[1] - CLIPS[0]) / CLIP_FRAMES
    item_ms = (empty[1][2] - empty[0][2]) / (EMPTY_ITEMS[1] - EMPTY_ITEMS[0])
    times = table(["Seconds", "`--jobs 1`", "`--jobs 2`", "`--scheduler`, 2 workers"], rows)
    return f"{times}\n\n{sizing(slab_ms, strip_ms, item_ms, FOLDER / str(FRAMES[0]))}"
