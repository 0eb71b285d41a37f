"""What follows from each measurement of a strip camera: alarms and steering advice."""

from dataclasses import dataclass

from millsight.control.alarms import AlarmEvent, AlarmKind, AlarmSettings, StripAlarms
from millsight.control.drift import Drift
from millsight.control.steering import Advice, AdviceStatus, StandSignals, Steering, SteeringSettings
from millsight.strip.results import Measurement
from millsight.strip.settings import StripSettings


@dataclass(frozen=True)
class Assessment:
    advice: Advice
    time_to_guide_s: float | None = None
    alarms: frozenset[AlarmKind] = frozenset()
    """The alarms that are active."""
    events: tuple[AlarmEvent, ...] = ()
    """The alarms that this measurement raised or cleared."""


class StripControl:
    """One camera's alarms and steering. Feed it every measurement in order, valid or not."""

    def __init__(self, strip: StripSettings, alarms: AlarmSettings, steering: SteeringSettings) -> None:
        self._drift = Drift(strip.limits.guide_mm)
        self._alarms = StripAlarms(alarms, strip.limits)
        stand = steering.stand if steering.enabled else None
        self._steering = Steering(steering, stand, strip.operator_sign) if stand else None

    def update(self, measurement: Measurement, signals: StandSignals, time_s: float) -> Assessment:
        """`time_s` is when the frame arrived, on any clock that never steps back."""
        error_mm = measurement.error_mm
        time_to_guide_s = None if error_mm is None else self._drift.time_to_guide(time_s, error_mm)
        events = self._alarms.update(measurement, time_to_guide_s, time_s)
        advice = Advice(AdviceStatus.OFF)
        if self._steering:
            advice = self._steering.advise(measurement, signals, time_s)
        return Assessment(advice, time_to_guide_s, self._alarms.active, events)
