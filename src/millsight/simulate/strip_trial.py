"""A simulated pass as files: a compressed clip, its signal log and its truth, and labelled stills."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from millsight.core.progress import progress
from millsight.core.signals import Signals
from millsight.formats.config import write_settings
from millsight.formats.files import atomic
from millsight.formats.images import write_image
from millsight.formats.tables import write_table
from millsight.simulate.strip_scene import FPS, PICTURE, Moment, Scene
from millsight.strip.settings import CameraFile

CYCLE_S = 20.0
SIGNAL_HZ = 50
WHITEOUT = 0.25
"""Steam from which a frame counts as a whiteout, in which the gauge may decline."""


@dataclass(frozen=True)
class Beat:
    """One moment of a pass: what to render, what the PLC says, and the phase's name in `truth.csv`."""

    moment: Moment
    signals: Signals
    phase: str


class Pass:
    """The story of a strip, repeated every `CYCLE_S`.

    The table is empty, the guides centre the strip, it wanders while rolled, the descaler fires, it
    leaves and returns, and steam that no signal announces hides it.
    """

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self._arrival_mm = rng.uniform(15, 45) * rng.choice([-1, 1])
        self._wander = rng.uniform(
            [[25, 8, 1.5], [0.05, 0.2, 0.8], [0.0] * 3], [[45.0, 22, 5], [0.15, 0.5, 1.6], [6.0] * 3]
        )
        self._descaling_s, self._steam_s = rng.uniform(6.5, 10), rng.uniform(16.3, 18)

    def at(self, time_s: float) -> Beat:
        now = round(time_s % CYCLE_S, 6)
        present = now >= 1 and not 14 <= now < 15
        centering = 1 <= now < 3.5
        descaler = 0 <= now - round(self._descaling_s, 1) < 1.5
        whiteout = max(_puff(now, self._descaling_s + 0.8, 0.95), _puff(now, self._steam_s, 0.6))
        offset_mm = self._offset_mm(now)
        drift_mm_s = (self._offset_mm(now + 0.001) - offset_mm) / 0.001
        phases = {
            "no_strip": not present,
            "centering": centering,
            "descaling": descaler,
            "whiteout": whiteout > WHITEOUT,
            "rolling": True,
        }
        return Beat(
            Moment(time_s, offset_mm, present, whiteout, drift_mm_s),
            Signals(present, descaler, centering),
            next(name for name, applies in phases.items() if applies),
        )

    def _offset_mm(self, now: float) -> float:
        if now < 3.5:
            return self._arrival_mm * max(2.1 - now, 0) ** 2
        sizes_mm, hz, phases = self._wander
        return float(sizes_mm @ np.sin(2 * np.pi * hz * now + phases)) * (
            1 - math.exp(-((now - 3.5) ** 2) / 2)
        )


def _puff(now: float, middle_s: float, half_s: float) -> float:
    return min(max((half_s - abs(now - middle_s)) / 0.3, 0.0), 1.0)


def write_trial(folder: Path, seed: int, seconds: float = CYCLE_S, scene: Scene | None = None) -> None:
    """Write `video.mp4`, `signals.csv`, `truth.csv` and `camera.toml`."""
    scene, story = scene or Scene(seed), Pass(seed)
    write_settings(folder / "camera.toml", CameraFile(strip=scene.settings))
    columns = {"time_s": float, "strip_present": int, "descaler": int, "centering": int}
    with write_table(folder / "signals.csv", columns) as write:
        for tick in range(round(seconds * SIGNAL_HZ) + 1):
            signals = story.at(tick / SIGNAL_HZ).signals
            write((tick / SIGNAL_HZ, *(int(getattr(signals, name)) for name in list(columns)[1:])))
    beats = [story.at(frame / FPS) for frame in range(round(seconds * FPS))]
    with write_table(folder / "truth.csv", {"frame": int, "phase": str, "error_mm": float}) as write:
        for frame, beat in enumerate(beats):
            write((frame, beat.phase, beat.moment.offset_mm if beat.moment.present else None))
    with atomic(folder / "video.mp4") as path, av.open(path, "w") as container:
        options = {"crf": str(20 + seed % 8), "preset": "veryfast", "threads": "1"}
        # Without this, x264 on AVX-512 gives another clip each time for the same pictures.
        options["x264-params"] = "cpu-independent=1"
        stream = container.add_stream("libx264", FPS, options, width=PICTURE.width, height=PICTURE.height)
        for beat in progress(beats, "Rendering the clip"):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene.render(beat.moment), "rgb24")))
        container.mux(stream.encode())


def still_moments(seed: int, count: int) -> Iterator[Moment]:
    """Moments that a person could label: the strip is there, and steam does not hide it."""
    story, rng = Pass(seed), np.random.default_rng([seed, 2])
    while count:
        beat = story.at(rng.uniform(0, 30 * CYCLE_S))
        if beat.phase in ("rolling", "centering"):
            count -= 1
            yield beat.moment


def write_stills(folder: Path, seed: int, count: int, scene: Scene | None = None) -> None:
    """Write `images/` and `masks/`, whose sub-folders `strip` and `reference` mirror it."""
    scene = scene or Scene(seed)
    for number, moment in enumerate(progress(still_moments(seed, count), "Rendering stills", count)):
        write_image(folder / "images" / f"frame_{number}.jpg", scene.render(moment))
        for name, mask in scene.masks(moment).items():
            write_image(folder / "masks" / name / f"frame_{number}.png", mask * np.uint8(255))
