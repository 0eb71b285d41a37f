"""The camera's pose at rest: the mean of its shake, which a knock changes."""

import math

from millsight.strip.method import Pose

LEARNING_S = 10.0
KNOWN_AFTER_S = 0.5
"""Enough swings of a shaking camera for their mean to be near the rest."""
KNOCK_PX = 4.0
"""A lasting shift beyond this, on top of the usual shake, is a knock. It is given for 480 lines."""
LATELY_S = 1.0


class Rest:
    """Learns the pose at rest from the first seconds, then watches whether the camera stays there."""

    def __init__(self) -> None:
        self.moved = False
        self._seen_s = 0.0
        self._last_s: float | None = None
        self._count = 0
        self._mean = self._lately = 0j
        self._turn_rad = self._spread = 0.0

    def see(self, time_s: float, pose: Pose, lines: int) -> None:
        """Take the pose of a frame of `lines` lines."""
        step_s = 0.0 if self._last_s is None else min(abs(time_s - self._last_s), 0.2)
        self._last_s = time_s
        self._seen_s += step_s
        shift = complex(pose.shift_x_px, pose.shift_y_px)
        starting = self._seen_s < LATELY_S
        self._lately += (shift - self._lately) * (1 / (self._count + 1) if starting else step_s / LATELY_S)
        knock_px = KNOCK_PX * lines / 480 + math.sqrt(self._spread) / 2
        drift_px = abs(self._lately - self._mean) if self._count else 0
        self.moved = drift_px > knock_px * (0.5 if self.moved else 1)
        strayed = not starting and abs(shift - self._mean) > 4 * math.sqrt(self._spread) + 1
        if self._seen_s < LEARNING_S and not (self.moved or strayed):
            self._count += 1
            self._mean += (shift - self._mean) / self._count
            self._turn_rad += (pose.turn_rad - self._turn_rad) / self._count
            self._spread += (abs(shift - self._mean) ** 2 - self._spread) / self._count

    @property
    def pose(self) -> Pose | None:
        if self._seen_s < KNOWN_AFTER_S:
            return None
        return Pose(self._mean.real, self._mean.imag, self._turn_rad, math.sqrt(self._spread / self._count))
