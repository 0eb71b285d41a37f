"""One slab camera in the service, and the status that the PLC sees of it."""

import math
import time
from collections.abc import Callable
from functools import partial

from millsight.plant.outlets import Outlets
from millsight.plant.plc.tags import SlabCameraStatus
from millsight.plant.process import CameraProcess
from millsight.plant.slab_worker import Inspected, Lost, SlabJob, SlabWorker
from millsight.plant.worker import PULSE_S, Idle, Trouble
from millsight.slab.results import FrameVerdict

VALID_PERIODS = 2.5
"""Leaves half a period to show a dead camera at the PLC within three."""


class SlabCamera:
    """`job` describes its next process, and `receive` gets the messages that concern a slab."""

    def __init__(
        self,
        line: str,
        name: str,
        period_s: float,
        outlets: Outlets,
        job: Callable[[], SlabJob],
        receive: Callable[[SlabCamera, object], None],
    ) -> None:
        self.name = name
        self.part = f"{line}.{name}"
        self.process = CameraProcess(
            self.part,
            lambda: partial(SlabWorker, job()),
            self._receive,
            outlets.metrics.restarts.labels(self.part).inc,
        )
        self._line, self._outlets, self._pass_on = line, outlets, receive
        self._valid_for_s = VALID_PERIODS * period_s
        self._valid_until = self._heard_at = -math.inf
        self._status = SlabCameraStatus.NO_DATA
        self._reason: str | None = None
        self._dropped = outlets.metrics.dropped.labels(self.part)

    @property
    def problem(self) -> str | None:
        if problem := self.process.problem:
            return problem
        if time.monotonic() > self._valid_until:
            return "no frames"
        return f"not inspected: {self._reason}" if self._status is SlabCameraStatus.NOT_INSPECTED else None

    def rest(self, status: SlabCameraStatus) -> None:
        """No frame is expected. Say why, as long as the camera gives signs of life."""
        now = time.monotonic()
        alive = now - self._heard_at < max(self._valid_for_s, 5 * PULSE_S)
        if alive and (status is not self._status or self._valid_until - now < 0.8 * self._valid_for_s):
            self._publish(status, now)

    def _receive(self, message: object) -> None:
        if isinstance(message, Idle | Inspected):
            self._heard_at = time.monotonic()
        match message:
            case Trouble():
                self._heard_at = -math.inf
            case Lost():
                self._dropped.inc(message.frames)
            case Inspected():
                self._reason = message.reason
                self._publish(_status_of(message), message.taken_at)
                self._outlets.metrics.frames.labels(self.part, message.verdict).inc()
                self._outlets.metrics.delay_s.labels(self.part).observe(time.monotonic() - message.taken_at)
        self._pass_on(self, message)

    def _publish(self, status: SlabCameraStatus, true_at: float) -> None:
        self._status, self._valid_until = status, true_at + self._valid_for_s
        left_s = self._valid_until - time.monotonic()
        self._outlets.tags.publish_slab_camera(self._line, self.name, status, left_s)


def _status_of(frame: Inspected) -> SlabCameraStatus:
    if frame.verdict is not FrameVerdict.NOT_INSPECTED:
        return SlabCameraStatus.OK
    return SlabCameraStatus.NOT_INSPECTED if frame.steel else SlabCameraStatus.NO_SLAB
