"""What the pulpit must be told about, and when it is over."""

import math
from dataclasses import dataclass
from enum import StrEnum

from pydantic import Field, PositiveFloat

from millsight.core.settings import Settings
from millsight.strip.results import CameraState, Measurement, Status
from millsight.strip.settings import Limits

GUIDE_CONFIRM_S = 0.15
"""A prediction that lasts less than this is noise or a wobble."""
GUIDE_CALM_S = 3.0
"""A strip that swings towards a guide again within this time is the same incident."""


class AlarmSettings(Settings):
    """The alarms of one strip camera. The distances are in `[strip.limits]`."""

    hysteresis: float = Field(default=0.15, ge=0, lt=1)
    """The fraction of its limit by which the offset must fall back for an alarm to clear."""
    time_to_guide_s: PositiveFloat = 1.0
    """Alarm when a strip that is past the warning will touch a guide within this time."""
    blind_s: PositiveFloat = 1.0
    """Alarm when the gauge has been blind this long. It clears after as long again with a value."""
    descaling_s: PositiveFloat = 15.0
    """The same for descaling, which blinds the gauge by design."""


class AlarmKind(StrEnum):
    """The order gives the PLC's bits: append only."""

    OFF_CENTRE_WARNING = "off_centre_warning"
    OFF_CENTRE_ALARM = "off_centre_alarm"
    GUIDE_NEAR = "guide_near"
    BLIND = "blind"
    CAMERA_MOVED = "camera_moved"
    SLAB_TO_GRIND = "slab_to_grind"

    @property
    def severe(self) -> bool:
        return self is not AlarmKind.OFF_CENTRE_WARNING


@dataclass(frozen=True)
class AlarmEvent:
    """An alarm that has just been raised, or has just cleared."""

    kind: AlarmKind
    active: bool
    message: str


def slab_alarm(slab_id: str, verdict: str, faults: int) -> AlarmEvent | None:
    """The alarm for a finished slab, if it must be ground. A gap elsewhere takes no fault away."""
    if not faults:
        return None
    message = f"Slab {slab_id} is to be ground: {faults} fault{'' if faults == 1 else 's'}"
    if verdict == "incomplete":
        message += ", and not all of it was seen"
    return AlarmEvent(AlarmKind.SLAB_TO_GRIND, True, message)


class StripAlarms:
    """The alarms of one strip camera. Going blind clears none of them: only a value or no strip does."""

    def __init__(self, settings: AlarmSettings, limits: Limits) -> None:
        self._settings, self._limits = settings, limits
        self._raised: dict[AlarmKind, str] = {}
        self._events: list[AlarmEvent] = []
        self._blindness = 0.0
        self._safe_s = self._unsafe_s = -math.inf
        """When the strip was last seen not to be heading for a guide soon, and when it was."""
        self._time_s: float | None = None

    @property
    def active(self) -> frozenset[AlarmKind]:
        return frozenset(self._raised)

    def update(
        self, measurement: Measurement, time_to_guide_s: float | None, time_s: float
    ) -> tuple[AlarmEvent, ...]:
        """Take the next measurement, and return what changed."""
        self._events = []
        if not measurement.status.blind:
            self._watch_offset(abs(measurement.error_mm or 0.0))
            self._watch_guide(measurement.error_mm is not None, time_to_guide_s, time_s)
        self._watch_sight(measurement.status, time_s)
        self._watch_camera(measurement)
        return tuple(self._events)

    def _watch_offset(self, distance_mm: float) -> None:
        for kind, limit_mm in (
            (AlarmKind.OFF_CENTRE_WARNING, self._limits.warning_mm),
            (AlarmKind.OFF_CENTRE_ALARM, self._limits.alarm_mm),
        ):
            if distance_mm >= limit_mm:
                self._raise(kind, f"The strip is {limit_mm:g} mm or more off centre")
            elif distance_mm < limit_mm * (1 - self._settings.hysteresis):
                self._clear(kind)

    def _watch_guide(self, rolling: bool, time_to_guide_s: float | None, time_s: float) -> None:
        if time_to_guide_s is None or time_to_guide_s > self._settings.time_to_guide_s:
            self._safe_s = time_s
            if not rolling or time_s - self._unsafe_s >= GUIDE_CALM_S:
                self._clear(AlarmKind.GUIDE_NEAR)
            return
        confirmed = time_s - self._safe_s > GUIDE_CONFIRM_S or time_to_guide_s == 0
        if confirmed and AlarmKind.OFF_CENTRE_WARNING in self._raised:
            self._unsafe_s = time_s
            self._raise(AlarmKind.GUIDE_NEAR, f"The strip will touch a side guide in {time_to_guide_s:.1f} s")

    def _watch_sight(self, status: Status, time_s: float) -> None:
        """Blind time fills a level and sight drains it, so a rare good frame hides nothing."""
        elapsed_s = 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s = time_s
        limit_s = self._settings.descaling_s if status is Status.DESCALING else self._settings.blind_s
        self._blindness += elapsed_s / limit_s if status.blind else -elapsed_s / limit_s
        if self._blindness >= 1:
            self._blindness = 1.0
            self._raise(AlarmKind.BLIND, f"The gauge has been blind too long. {status.reason}")
        elif self._blindness <= 0:
            self._blindness = 0.0
            self._clear(AlarmKind.BLIND)

    def _watch_camera(self, measurement: Measurement) -> None:
        if measurement.camera is CameraState.REFOCUSED:
            self._raise(AlarmKind.CAMERA_MOVED, "The camera's focus or zoom has changed")
        elif measurement.camera is CameraState.MOVED or measurement.status is Status.CAMERA_MOVED:
            self._raise(AlarmKind.CAMERA_MOVED, Status.CAMERA_MOVED.reason)
        elif measurement.status is Status.OK:
            self._clear(AlarmKind.CAMERA_MOVED)

    def _raise(self, kind: AlarmKind, message: str) -> None:
        if kind not in self._raised:
            self._raised[kind] = message
            self._events.append(AlarmEvent(kind, True, message))

    def _clear(self, kind: AlarmKind) -> None:
        if kind in self._raised:
            self._events.append(AlarmEvent(kind, False, self._raised.pop(kind)))
