"""A Kalman filter that sees the strip late and says where it is now."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

OFFSET, SPEED, TILT, TILT_ERROR, REFERENCE = range(5)

BANDWIDTH = 3.0
"""In stand poles. More finds a tilt error sooner, and tolerates a wrong stand less."""


class Observer:
    """The strip's offset and lateral speed, the rolls' tilt, and the error that adds to that tilt.

    The filter runs `delay_s` in the past, where the pictures are. The tilt references sent since then
    carry its estimate forward to the present.
    """

    def __init__(self, delay_s: float, lag_s: float, time_s: float, offset_mm: float, tilt_mm: float) -> None:
        self._delay_s, self._lag_s = delay_s, lag_s
        self._time_s = time_s - delay_s
        # Until shown otherwise, the tilt in use is the one that levels the stand.
        self._state = np.array([offset_mm, 0.0, tilt_mm, -tilt_mm, tilt_mm])
        # Variances are in units of one measurement's, so that noise does not retune the loop.
        self._covariance = np.diag([1.0, 400.0, 0.0, 0.002, 0.0])
        self._references = deque([(time_s, tilt_mm)])

    def hold(self, until_s: float, reference_mm: float) -> None:
        """Record the tilt reference that was in force since the last call."""
        self._references.append((until_s, reference_mm))

    def see(self, offset_mm: float, a: float, b: float) -> NDArray[np.float64]:
        """Take the picture that arrived at the last `hold`, and return the state at that moment."""
        now_s = self._references[-1][0]
        seen_s = now_s - self._delay_s
        dynamics = np.zeros((5, 5))
        dynamics[OFFSET, SPEED] = 1
        dynamics[SPEED, [OFFSET, TILT, TILT_ERROR]] = a, b, b
        dynamics[TILT, [TILT, REFERENCE]] = -1 / self._lag_s, 1 / self._lag_s

        for duration_s, reference_mm in self._stretches(self._time_s, seen_s):
            step = expm(dynamics * duration_s)
            self._state[REFERENCE] = reference_mm
            self._state = step @ self._state
            self._covariance = step @ self._covariance @ step.T
        # This drift gives the steady filter the same bandwidth at any frame rate.
        drift = (BANDWIDTH * math.sqrt(a)) ** 3 * (seen_s - self._time_s) / b
        self._covariance[TILT_ERROR, TILT_ERROR] += drift**2
        gain = self._covariance[OFFSET] / (self._covariance[OFFSET, OFFSET] + 1)
        self._state += gain * (offset_mm - self._state[OFFSET])
        self._covariance -= np.outer(gain, gain) * (self._covariance[OFFSET, OFFSET] + 1)
        self._time_s = seen_s
        while self._references[0][0] < seen_s:
            self._references.popleft()

        present = self._state.copy()
        for duration_s, reference_mm in self._stretches(seen_s, now_s):
            present[REFERENCE] = reference_mm
            present = expm(dynamics * duration_s) @ present
        return present

    def _stretches(self, start_s: float, end_s: float) -> Iterator[tuple[float, float]]:
        """(duration, reference) of each reference in force between two moments."""
        for until_s, reference_mm in self._references:
            if (duration_s := min(until_s, end_s) - start_s) > 1e-6:
                yield duration_s, reference_mm
                start_s += duration_s
