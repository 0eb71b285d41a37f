"""The strip file commands, whole, beside the cost of decoding what they read."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

import av

from benchmarks.measuring import WORK, data, table
from benchmarks.strip_published import clip, model_file

CLIP_S = 20
HEADER = "Command", "Wall (s)", "Processor (s)", "Floor (s)", "Ratio", "Peak memory (MB)"
DECODE = """
import av, sys
for path in sys.argv[1:]:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        reformatter = av.video.reformatter.VideoReformatter()
        for frame in container.decode(video=0):
            reformatter.reformat(frame, format="gray", threads=1).to_ndarray()
"""
# A process's peak memory starts at its parent's, so the parent must be a small one.
WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1000)
"""


@dataclass(frozen=True)
class Cost:
    processor_s: float
    wall_s: float
    memory_mb: float


def cost(*arguments: object) -> Cost:
    """What a Python process with these arguments takes, from its start to its end."""
    line = [sys.executable, "-c", WATCH, sys.executable, *map(str, arguments)]
    return Cost(*map(float, subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.split()))


@cache
def repeated(trial: Path, times: int) -> Path:
    """A folder like `trial`, with its video, log and truth played `times` times, without encoding again."""
    folder = WORK / "strip-files" / f"{trial.name}-{times}"
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(folder / "video.mp4", "w") as long:
        for turn in range(times):
            with av.open(trial / "video.mp4") as short:
                source = short.streams.video[0]
                stream = long.streams[0] if turn else long.add_stream_from_template(source)
                for packet in short.demux(source):
                    if packet.size:
                        ticks = round(turn * CLIP_S / source.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
                        long.mux(packet)
    for name, length in ("signals.csv", CLIP_S), ("truth.csv", 30 * CLIP_S):
        header, *lines = (trial / name).read_text().splitlines()
        rows = [(float(first), rest) for first, rest in (line.split(",", 1) for line in lines)]
        lines = [
            f"{at + turn * length:g},{rest}" for turn in range(times) for at, rest in rows if at < length
        ]
        (folder / name).write_text("\n".join([header, *lines]))
    return folder


def row(name: str, spent: Cost, floor: Cost) -> tuple[str, ...]:
    seconds = (f"{s:.1f}" for s in (spent.wall_s, spent.processor_s, floor.processor_s))
    return name, *seconds, f"{spent.processor_s / floor.processor_s:.1f}", f"{spent.memory_mb:.0f}"


def beside(command: Sequence[object], floor: Sequence[object], turns: int = 1) -> tuple[Cost, Cost]:
    """The mean costs of both, run by turns, so that a spell in which the machine is slow falls on both."""
    floors, spent = [cost(*floor)], []
    for _ in range(turns):
        spent.append(cost(*command))
        floors.append(cost(*floor))
    return _mean(spent), _mean(floors)


def _mean(costs: list[Cost]) -> Cost:
    return Cost(*map(fmean, zip(*map(astuple, costs), strict=True)))


def run() -> str:
    def strip(name: str, trial: Path, *arguments: object) -> tuple[object, ...]:
        return "-m", "millsight", "strip", name, *arguments, "--config", trial / "camera.toml"

    def decode(folder: Path) -> tuple[object, ...]:
        return "-c", DECODE, folder / "video.mp4"

    def measure(
        trial: Path, times: int, *options: object, jobs: int = 1, turns: int = 1
    ) -> tuple[Cost, Cost]:
        folder = repeated(trial, times)
        files = folder / "video.mp4", "--signals", folder / "signals.csv", "--out", folder / "results.csv"
        return beside(strip("measure", trial, *files, "--jobs", jobs, *options), decode(folder), turns)

    steam, simulated = data() / "trials" / "steam", clip()
    short, long = repeated(steam, 1), repeated(steam, 10)
    costs = {
        "`strip measure`, 20 s trial clip": measure(steam, 1, turns=3),
        "`strip measure`, 200 s trial clip": measure(steam, 10, turns=3),
        "The same without `--jobs 1`": measure(steam, 10, jobs=2),
        "`strip measure --report`, 200 s": measure(steam, 10, "--report", long / "report.html"),
        "`strip measure --overlay`, 20 s": measure(steam, 1, "--overlay", short / "seen.mp4"),
    }
    for name, folder in ("20 s", short), ("200 s", long):
        scoring = folder / "results.csv", "--truth", folder / "truth.csv"
        reading = "import polars, sys; [polars.read_csv(path) for path in sys.argv[1:]]"
        costs[f"`strip evaluate`, {name} of results"] = beside(
            ("-m", "millsight", "strip", "evaluate", *scoring), ("-c", reading, *scoring[::2])
        )
    roll = "--roll-mm", 400, "--roll-px", 140, "--at", 19, "--out", short / "calibration.png"
    costs["`strip calibrate --at 19`"] = beside(
        strip("calibrate", steam, short / "video.mp4", *roll), decode(short)
    )

    costs["`strip measure`, 200 s simulated clip"] = measure(simulated, 10, turns=3)
    costs["That clip without `--jobs 1`"] = measure(simulated, 10, jobs=2)
    costs["`strip measure`, published method, 20 s"] = measure(simulated, 1, "--model", model_file())
    short, long = repeated(simulated, 1), repeated(simulated, 10)
    videos = [short / f"copy-{number}.mp4" for number in range(10)]
    for video in videos:
        video.write_bytes((short / "video.mp4").read_bytes())
    options = "--signals", short / "signals.csv", "--out", short / "many", "--jobs", 2
    costs["`strip measure --jobs 2`, ten 20 s clips"] = beside(
        strip("measure", simulated, *videos, *options), decode(long)
    )
    return table(HEADER, [row(name, *pair) for name, pair in costs.items()])
