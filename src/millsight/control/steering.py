"""The roll tilt that would keep the strip centred. Proven in simulation only."""

import math
from collections import deque
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from millsight.control.observer import Estimate, Observer
from millsight.control.stand import Stand
from millsight.core.settings import Settings
from millsight.core.signals import Signals
from millsight.strip.results import Measurement

FREQUENCY, DAMPING = 0.7, 1.5
"""Of the closed loop, in stand poles. More lowers the peak, and tolerates a wrong stand less."""
MAX_DELAY_POLES = 0.8
"""Delay and lag, in time constants of the stand, beyond which the loop has no margin left."""
MIN_SPEED_M_S = 0.2
"""Below this the strip is standing, and tilt does not steer it."""
LONGEST_STEP_S = 0.1
"""However late a frame is, the advice moves no further than its rate allows in this time."""
BRIEF_S = 0.3
"""After a break this short, the advice moves on at once: in patchy steam every frame counts."""
FORGET_S, FORGET_POLES = 2.0, 4.0
"""After this long unseen, in seconds or in time constants of the stand, a fresh start is better."""
ROUNDING_MM = 0.001
"""A PLC that applies the advice may round it by this much."""
ECHO_S = 0.3
"""And it reports that tilt back within this time."""


class SteeringSettings(Settings):
    """The roll-tilt advice of one strip camera."""

    enabled: bool = False
    stand: Stand | None = None
    """The stand that the strip runs into. It has no default."""
    speed_m_s: PositiveFloat | None = None
    """The speed of a mill that never reverses and sends no speed signal."""
    advice_is_applied: bool = False
    """In place of a `tilt_mm` signal: the PLC applies all valid advice, and otherwise holds the last."""
    delay_s: float = Field(default=0.1, ge=0, le=2)
    """From the strip's movement to its picture's arrival, plus the PLC's time to act on the advice."""
    lag_s: PositiveFloat = 0.05
    """The time constant of the tilt actuator."""
    rate_mm_s: PositiveFloat = 2.0
    """How fast the advice may change."""
    travel_mm: PositiveFloat = 1.0
    """How far from level the advice may go."""

    @model_validator(mode="after")
    def _has_stand(self) -> Self:
        if self.enabled and self.stand is None:
            raise ValueError("steering needs a stand table: it has no default")
        return self


@dataclass(frozen=True)
class StandSignals(Signals):
    """The signals at one frame, with those that only steering needs."""

    tilt_mm: float | None = None
    """The tilt reference that the PLC is applying."""
    force_mn: float | None = None
    exit_thickness_mm: float | None = None


class AdviceStatus(StrEnum):
    """Why there is, or is not, advice. The order gives the PLC's numbers: append only."""

    OFF = "off"
    OK = "ok"
    BLIND = "blind"
    NO_STRIP = "no_strip"
    REVERSED = "reversed"
    NO_SPEED = "no_speed"
    TOO_FAST = "too_fast"
    NO_TILT = "no_tilt"
    OUT_OF_TRAVEL = "out_of_travel"

    @property
    def reason(self) -> str:
        """The status in an operator's words."""
        return _REASONS[self]


_REASONS = {
    AdviceStatus.OFF: "Steering advice is off",
    AdviceStatus.OK: "Advising",
    AdviceStatus.BLIND: "The gauge is blind",
    AdviceStatus.NO_STRIP: "No free strip to steer",
    AdviceStatus.REVERSED: "The pass runs away from the stand",
    AdviceStatus.NO_SPEED: "The strip is standing, or its speed is unknown",
    AdviceStatus.TOO_FAST: "The strip walks too fast for the camera's delay",
    AdviceStatus.NO_TILT: "The PLC does not report the tilt in use",
    AdviceStatus.OUT_OF_TRAVEL: "The tilt in use is beyond the advice's travel",
}


@dataclass(frozen=True)
class Advice:
    status: AdviceStatus
    tilt_mm: float | None = None
    """Positive opens the operator side's gap. None unless the status is `ok`."""


class Steering:
    """Feed it every measurement in order, valid or not."""

    def __init__(self, settings: SteeringSettings, stand: Stand, operator_sign: int) -> None:
        self._settings, self._stand, self._operator_sign = settings, stand, operator_sign
        self._observer: Observer | None = None
        self._tilt_mm = 0.0
        self._advised_s = self._asked_s = -math.inf
        self._recent: deque[tuple[float, float]] = deque()
        """(time, advice)"""
        self._reported_mm, self._report_changed_s = 0.0, -math.inf

    def advise(self, measurement: Measurement, signals: StandSignals, time_s: float) -> Advice:
        """The advice at `time_s`, the moment the frame arrived."""
        settings = self._settings
        applied_mm = self._applied(signals.tilt_mm, time_s)
        speed_m_s = (settings.speed_m_s or 0.0) if signals.speed_m_s is None else signals.speed_m_s
        a, b = self._this_pass(signals).coefficients(speed_m_s)
        status = self._status(measurement, signals, speed_m_s, a)
        gap_s, step_s = time_s - self._advised_s, min(time_s - self._asked_s, LONGEST_STEP_S)
        interrupted, self._asked_s = self._asked_s > self._advised_s, time_s

        forgotten = gap_s > FORGET_S or gap_s * math.sqrt(a) > FORGET_POLES
        if forgotten or status not in (AdviceStatus.OK, AdviceStatus.BLIND):
            self._observer = None
        if self._observer:
            self._observer.hold(time_s, applied_mm)
        if status is not AdviceStatus.OK or measurement.error_mm is None:
            return Advice(status)

        offset_mm = self._operator_sign * measurement.error_mm
        resuming = self._observer is None or (interrupted and gap_s > BRIEF_S)
        if self._observer is None:
            self._observer = Observer(settings.delay_s, settings.lag_s, time_s, offset_mm, applied_mm)
        estimate = self._observer.see(offset_mm, measurement.uncertainty_mm or 0.0, a, b)
        if resuming or interrupted:
            self._tilt_mm = applied_mm  # Take over from the tilt in use, so that there is no bump.
        if not resuming:
            wanted_mm = _clip(self._law(estimate, math.sqrt(a)), settings.travel_mm)
            self._tilt_mm += _clip(wanted_mm - self._tilt_mm, settings.rate_mm_s * step_s)
        self._advised_s = time_s
        self._recent.append((time_s, self._tilt_mm))
        return Advice(status, self._tilt_mm)

    def _applied(self, reported_mm: float | None, time_s: float) -> float:
        """The tilt reference in force. The PLC's report is late, so while it echoes the advice, that is."""
        while self._recent and self._recent[0][0] < time_s - ECHO_S:
            self._recent.popleft()
        if reported_mm is None:
            return self._tilt_mm
        if reported_mm != self._reported_mm:
            self._reported_mm, self._report_changed_s = reported_mm, time_s
        following = time_s - self._report_changed_s < ECHO_S and any(
            abs(advice_mm - reported_mm) <= ROUNDING_MM for _, advice_mm in self._recent
        )
        return self._tilt_mm if following else reported_mm

    def _this_pass(self, signals: StandSignals) -> Stand:
        """The stand of the settings, with whatever the PLC says of this pass."""
        told = {
            "force_mn": signals.force_mn,
            "exit_thickness_mm": signals.exit_thickness_mm,
            "width_m": signals.width_mm and signals.width_mm / 1000,
        }
        return self._stand.model_copy(update={name: value for name, value in told.items() if value})

    def _status(
        self, measurement: Measurement, signals: StandSignals, speed_m_s: float, a: float
    ) -> AdviceStatus:
        settings = self._settings
        if speed_m_s <= -MIN_SPEED_M_S:
            return AdviceStatus.REVERSED
        if measurement.error_mm is None:
            return AdviceStatus.BLIND if measurement.status.blind else AdviceStatus.NO_STRIP
        if speed_m_s < MIN_SPEED_M_S:
            return AdviceStatus.NO_SPEED
        if math.sqrt(a) * (settings.delay_s + settings.lag_s) > MAX_DELAY_POLES:
            return AdviceStatus.TOO_FAST
        if signals.tilt_mm is None:
            # Advice that is ignored, by a PLC that does not say so, would wind up to its limit.
            return AdviceStatus.OK if settings.advice_is_applied else AdviceStatus.NO_TILT
        beyond = abs(signals.tilt_mm) > settings.travel_mm + ROUNDING_MM
        return AdviceStatus.OUT_OF_TRAVEL if beyond else AdviceStatus.OK

    def _law(self, now: Estimate, pole: float) -> float:
        """The reference that cancels the tilt error and leaves the offset a damped return to centre.

        The actuator's own pole stays where it is: asking it to be faster would only cost rate.
        """
        frequency = FREQUENCY * pole
        stiffness, friction = frequency**2 + now.a, 2 * DAMPING * frequency
        acceleration = now.a * now.offset_mm + now.b * (now.tilt_mm + now.tilt_error_mm)
        pull = stiffness * now.offset_mm + friction * now.speed_mm_s
        rising = stiffness * now.speed_mm_s + friction * acceleration
        return float(now.trust @ (-now.tilt_error_mm - (pull + self._settings.lag_s * rising) / now.b))


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
