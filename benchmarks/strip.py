"""The strip gauge's accuracy with the shipped model, on clips that it was not trained on."""

import json
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import strip_published
from benchmarks.measuring import WORK, command, data, table
from millsight.simulate.strip_trial import write_trial

TRIALS = "steam", "glare", "dull-top", "photo"
FRESH_SEEDS = range(2000, 2048)
CENTRED_S = 3.4
"""A moment at which the guides hold the strip, in every clip."""
RESULTS = WORK / "strip-results.csv"
HEADER = "Mean (mm)", "99% (mm)", "Over 10 mm", "Misgated", "Coverage", "Within 2 sigma"
TARGETS = {
    "mae_mm": (0, 1.0),
    "p99_mm": (0, 3.5),
    "gross": (0, 0),
    "misgated": (0, 0),
    "coverage": (0.95, 1),
    "within_2_sigma": (0.9, 0.99),
}


def fresh(seed: int) -> Path:
    folder = WORK / f"strip-scene-{seed}"
    if not (folder / "video.mp4").exists():
        write_trial(folder, seed)
    return folder


def scored(clip: Path, *options: object, signals: bool = True) -> tuple[dict[str, Any], pl.DataFrame]:
    """The figures of `strip evaluate`, and each frame's miss beside its status, phase and uncertainty."""
    gating = ("--signals", clip / "signals.csv") if signals else ("--setpoint-at", CENTRED_S)
    inputs = clip / "video.mp4", "--config", clip / "camera.toml", *gating
    command("strip", "measure", *inputs, *options, "--out", RESULTS)
    figures = json.loads(command("strip", "evaluate", RESULTS, "--truth", clip / "truth.csv", "--json"))
    numbers = dict.fromkeys(["error_mm", "uncertainty_mm"], pl.Float64)
    results, truth = (pl.read_csv(path, schema_overrides=numbers) for path in (RESULTS, clip / "truth.csv"))
    miss = (results["error_mm"] - truth["error_mm"]).abs()
    return figures, results.select("status", "uncertainty_mm", phase=truth["phase"], miss=miss)


def cells(figures: dict[str, Any]) -> list[object]:
    if not figures["compared"]:
        return ["", "", 0, 0, "0%", ""]
    sizes = (f"{figures[name]:.2f}" for name in ("mae_mm", "p99_mm"))
    shares = (f"{figures[name]:.1%}" for name in ("coverage", "within_2_sigma"))
    return [*sizes, figures["gross"], figures["misgated"], *shares]


def run() -> str:
    trials = {name: data() / "trials" / name for name in TRIALS}
    of_trials = {name: scored(clip) for name, clip in trials.items()}
    of_scenes = [scored(fresh(seed)) for seed in FRESH_SEEDS]
    rows = [["Target", *(f"{low:.0%} to {high:.0%}" if low else high for low, high in TARGETS.values())]]
    rows += [[name, *cells(figures)] for name, (figures, _) in of_trials.items()]
    rows += _summary([figures for figures, _ in of_scenes])
    frames = pl.concat(misses for _, misses in [*of_trials.values(), *of_scenes])
    parts = table(("Simulated clip", *HEADER), rows), _by_uncertainty(frames)
    return "\n\n".join([*parts, _without_signals(trials), _against_published()])


def _summary(scenes: list[dict[str, Any]]) -> list[list[object]]:
    """Column by column. A scene without any value counts as missing every target."""
    columns = {name: [scene[name] for scene in scenes if scene["compared"]] for name in TARGETS}
    medians = {name: statistics.median_low(values) for name, values in columns.items()}
    worst = {name: (min if TARGETS[name][0] else max)(values) for name, values in columns.items()}
    met = [sum(low <= value <= high for value in columns[name]) for name, (low, high) in TARGETS.items()]
    return [
        [f"{len(scenes)} scenes: median", *cells(medians | {"compared": True})],
        ["Worst", *cells(worst | {"compared": True})],
        ["Scenes that miss the target", *(len(scenes) - count for count in met)],
    ]


def _by_uncertainty(frames: pl.DataFrame) -> str:
    given = frames.drop_nulls().sort("uncertainty_mm").select("uncertainty_mm", "miss").to_numpy()
    quarters = [part.mean(0) for part in np.array_split(given, 4)]
    rows = [
        (name, *(f"{part[n]:.2f}" for part in quarters)) for n, name in enumerate(["Uncertainty", "Error"])
    ]
    return table(
        ("All those frames, by uncertainty (mean, mm)", "Lowest quarter", "2nd", "3rd", "Highest"), rows
    )


def _without_signals(trials: dict[str, Path]) -> str:
    rows = []
    for name, clip in trials.items():
        figures, frames = scored(clip, signals=False)
        figures["misgated"] = frames.filter(phase="no_strip", status="ok").height
        rows.append([name, *cells(figures)])
    return table(("Without a signal log", *HEADER[:3], "`ok` without strip", *HEADER[4:]), rows)


def _against_published() -> str:
    clip = strip_published.clip()
    methods = {"Published": scored(clip, "--model", strip_published.model_file()), "Ours": scored(clip)}
    both = pl.select(pl.all_horizontal(frames["miss"].is_not_null() for _, frames in methods.values()))
    rows = [
        (
            name,
            f"{figures['mae_mm']:.2f}",
            f"{statistics.fmean(frames['miss'].filter(both.to_series())):.2f}",
            figures["gross"],
            f"{figures['coverage']:.1%}",
        )
        for name, (figures, frames) in methods.items()
    ]
    header = (
        f"Scene {strip_published.SEED}",
        "Mean (mm)",
        "On frames that both answer",
        "Over 10 mm",
        "Coverage",
    )
    return table(header, rows)
