"""The edge's path over the last frames. It may veto a position, and never changes one."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import linear_regression

from millsight.strip.results import Status

MAX_SPEED_MM_S = 180.0
"""A strip that walks faster than this is believed only when the next frames agree."""
JUMP_PROOF = 1.25
"""Each agreeing frame gives the square of the share of its edge that shows: two clear ones are enough."""
FAR_MM, FAR_PROOF = 50.0, 0.65
"""An edge that turns up this far off after a gap may be a guide's. One clear frame will do for that."""
DOUBTFUL_SIGMAS = 1.5
"""An edge that is this many times less sure than usual counts only where the path leads."""
PATH_S = 0.21
"""How far back the path reaches, and so how far ahead it can lead."""
PATH_MM, PATH_SIGMAS, SWERVE_MM_S = 2.0, 2.0, 20.0
"""How far from the path such an edge may lie: at least, with noise, and with time unseen."""
TILT_REACHES, TILT_MEMORY = 1.5, 0.2
"""Seen at one end only, an edge errs by its tilt. So that must stay near the tilt of the last sure frames."""
MAX_SIGMA_MM = 4.0
"""A doubtful edge that is less sure than this could well be 10 mm off."""
FAINT_S = 0.5
"""Faint edges alone carry the path for no longer than this, or it could follow a guide."""
MEMORY = 0.01
"""The weight of one frame in what is usual."""
SCATTER_SHARE = 0.45
"""The scatter between frames, in sigmas, of a camera whose errors are as large as its sigmas say."""
SCATTER_TRUST = 0.55
"""The power of the scatter in the widening. It is below 1 because slow errors do not scatter."""
STILL_SCATTER_SHARE = 0.85
"""The same camera's scatter about a setpoint. A second or so does not show the slowest errors."""
STILL_EXCESS = 2.5
"""Times the scatter between frames. More than this is a strip that the guides let move."""
LONGEST_STEP_S = 0.06
"""Between frames further apart, the strip's own movement would pass for scatter."""


@dataclass(frozen=True)
class Sighting:
    time_s: float
    across_mm: float
    tilt_mm: float
    """How much further across the edge is at the end of its region than at the middle."""
    sigma_mm: float
    faint: bool = False
    share: float = 1.0


class Track:
    def __init__(self) -> None:
        self._path: deque[Sighting] = deque(maxlen=7)
        self._last: Sighting | None = None
        self._proof = 0.0
        self._plain_s = -math.inf
        self._usual_sigma_mm = 0.0
        self._sightings = 0
        self._sure_tilt_mm = 0.0
        self._scatter, self._scatters = SCATTER_SHARE, 10

    @property
    def widening(self) -> float:
        """By what to multiply sigmas, since this camera's edge scatters more or less than they say."""
        return (self._scatter / SCATTER_SHARE) ** SCATTER_TRUST

    def widening_with(self, still_scatter: float | None) -> float:
        """`widening`, given also the scatter while the strip stood still.

        That can show slower errors, but is too short to prove that there are none, so it never narrows.
        """
        excess = (still_scatter or 0) / STILL_SCATTER_SHARE / self.widening
        return self.widening * math.sqrt(min(max(excess, 1), STILL_EXCESS))

    def veto(self, now: Sighting) -> Status | None:
        """Why `now` is not to be believed. If it is, it becomes part of the path."""
        if not now.faint:
            self._sightings += 1
            step = min(now.sigma_mm, 2 * self._usual_sigma_mm or math.inf) - self._usual_sigma_mm
            self._usual_sigma_mm += step * max(1 / self._sightings, MEMORY)
        if now.faint or now.sigma_mm > DOUBTFUL_SIGMAS * self._usual_sigma_mm:
            if not self._leads_to(now):
                return Status.OBSCURED
        else:
            last, self._last = self._last, now
            self._proof = now.share**2 + (0 if not last or _proof_needed(last, now) else self._proof)
            if last and self._proof < _proof_needed(self._path[-1], now):
                return Status.IMPLAUSIBLE
            unbroken = last and abs(now.time_s - last.time_s) <= PATH_S
            self._sure_tilt_mm += (now.tilt_mm - self._sure_tilt_mm) * (TILT_MEMORY if unbroken else 1)
        self._plain_s = self._plain_s if now.faint else now.time_s
        self._path.append(now)
        self._learn_scatter()
        return None

    def _leads_to(self, now: Sighting) -> bool:
        path = [then for then in self._path if 0 < now.time_s - then.time_s <= PATH_S]
        too_long = now.faint and now.time_s - self._plain_s > FAINT_S
        if not path or too_long or now.sigma_mm * self.widening > MAX_SIGMA_MM:
            return False
        ago_s, across_mm = [then.time_s - now.time_s for then in path], [then.across_mm for then in path]
        expected_mm = linear_regression(ago_s, across_mm).intercept if len(set(ago_s)) > 2 else across_mm[-1]
        reach_mm = PATH_MM + PATH_SIGMAS * self._usual_sigma_mm * self.widening - SWERVE_MM_S * ago_s[-1]
        turned_mm = abs(now.tilt_mm - self._sure_tilt_mm)
        return abs(now.across_mm - expected_mm) <= reach_mm and turned_mm <= TILT_REACHES * reach_mm

    def _learn_scatter(self) -> None:
        """A third difference sees noise, but not the strip's speed or acceleration."""
        if len(self._path) < 4:
            return
        a, b, c, d = last = [self._path[n] for n in range(-4, 0)]
        steps_s = b.time_s - a.time_s, c.time_s - b.time_s, d.time_s - c.time_s
        if 0 < max(steps_s) <= min(1.5 * min(steps_s), LONGEST_STEP_S):
            noise_mm = abs(d.across_mm - a.across_mm - 3 * (c.across_mm - b.across_mm)) / math.sqrt(20)
            sigmas = min(noise_mm / (sum(each.sigma_mm for each in last) / 4), 4 * self._scatter)
            self._scatters += 1
            self._scatter += (max(sigmas, 0.1) - self._scatter) * max(1 / self._scatters, MEMORY)


def _proof_needed(then: Sighting, now: Sighting) -> float:
    step_mm = abs(now.across_mm - then.across_mm) - 3 * math.hypot(now.sigma_mm, then.sigma_mm)
    # A line that lies half on the edge and half on a rail beside it has turned as well as moved.
    if step_mm + abs(now.tilt_mm - then.tilt_mm) > MAX_SPEED_MM_S * abs(now.time_s - then.time_s):
        return JUMP_PROOF
    return FAR_PROOF if step_mm > FAR_MM else 0
