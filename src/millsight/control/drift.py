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
        _, speed, half_acceleration = _fit(times - time_s, errors, 2)
        # Only a runaway keeps accelerating: a strip that wanders slows down before it turns.
        if half_acceleration * error_mm <= 0 or speed * error_mm <= 0:
            speed, half_acceleration = _fit(times - time_s, errors, 1)[1], 0.0
        if speed == 0:
            return None
        distance = self._guide_mm - error_mm * math.copysign(1, speed)
        seconds = 2 * distance / (abs(speed) + math.sqrt(speed**2 + 4 * abs(half_acceleration) * distance))
        return float(seconds) if seconds <= HORIZON_S else None


def _fit(times: NDArray[np.float64], errors: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
    """A polynomial's coefficients, lowest first, with 0 for each that could be noise."""
    design = np.vander(times, degree + 1, increasing=True)
    covariance = np.linalg.inv(design.T @ design)
    coefficients = covariance @ design.T @ errors
    variance = np.sum((errors - design @ coefficients) ** 2) / (len(times) - degree - 1)
    return np.where(coefficients**2 > MIN_SIGMAS**2 * variance * covariance.diagonal(), coefficients, 0.0)
