"""One call of `StripGauge.measure` on one thread, beside the published method in the same run."""

import time
from collections.abc import Iterator
from itertools import cycle, islice

import cv2
import numpy as np

from benchmarks import strip_published
from benchmarks.measuring import table
from millsight.core.signals import Signals
from millsight.formats.video import open_recording
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Status

TURNS = 10


def _times_ms(gauge: StripGauge, pictures: list[np.ndarray], count: int) -> Iterator[list[float]]:
    """The times of `count` frames, in `TURNS` parts. The first picture shows the empty table."""
    empty, *pictures = pictures
    gauge.measure(empty, -1.0, Signals(strip_present=False))
    times_ms = []
    for number, picture in enumerate(islice(cycle(pictures + pictures[-2:0:-1]), 10 + count)):
        if number == 10:
            gauge.take_setpoint()
        frame = picture.copy()  # As from a decoder: just written, so in the cache.
        start = time.perf_counter()
        status = gauge.measure(frame, number / 30).status
        if number >= 10:
            times_ms.append(1000 * (time.perf_counter() - start))
        if len(times_ms) == count // TURNS:
            yield times_ms
            times_ms = []
    assert status is Status.OK, status


def run() -> str:
    cv2.setNumThreads(1)
    published, scene = strip_published.published()
    frames = list(islice(open_recording(strip_published.clip() / "video.mp4"), 170))
    pictures, settings = [frame.picture for frame in [frames[0], *frames[110:]]], scene.settings
    cases = {
        "Published method, 704x480": _times_ms(StripGauge(settings, published), pictures, 150),
        "Ours, 704x480": _times_ms(StripGauge(settings), pictures, 3000),
        "Ours, 704x480, rigid camera": _times_ms(
            StripGauge(settings.model_copy(update={"reference_roi": None})), pictures, 1000
        ),
    }
    for zoom in 2, 5:
        regions = {name: box.scaled(zoom) for name, box in settings.regions.items()}
        larger = settings.model_copy(update=regions | {"mm_per_px": settings.mm_per_px / zoom})
        enlarged = [cv2.resize(picture, None, fx=zoom, fy=zoom) for picture in pictures[:21]]
        cases[f"Ours, {704 * zoom}x{480 * zoom}"] = _times_ms(StripGauge(larger), enlarged, 500)
    # By turns, so that a spell in which the machine is slow falls on all alike.
    turns = list(zip(*cases.values(), strict=True))
    timings = [np.concatenate(parts) for parts in zip(*turns, strict=True)]
    baseline_ms = timings[0].mean()
    rows = [
        (name, f"{ms.mean():.2f}", f"{np.percentile(ms, 99):.2f}", f"{baseline_ms / ms.mean():.1f}")
        for name, ms in zip(cases, timings, strict=True)
    ]
    return table(("One measurement", "Mean (ms)", "99% (ms)", "Times faster than the first row"), rows)
