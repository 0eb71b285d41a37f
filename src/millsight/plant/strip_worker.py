"""A strip camera's process: the newest frame goes through the gauge."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from millsight.control.steering import StandSignals
from millsight.core.errors import MillsightError
from millsight.formats.images import encode_image
from millsight.formats.models import Model
from millsight.plant.cameras.frames import Gap, LiveFrame
from millsight.plant.cameras.opening import Feed
from millsight.plant.views import Preview
from millsight.plant.worker import PULSE_S, Idle, Send, Trouble, Worker
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Measurement
from millsight.strip.settings import StripSettings

if TYPE_CHECKING:  # Polars would add a third to the memory of every camera's process.
    from millsight.formats.signals.log import SignalLog

MAX_WAIT_S = 0.05
"""A frame that has waited longer gives way to a newer one. Less would drop frames that come in pairs."""
MAX_WAITING = 4
HANDOVER_S = 0.003
"""A pause after each result. The service wakes on this core, and would wait behind upkeep and pictures."""
PREVIEW_EVERY_S = 0.09
MAX_CLOCK_SLIP_S = 1.0


@dataclass(frozen=True)
class GaugeSetup:
    """All that decides a result. Sent as a command, it replaces the gauge."""

    id: str
    settings: StripSettings
    model: Model
    replayed: SignalLog | None


@dataclass(frozen=True)
class TakeSetpoint:
    """The command that the next settled frames define the setpoint."""


@dataclass(frozen=True)
class Measured:
    setup_id: str
    measurement: Measurement
    signals: StandSignals
    taken_at: float
    dropped: int
    """Frames since the last one that was measured."""


class Timeline:
    """The stream's own timestamps, carried on by the clock where they are absent, stuck or start again."""

    def __init__(self) -> None:
        self._offset_s = 0.0
        self._last: tuple[float, float] | None = None

    def time_s(self, frame: LiveFrame) -> float:
        time_s = (frame.time_s or 0.0) + self._offset_s
        if self._last:
            last_s, last_at = self._last
            by_clock_s = last_s + max(frame.taken_at - last_at, 1e-3)
            if frame.time_s is None or time_s < last_s + 1e-6 or abs(time_s - by_clock_s) > MAX_CLOCK_SLIP_S:
                self._offset_s += by_clock_s - time_s
                time_s = by_clock_s
        self._last = time_s, frame.taken_at
        return time_s


class StripWorker(Worker):
    """Without a setup it only sends pictures, for commissioning."""

    def __init__(self, feed: Feed, setup: GaugeSetup | None, signals: StandSignals, send: Send) -> None:
        super().__init__(feed.open, send)
        self._signals = signals
        self._commands: deque[object] = deque()
        self._gauge: tuple[GaugeSetup, StripGauge] | None = None
        if setup:
            self._set_up(setup)
        self._timeline = Timeline()
        self._arrived = threading.Condition()
        self._frames: deque[LiveFrame] = deque(maxlen=MAX_WAITING)
        self._notice: Idle | Trouble | None = None
        self._refusal: Trouble | None = None
        self._dropped = 0
        self._previewed_at = -math.inf

    def obey(self, command: object) -> None:
        if isinstance(command, StandSignals):
            self._signals = command
        else:
            self._commands.append(command)

    def deliver(self, item: LiveFrame | Gap | Idle | Trouble) -> None:
        with self._arrived:
            if isinstance(item, LiveFrame):
                self._dropped += len(self._frames) == MAX_WAITING
                self._frames.append(item)
                self._notice = None
            elif isinstance(item, Gap):
                self._dropped += item.frames
            else:
                self._notice = item
            self._arrived.notify()

    def step(self) -> None:
        while self._commands:
            if isinstance(command := self._commands.popleft(), GaugeSetup):
                self._set_up(command)
            elif self._gauge:
                self._gauge[1].take_setpoint()
        item, dropped = self._take()
        if isinstance(item, LiveFrame):
            self._work_on(item, dropped)
        elif item:
            self.send(self._refusal or item if isinstance(item, Idle) else item)

    def _set_up(self, setup: GaugeSetup) -> None:
        self._gauge = setup, StripGauge(setup.settings, setup.model)

    def _take(self) -> tuple[LiveFrame | Idle | Trouble | None, int]:
        with self._arrived:
            self._arrived.wait_for(lambda: self._frames or self._notice, PULSE_S)
            if not self._frames:
                notice, self._notice = self._notice, None
                return notice, 0
            dropped, self._dropped = self._dropped, 0
            while len(self._frames) > 1 and time.monotonic() - self._frames[0].taken_at > MAX_WAIT_S:
                self._frames.popleft()
                dropped += 1
            return self._frames.popleft(), dropped

    def _work_on(self, frame: LiveFrame, dropped: int) -> None:
        measurement = None
        if self._gauge:
            setup, gauge = self._gauge
            signals = self._signals
            if setup.replayed:
                signals = StandSignals(**vars(setup.replayed.at(frame.time_s or 0.0)))
            try:
                measurement = gauge.measure(frame.picture, self._timeline.time_s(frame), signals)
                self.send(Measured(setup.id, measurement, signals, frame.taken_at, dropped))
                self._refusal = None
                with self._arrived:
                    self._arrived.wait_for(lambda: self._frames, HANDOVER_S)
                gauge.prepare()
            except MillsightError as error:
                self._refusal = Trouble(str(error))
        if measurement is None:
            self.send(self._refusal or Idle())
        if frame.taken_at - self._previewed_at >= PREVIEW_EVERY_S:
            self._previewed_at = frame.taken_at
            height, width = frame.picture.shape[:2]
            jpeg = encode_image(frame.picture, ".jpg")
            self.send(Preview(time.time(), jpeg, width, height, measurement))
