"""Kalman filters that see the strip late and say where it is now.

Nobody knows a stand's figures well, and one fixed law has almost no margin for them: the loop is
unstable with too little gain and with too much. So there is a filter for each of a grid of stands
around the stated one, and each is trusted by how well it has predicted the last pictures.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

GAINS, WALKS = (grid.ravel() for grid in np.meshgrid([0.5, 0.7, 1, 1.4, 2], [0.55, 0.74, 1, 1.35, 1.8]))
"""Each stand's b, and its a / b, as multiples of the stated stand's."""
DOUBT = 5.0
"""How much the stands far from the stated one must prove."""
MEMORY_S = 30.0
"""How long a picture counts for or against a stand."""
EVIDENCE = 200.0
"""Half the number of independent pictures in that time: neighbouring frames share their steam."""
QUIET_MM = 0.1
"""A calm strip's surprises, in mm. Differences well below this prove nothing."""
CLEAR_MM = 1.0
"""A measurement less certain than this counts for less."""
SPEED_BANDWIDTH, ERROR_BANDWIDTH = 4.5, 2.6
"""In stand poles. More finds a push or a tilt error sooner, and passes more noise to the rolls."""


@dataclass(frozen=True)
class Estimate:
    """The present, by each stand's filter."""

    trust: Floats
    """Sums to 1."""
    a: Floats
    b: Floats
    offset_mm: Floats
    speed_mm_s: Floats
    tilt_error_mm: Floats
    tilt_mm: float


class Observer:
    """The strip's offset and lateral speed, and the error that adds to the rolls' tilt.

    The filters run `delay_s` in the past, where the pictures are. The tilt since then carries their
    estimates forward to the present.
    """

    def __init__(self, delay_s: float, lag_s: float, time_s: float, offset_mm: float, tilt_mm: float) -> None:
        self._delay_s, self._lag_s = delay_s, lag_s
        self._seen_s = time_s - delay_s
        # Until shown otherwise, the tilt in use is the one that levels the stand.
        self._states = np.tile([offset_mm, 0.0, -tilt_mm], (len(GAINS), 1))
        # Variances are in units of a clear measurement's.
        self._covariances = np.tile(np.diag([1.0, 400.0, 0.002]), (len(GAINS), 1, 1))
        self._misfits = np.zeros(len(GAINS))
        self._tilt_mm = tilt_mm
        self._tilts = deque([(time_s, tilt_mm)])
        """(until when, the rolls' mean tilt)"""

    def hold(self, until_s: float, reference_mm: float) -> None:
        """Record the tilt reference that was in force since the last call."""
        lags = max(until_s - self._tilts[-1][0], 1e-9) / self._lag_s
        move_mm = (self._tilt_mm - reference_mm) * math.expm1(-lags)
        self._tilts.append((until_s, reference_mm - move_mm / lags))
        self._tilt_mm += move_mm

    def see(self, offset_mm: float, sigma_mm: float, stated_a: float, stated_b: float) -> Estimate:
        """Take the picture that arrived at the last `hold`, and return the state at that moment."""
        a, b, pole = stated_a * GAINS * WALKS, stated_b * GAINS, math.sqrt(stated_a)
        now_s = self._tilts[-1][0]
        seen_s = now_s - self._delay_s
        elapsed_s = seen_s - self._seen_s
        states, step = self._carried(a, b, seen_s)
        covariances = step @ self._covariances @ step.mT
        # Squaring the time gives the steady filter the same bandwidth at any frame rate.
        covariances[:, 1, 1] += ((SPEED_BANDWIDTH * pole) ** 2 * elapsed_s) ** 2
        covariances[:, 2, 2] += ((ERROR_BANDWIDTH * pole) ** 3 * elapsed_s / b) ** 2

        surprise_mm = offset_mm - states[:, 0]
        variance = covariances[:, 0, 0] + max(1.0, sigma_mm / CLEAR_MM) ** 2
        gains = covariances[:, 0] / variance[:, None]
        self._states = states + gains * surprise_mm[:, None]
        self._covariances = covariances - gains[:, :, None] * gains[:, None] * variance[:, None, None]
        kept = math.exp(-elapsed_s / MEMORY_S)
        self._misfits = kept * self._misfits + (1 - kept) * surprise_mm**2 / variance
        self._seen_s = seen_s
        while self._tilts[0][0] < seen_s:
            self._tilts.popleft()

        fit = -EVIDENCE * np.log(self._misfits + QUIET_MM**2) - DOUBT * (
            np.log(GAINS) ** 2 + np.log(WALKS) ** 2
        )
        trust = np.exp(fit - fit.max())
        offsets_mm, speeds_mm_s, errors_mm = self._carried(a, b, now_s)[0].T
        return Estimate(trust / trust.sum(), a, b, offsets_mm, speeds_mm_s, errors_mm, self._tilt_mm)

    def _carried(self, a: Floats, b: Floats, end_s: float) -> tuple[Floats, Floats]:
        """The states at `end_s` by the solution of y'' = a y + b S, and their transition matrices."""
        until_s, tilts_mm = np.array(self._tilts).T
        poles = np.sqrt(a)
        phases = poles[:, None] * np.maximum(end_s - np.append(self._seen_s, until_s), 0)
        cosh, sinh = np.cosh(phases), np.sinh(phases)
        step = np.zeros((len(a), 3, 3))
        step[:, 0] = np.array([cosh[:, 0], sinh[:, 0] / poles, (cosh[:, 0] - 1) * b / a]).T
        step[:, 1] = np.array([sinh[:, 0] * poles, cosh[:, 0], sinh[:, 0] * b / poles]).T
        step[:, 2, 2] = 1
        states = (step @ self._states[:, :, None])[:, :, 0]
        states[:, 0] -= np.diff(cosh) @ tilts_mm * b / a
        states[:, 1] -= np.diff(sinh) @ tilts_mm * b / poles
        return states, step
