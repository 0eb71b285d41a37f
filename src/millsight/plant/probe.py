"""A short look at a camera, from a process that can be ended if the camera hangs."""

import math
import statistics
import time
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from millsight.core.errors import InputError
from millsight.plant.cameras.frames import Gap, LiveFrame
from millsight.plant.cameras.opening import Feed
from millsight.plant.process import CameraProcess, running
from millsight.plant.worker import PULSE_S, Send, Worker

LOOK_S = 2.0


@dataclass(frozen=True)
class Probed:
    size: tuple[int, int] | None
    fps: float | None
    oldest_s: float | None
    """How old a frame usually is when the next one comes."""
    lost: int

    def __str__(self) -> str:
        pace = f"{self.fps:.3g} frames a second" if self.fps else "one frame"
        seen = f"{self.size[0]}x{self.size[1]}, {pace}" if self.size else "no frames"
        return f"{seen} ({self.lost} lost or damaged)" if self.lost else seen


@dataclass(frozen=True)
class _Seen:
    size: tuple[int, int]
    taken_at: float
    came_at: float = field(default_factory=time.monotonic)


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
    process.quiet = True
    with running([process]):
        end_at = math.inf
        while time.monotonic() < end_at:
            time.sleep(PULSE_S)
            process.watch()
            if process.problem:
                raise InputError(process.problem)
            if messages:
                end_at = min(end_at, time.monotonic() + LOOK_S)
    frames = [message for message in messages if isinstance(message, _Seen)]
    lost = sum(message.frames for message in messages if isinstance(message, Gap))
    if len(frames) < 2 or not (span_s := frames[-1].taken_at - frames[0].taken_at):
        return Probed(frames[0].size if frames else None, None, None, lost)
    oldest_s = statistics.median(later.came_at - frame.taken_at for frame, later in pairwise(frames))
    return Probed(frames[0].size, (len(frames) - 1) / span_s, oldest_s, lost)
