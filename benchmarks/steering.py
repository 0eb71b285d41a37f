"""Steering in simulation, in scenes that neither the gauge nor the steering law was tuned on."""

import itertools
from functools import partial

from benchmarks.measuring import table
from millsight.batch.steer import EXAMPLE, run_trial, steer
from millsight.formats.models import shipped_model
from millsight.simulate.stand import PARAMETERS, Mill, Track
from millsight.simulate.stand_cameras import GaugeCamera, perfect_camera
from millsight.simulate.stand_operator import best_tuning, operate
from millsight.simulate.strip_scene import Scene

SEEDS = range(2000, 2008)
STEPS_MM = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
FACTORS = (0.7, 1.3)
LONG_PASS = Mill(duration_s=11)


def run() -> str:
    cameras = {seed: partial(GaugeCamera, Scene(seed), shipped_model("strip")) for seed in SEEDS}
    scenes = []
    for seed, new_camera in cameras.items():
        trial = run_trial(Mill(), new_camera, EXAMPLE)
        tracks = trial.open_loop, trial.operator, trial.controlled
        blind = f"{trial.blind_share:.0%}", trial.figures["longest_blind_s"] or "none"
        scenes.append((seed, *map(_peak, tracks), _ratio(trial.controlled, trial.operator), *blind))

    steps = []
    for step_mm in STEPS_MM:
        mill = Mill(tilt_error_mm=step_mm)
        operator = operate(mill, perfect_camera, best_tuning(mill, perfect_camera))
        ours = steer(mill, perfect_camera)
        steps.append((step_mm, _peak(operator), _peak(ours), _ratio(ours, operator)))

    new_camera = cameras[SEEDS[0]]
    wrong = [
        (f"`{name}`", *(_settling(steer(LONG_PASS.scaled({name: by}), new_camera())) for by in FACTORS))
        for name in PARAMETERS
    ]
    steer(LONG_PASS, camera := new_camera())
    corners = [
        LONG_PASS.scaled(dict(zip(PARAMETERS, factors, strict=True)))
        for factors in itertools.product(FACTORS, repeat=len(PARAMETERS))
    ]
    held = sum(not steer(mill, camera.echo).touched_guide for mill in corners)

    return "\n\n".join(
        [
            "Peak offset through the rendered camera and the real gauge:",
            table(
                (
                    "Scene",
                    "No control",
                    "Operator",
                    "Ours",
                    "Ours / operator",
                    "Frames blind",
                    "Longest blind time survived, s",
                ),
                scenes,
            ),
            "Other steps, with a perfect picture, which is the operator's best case:",
            table(("Tilt error, mm", "Operator", "Ours", "Ours / operator"), steps),
            f"One parameter wrong, through the real gauge in scene {SEEDS[0]}. The peak, and the largest "
            "offset in the last two of ten seconds:",
            table(("The mill's true value of", "30% lower", "30% higher"), wrong),
            f"With all {len(PARAMETERS)} wrong by 30% at once, and that scene's errors replayed, "
            f"{held} of the {len(corners)} combinations stay off the guides for ten seconds.",
        ]
    )


def _peak(track: Track) -> str:
    return f"guide at {track.guide_s - Mill.step_at_s:.1f} s" if track.guide_s else f"{track.peak_mm:.1f} mm"


def _ratio(ours: Track, operator: Track) -> str:
    return f"{ours.peak_mm / operator.peak_mm:.2f}"


def _settling(track: Track) -> str:
    late = [abs(mm) for mm, at_s in zip(track.offsets_mm, track.times_s, strict=True) if at_s > 9]
    return _peak(track) if track.touched_guide else f"{_peak(track)}, then {max(late):.1f} mm"
