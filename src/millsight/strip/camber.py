"""The bow of the strip's centreline, pieced together as the strip runs past."""

import math
from collections import deque

import numpy as np

MAX_GAP_SHARE = 0.25
"""The share of the length that may pass unseen in one piece."""
POINTS = 100
"""Points kept on the length, however slowly the strip runs."""


class Camber:
    """Fits an arc to the centreline's last `length_m`. The strip's own walking reads as camber too."""

    def __init__(self, length_m: float) -> None:
        self._length_m = length_m
        self._points: deque[tuple[float, float]] = deque()
        self._time_s, self._speed_m_s, self._travel_m = -math.inf, 0.0, 0.0

    def see(self, time_s: float, speed_m_s: float, centre_mm: float) -> float | None:
        """How far the middle of the length stands from its chord, once that length has passed."""
        step_m = abs(speed_m_s + self._speed_m_s) / 2 * (time_s - self._time_s)
        if speed_m_s * self._speed_m_s < 0 or not step_m <= MAX_GAP_SHARE * self._length_m:
            self._points.clear()
        else:
            self._travel_m += step_m
        self._time_s, self._speed_m_s = time_s, speed_m_s
        if not self._points or self._travel_m - self._points[-1][0] >= self._length_m / POINTS:
            self._points.append((self._travel_m, centre_mm))
        start_m = self._travel_m - self._length_m
        while len(self._points) > 1 and self._points[1][0] <= start_m:
            self._points.popleft()
        if self._points[0][0] > start_m:
            return None
        travel_m, centres_mm = np.array(self._points).T
        return -float(np.polyfit(2 * (travel_m - start_m) / self._length_m - 1, centres_mm, 2)[0])
