"""A short look at a camera, from a process that can be ended if the camera hangs."""

import math
import time
from dataclasses import dataclass
from functools import partial

from millsight.core.errors import InputError
from millsight.plant.cameras.frames import LiveFrame
from millsight.plant.cameras.opening import Feed
from millsight.plant.process import CameraProcess
from millsight.plant.worker import PULSE_S, Send, Worker

LOOK_S = 2.0


@dataclass(frozen=True)
class Probed:
    size: tuple[int, int] | None
    fps: float | None

    def __str__(self) -> str:
        pace = f"{self.fps:.3g} frames a second" if self.fps else "one frame"
        return f"{self.size[0]}x{self.size[1]}, {pace}" if self.size else "no frames"


@dataclass(frozen=True)
class _Seen:
    size: tuple[int, int]
    taken_at: float


class _Prober(Worker):
    def __init__(self, feed: Feed, send: Send) -> None:
        super().__init__(feed.open, send)

    def deliver(self, item: object) -> None:
        self.send(_Seen(item.picture.shape[1::-1], item.taken_at) if isinstance(item, LiveFrame) else item)

    def step(self) -> None:
        self.stopping.wait(PULSE_S)


def probe(name: str, feed: Feed) -> Probed:
    """Raises InputError if the source cannot be opened, fails or hangs."""
    messages: list[object] = []
    process = CameraProcess(name, lambda: partial(_Prober, feed), messages.append)
    process.start()
    try:
        end_at = math.inf
        while time.monotonic() < end_at:
            time.sleep(PULSE_S)
            process.watch()
            if process.problem:
                raise InputError(process.problem)
            if messages:
                end_at = min(end_at, time.monotonic() + LOOK_S)
    finally:
        process.stop()
        process.join()
    frames = [message for message in messages if isinstance(message, _Seen)]
    span_s = frames[-1].taken_at - frames[0].taken_at if frames else 0
    return Probed(frames[0].size if frames else None, (len(frames) - 1) / span_s if span_s else None)
