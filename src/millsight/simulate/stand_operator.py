"""The best that a person could do: a PD law, tuned with hindsight, that acts a reaction time late."""

import math

from scipy.optimize import brute

from millsight.simulate.stand import Camera, Mill, Track, roll
from millsight.strip.results import Measurement

REACTION_S = 0.25

Tuning = tuple[float, float, float]
"""The proportional gain in a / b, the derivative gain in sqrt(a) / b, and the speed's smoothing in s."""
SEARCHED = (slice(0.4, 2.1, 0.15), slice(0.8, 3.3, 0.2), slice(0, 0.05, 0.04))


class Operator:
    def __init__(self, mill: Mill, tuning: Tuning) -> None:
        a, b = mill.stand.coefficients(mill.speed_m_s)
        self._proportional, self._derivative = tuning[0] * a / b, tuning[1] * math.sqrt(a) / b
        self._smoothing_s = abs(tuning[2])
        self._seen_s, self._offset_mm, self._speed_mm_s = -math.inf, 0.0, 0.0

    def __call__(self, measurement: Measurement, time_s: float) -> float | None:
        if (offset_mm := measurement.error_mm) is None:
            return None
        carried_mm = self._smoothing_s * self._speed_mm_s + offset_mm - self._offset_mm
        self._speed_mm_s = carried_mm / (self._smoothing_s + time_s - self._seen_s)
        self._seen_s, self._offset_mm = time_s, offset_mm
        return -self._proportional * offset_mm - self._derivative * self._speed_mm_s


def operate(mill: Mill, camera: Camera, tuning: Tuning) -> Track:
    return roll(mill, camera, Operator(mill, tuning), REACTION_S)


def best_tuning(mill: Mill, camera: Camera) -> Tuning:
    """The tuning with the lowest peak in this very pass or, if all touch a guide, the latest touch."""

    def cost(tuning: Tuning) -> float:
        track = operate(mill, camera, (float(tuning[0]), float(tuning[1]), float(tuning[2])))
        return track.peak_mm + mill.duration_s - (track.guide_s or mill.duration_s)

    return tuple(brute(cost, SEARCHED).tolist())
