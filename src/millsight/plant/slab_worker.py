"""A slab camera's process: every frame goes through the inspector, and every missing one is a gap."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from queue import Empty, SimpleQueue

import cv2

from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.plant.cameras.frames import Gap, LiveFrame
from millsight.plant.cameras.opening import Feed
from millsight.plant.worker import PULSE_S, Idle, Send, Trouble, Worker
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import NO_STEEL, SlabInspector
from millsight.slab.record import CameraRecord
from millsight.slab.results import FrameVerdict
from millsight.slab.settings import LineSettings
from millsight.slab.view import View
from millsight.store.evidence import SlabPictures

MAX_WAITING = 16
"""Frames in memory. Past this they wait at their source, or are gaps."""
MAX_SLAB_FRAMES = 1000
"""No slab is this long: its signal is stuck, or the camera takes something else for steel."""

Item = LiveFrame | Gap | Idle | Trouble


@dataclass(frozen=True)
class Passing:
    """The command that says which slab the PLC has under the cameras, if any."""

    slab: str | None
    stale: bool = False


@dataclass(frozen=True)
class Arrived:
    """A slab has reached this camera. The line answers with `Begin`."""

    slab: str | None
    """None if only the pictures tell of it."""


@dataclass(frozen=True)
class Begin:
    slab: str
    pictures: SlabPictures
    model: Model
    threshold: float


@dataclass(frozen=True)
class Inspected:
    key: str
    verdict: FrameVerdict
    reason: str | None
    """Why it was not inspected."""
    steel: bool
    """The frame may show steel."""
    past_tail: bool
    taken_at: float


@dataclass(frozen=True)
class Lost:
    frames: int


@dataclass(frozen=True)
class Released:
    """The slab has left this camera."""

    key: str
    record: CameraRecord


@dataclass(frozen=True)
class SlabJob:
    camera: str
    feed: Feed
    line: LineSettings
    model: Model
    passing: Passing | None
    """None if the PLC does not tell of slabs."""
    period_s: float
    end_after_s: float


@dataclass
class _Slab:
    begin: Begin
    inspector: SlabInspector
    frame_at: float
    named_at: float
    """When the PLC last said that it is there."""
    frames: int = 0
    seen: bool = False
    past_tail: bool = False


class SlabWorker(Worker):
    """A slab is named by its folder, else by the PLC; failing both, steel in the picture starts one."""

    niceness = 10

    def __init__(self, job: SlabJob, send: Send) -> None:
        super().__init__(job.feed.open, send)
        self._job, self._passing = job, job.passing
        self._detector = job.model.digest, open_detector(job.model)
        self._items: SimpleQueue[tuple[Item, Passing | None, float]] = SimpleQueue()
        """Each with its own time, since it may wait behind others for longer than a slab lasts."""
        self._told: deque[tuple[float, Passing]] = deque()
        """What the PLC has said since the last item came, and when."""
        self._room = threading.Semaphore(MAX_WAITING)
        self._begins: SimpleQueue[Begin] = SimpleQueue()
        self._slab: _Slab | None = None
        self._last: LiveFrame | None = None
        self._lead_in: tuple[LiveFrame, bool] | None = None
        """The last frame, if no slab took it, and whether it shows steel."""
        self._rest: Idle | Trouble = Idle()
        """What is said between frames."""

    def obey(self, command: object) -> None:
        if isinstance(command, Passing):
            self._told.append((time.monotonic(), command))
        elif isinstance(command, Begin):
            self._begins.put(command)

    def deliver(self, item: Item) -> None:
        if isinstance(item, Idle) and not self._items.empty():
            return
        came_at = _came_at(item)
        while self._told and self._told[0][0] <= (came_at or math.inf):
            self._passing = self._told.popleft()[1]
        # Frames that waited, untimed, in a camera's buffers would go to whichever slab is there by then.
        may_wait = bool(came_at) or not self._passing
        if isinstance(item, LiveFrame) and not self._room.acquire(blocking=may_wait):
            item = Gap()
        taken_at = item.taken_at if isinstance(item, LiveFrame) else time.monotonic()
        self._items.put((item, self._passing, taken_at))

    def step(self) -> None:
        try:
            item, passing, taken_at = self._items.get(timeout=PULSE_S)
        except Empty:
            return
        name = passing.slab if passing else item.slab if isinstance(item, LiveFrame | Gap) else None
        if self._slab and self._has_left(self._slab, item, taken_at, name, passing):
            self._release()
        if isinstance(item, LiveFrame):
            self._room.release()
            self._take(item, name)
        elif isinstance(item, Gap):
            self._lose(item.frames)
        elif isinstance(item, Trouble):
            self._lose(0)
            self.send(item)
        else:
            self.send(self._rest)

    def finish(self) -> None:
        if not self._job.feed.slab_camera:  # A slab's own folder is read again at the next start.
            self._release()

    def _has_left(
        self, slab: _Slab, item: Item, taken_at: float, name: str | None, passing: Passing | None
    ) -> bool:
        if slab.frames >= MAX_SLAB_FRAMES or name not in (None, slab.begin.slab):
            return True
        if not passing:
            return taken_at - slab.frame_at > self._job.end_after_s
        came_at = _came_at(item) or taken_at
        if name:
            slab.named_at = came_at
            return False
        # The frame with the tail may still be on its way when the signal falls.
        tail_due = slab.seen and not slab.past_tail and came_at - slab.named_at < self._job.end_after_s
        return passing.stale or not tail_due

    def _take(self, frame: LiveFrame, name: str | None) -> None:
        view = View(frame.picture)
        last, self._last = self._last, frame
        if last and _same(last.picture, frame.picture) and view.boundary:
            self._refuse("the picture is frozen")
            return
        self._rest = Idle()
        by_pictures = not self._passing and not name
        if not self._slab and (name or (by_pictures and view.boundary)):
            self._begin(name, frame)
        if self._slab:
            self._inspect(self._slab, frame)
            if by_pictures and (not view.boundary or view.boundary.tail):
                self._release()
        else:
            if self._lead_in and self._lead_in[1]:
                self.send(Lost(1))  # Steel has passed, and the PLC told of no slab.
            self._lead_in = frame, view.boundary is not None
            self.send(Idle())

    def _begin(self, name: str | None, frame: LiveFrame) -> None:
        self.send(Arrived(name))
        begin = self._begins.get()
        if begin.model.digest != self._detector[0]:
            self._detector = begin.model.digest, open_detector(begin.model)
        inspector = SlabInspector(self._detector[1], self._job.line, begin.threshold)
        inspector.begin(begin.slab)
        self._slab = _Slab(begin, inspector, frame.taken_at, frame.taken_at)
        # The frame before shows that the head was seen, when the head is at the very top of this one.
        lead_in, self._lead_in = self._lead_in, None
        if lead_in and frame.taken_at - lead_in[0].taken_at < 2 * self._job.period_s:
            self._inspect(self._slab, lead_in[0])

    def _inspect(self, slab: _Slab, frame: LiveFrame) -> None:
        slab.frames, slab.frame_at = slab.frames + 1, frame.taken_at
        try:
            result = slab.inspector.inspect(frame.picture, self._job.camera)
        except InputError as error:
            self._refuse(str(error))
            return
        if result.boundary:
            slab.seen, slab.past_tail = True, result.boundary.tail
        elif result.reason == NO_STEEL:
            slab.past_tail = slab.seen
        steel = result.boundary is not None or (slab.seen and not slab.past_tail)
        key = slab.begin.pictures.key
        self.send(Inspected(key, result.verdict, result.reason, steel, slab.past_tail, frame.taken_at))
        slab.begin.pictures.add_frame(self._job.camera, result.first_row, frame.picture, frame.jpeg)

    def _refuse(self, problem: str) -> None:
        self._lose(1)
        self._rest = Trouble(problem)
        self.send(self._rest)

    def _lose(self, frames: int) -> None:
        """Record a gap. A camera that fails has lost an unknown number of frames, which is at least one."""
        self._lead_in = None
        if self._slab:
            self._slab.inspector.gap(camera=self._job.camera, frames=min(max(frames, 1), MAX_SLAB_FRAMES))
        if frames:
            self.send(Lost(frames))

    def _release(self) -> None:
        if slab := self._slab:
            self._slab = None
            self.send(Released(slab.begin.pictures.key, slab.inspector.release(self._job.camera)))


def _came_at(item: Item) -> float | None:
    return item.came_at if isinstance(item, LiveFrame | Gap) else None


def _same(first: Picture, second: Picture) -> bool:
    return first.shape == second.shape and cv2.norm(first, second, cv2.NORM_INF) == 0
