"""What alarms and steering cost, beside the gauge that feeds them."""

import math
import time
from functools import partial

from benchmarks.measuring import WORK, command, median_ms, table
from millsight.batch.steer import EXAMPLE
from millsight.control.alarms import AlarmSettings
from millsight.control.steering import StandSignals
from millsight.control.strip import StripControl
from millsight.simulate.stand import Mill
from millsight.simulate.strip_scene import FPS, Moment, Scene
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Measurement, Status

FRAMES = 600


def _control_ms(scene: Scene, steering: bool, fps: int) -> float:
    settings = EXAMPLE.model_copy(update={"enabled": steering})
    control, signals = StripControl(scene.settings, AlarmSettings(), settings), StandSignals(tilt_mm=0.0)
    frames = iter(
        [(Measurement(0, Status.OK, 20 * math.sin(n / fps)), signals, n / fps) for n in range(FRAMES)]
    )
    return median_ms(lambda: control.update(*next(frames)), FRAMES)


def run() -> str:
    scene = Scene(1000)
    gauge, pictures = (
        StripGauge(scene.settings),
        [(scene.render(Moment(n / FPS)), n / FPS) for n in range(60)],
    )
    gauge_ms = median_ms(lambda: gauge.measure(*pictures.pop(0)), len(pictures))
    rows = [
        (f"{what}, a frame at {fps} fps", f"{_control_ms(scene, steering, fps):.2f} ms", f"{gauge_ms:.2f} ms")
        for what, steering in (("Alarms", False), ("Alarms and steering", True))
        for fps in (FPS, 10 * FPS)
    ]
    pass_s = (median_ms(partial(scene.render, Moment(1))) + gauge_ms) * Mill.duration_s * FPS / 1000
    start = time.perf_counter()
    command("strip", "steer", "--simulate", "--out", WORK / "steering.png")
    rows.append(("`strip steer --simulate`", f"{time.perf_counter() - start:.1f} s", f"{3 * pass_s:.1f} s"))
    return table(("Work", "Time", "Floor"), rows)
