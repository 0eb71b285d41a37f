"""When the strip will touch a side guide, if it goes on as it is."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

WINDOW_S = 0.5
"""Long enough to average the gauge's noise, and short beside a runaway, which takes about a second."""
MIN_SAMPLES = 5
MIN_SIGMAS = 4.0
"""A speed or acceleration smaller than this many standard errors is noise."""
HORIZON_S = 10.0
"""Half a second of pictures says nothing about what comes later than this."""


class Drift:
    """The last half second of offsets."""

    def __init__(self, guide_mm: float) -> None:
        self._guide_mm = guide_mm
        self._recent: deque[tuple[float, float]] = deque()

    def time_to_guide(self, time_s: float, error_mm: float) -> float | None:
        """Add an offset, and return the seconds left. None if the strip is not heading for a guide."""
        self._recent.append((time_s, error_mm))
        while self._recent[0][0] < time_s - WINDOW_S:
            self._recent.popleft()
        if abs(error_mm) >= self._guide_mm:
            return 0.0
        times, errors = np.array(self._recent).T
        if len(set(times)) < MIN_SAMPLES:
            return None
        steady_speed, speed, half_acceleration = _fit(times - time_s, errors)
        # Only a runaway keeps accelerating: a strip that wanders slows down before it turns.
        if half_acceleration * error_mm <= 0 or speed * error_mm <= 0:
            speed, half_acceleration = steady_speed, 0.0
        if speed == 0:
            return None
        distance = self._guide_mm - error_mm * math.copysign(1, speed)
        seconds = 2 * distance / (abs(speed) + math.sqrt(speed**2 + 4 * abs(half_acceleration) * distance))
        return float(seconds) if seconds <= HORIZON_S else None


def _fit(times: NDArray[np.float64], errors: NDArray[np.float64]) -> tuple[float, float, float]:
    """A line's slope, and a parabola's slope and half its curvature at time 0. 0 for what could be noise.

    Both come from one set of orthogonal polynomials, as the PLC waits for this.
    """
    count, middle = len(times), float(times.sum()) / len(times)
    line, errors = times - middle, errors - errors.sum() / count
    line_size, squares = float(line @ line), line * line
    skew = float(squares @ line) / line_size
    bend = squares - skew * line - line_size / count
    bend_size, bend_slope = float(bend @ bend), -2 * middle - skew
    slope, curve = float(line @ errors) / line_size, float(bend @ errors) / bend_size
    off_line = max(float(errors @ errors) - slope**2 * line_size, 0)
    noise = max(off_line - curve**2 * bend_size, 0) / (count - 3)
    return (
        _unless_noise(slope, off_line / (count - 2) / line_size),
        _unless_noise(slope + curve * bend_slope, noise * (1 / line_size + bend_slope**2 / bend_size)),
        _unless_noise(curve, noise / bend_size),
    )


def _unless_noise(value: float, variance: float) -> float:
    return value if value**2 > MIN_SIGMAS**2 * variance else 0.0
