"""`strip adapt` on one pass of a simulated camera, scored on the next."""

import json
import time

from benchmarks.measuring import WORK, command, table
from benchmarks.strip import FRESH_SEEDS, HEADER, cells, fresh, scored
from millsight.simulate.strip_scene import Scene
from millsight.simulate.strip_trial import write_trial


def run() -> str:
    errors = {seed: scored(fresh(seed))[0]["mae_mm"] or 0 for seed in FRESH_SEEDS}
    seed = max(errors, key=errors.__getitem__)
    recorded, model = WORK / "strip-adapt", WORK / "strip-adapt" / "adapted.zip"
    write_trial(recorded, seed + 100, scene=Scene(seed))
    inputs = (
        recorded / "video.mp4",
        "--config",
        recorded / "camera.toml",
        "--signals",
        recorded / "signals.csv",
    )
    start = time.perf_counter()
    verdict = json.loads(command("strip", "adapt", *inputs, "--out", model, "--jobs", 1, "--json"))
    took_s = time.perf_counter() - start
    rows = [
        ["Shipped", *cells(scored(fresh(seed))[0])],
        [f"After {took_s:.0f} s (kept: {verdict['kept']})", *cells(scored(fresh(seed), "--model", model)[0])],
    ]
    return table((f"Scene {seed}, simulated", *HEADER), rows)
