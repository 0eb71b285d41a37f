"""Where this strip's edge lies when the strip is centred, and for how long that holds."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean, median, stdev

import numpy as np

from millsight.core.signals import Signals

MEMORY_S = 3.0
"""How far back the settled part of a centering period may reach."""
TAIL_S = 0.4
"""The end of the period that shows whether, and where, the strip has settled."""
SETTLED_MM = 0.5
"""How near its last level the strip must stay, beyond what noise explains."""
WANDERING_SIGMAS = 2.0
"""Steam and water move a still edge slowly, by up to this many of its sigmas."""
ALIKE_FRAMES = 16
"""So many frames in a row share their steam and water, and count as one."""
LAST_SEEN_S = 1.0
"""A strip hidden for longer than this at the end of centering may have moved unseen."""
STRIP_GONE_S = 10.0
"""Without a `coil_id` signal, a strip that comes after this long is another one. Reversals take less."""
REQUEST_S = 0.3
"""How long a request for the setpoint waits for a frame that shows the edge."""


@dataclass(frozen=True)
class Position:
    """The edge in the plane of the strip, with shake removed."""

    across_mm: float
    sigma_mm: float
    angle_rad: float
    nominal_width_mm: float | None
    """From the `width_mm` signal."""
    seen_width_mm: float | None = None
    """From both edges."""
    scatter: float | None = None
    """Of a setpoint: how far the edge seemed to move while the strip stood still, in its sigmas."""


class SetpointKeeper:
    """Learns the setpoint while the guides centre the strip, and forgets it when the strip is gone."""

    def __init__(self) -> None:
        self.setpoint: Position | None = None
        self._recent: deque[tuple[float, Position]] = deque()
        self._centering = False
        self._coil_id: str | None = None
        self._strip_seen_s = -math.inf
        self._requested = False
        self._requested_s: float | None = None

    def follow(self, time_s: float, signals: Signals, strip_there: bool) -> None:
        """Call for every frame, before `see`."""
        if signals.coil_id:
            if self._coil_id not in (None, signals.coil_id):
                self.forget()
            self._coil_id = signals.coil_id
        elif time_s - self._strip_seen_s >= STRIP_GONE_S and (self._coil_id is None or not signals.stale):
            self.forget()
        if strip_there:
            self._strip_seen_s = time_s
        if not signals.stale and bool(signals.centering) != self._centering:
            if self._centering and self._recent and time_s - self._recent[-1][0] <= LAST_SEEN_S:
                self.setpoint = self._settled() or self.setpoint
            self._centering = not self._centering
            self._recent.clear()
        if self._requested:
            self._requested, self._requested_s, self.setpoint = False, time_s, None

    def see(self, time_s: float, position: Position) -> None:
        self._recent.append((time_s, position))
        while time_s - self._recent[0][0] > MEMORY_S:
            self._recent.popleft()
        if self._requested_s is not None and time_s - self._requested_s <= REQUEST_S:
            settled = self._settled()
            agrees = (
                settled and abs(settled.across_mm - position.across_mm) < 3 * position.sigma_mm + SETTLED_MM
            )
            self.setpoint = settled if agrees else position
        self._requested_s = None

    def request(self) -> None:
        """The strip is centred in the next frame."""
        self._requested = True

    def forget(self) -> None:
        self.setpoint = None
        self._recent.clear()

    def _settled(self) -> Position | None:
        """The mean of the last stretch in which the strip stood still, if there is one."""
        times = np.array([time_s for time_s, _ in self._recent])
        positions = [position for _, position in self._recent]
        across = np.array([position.across_mm for position in positions])
        tail = max(int((times >= times[-1] - TAIL_S).sum()), 4)
        if len(across) < tail:
            return None
        level = median(across[-tail:])
        # Second differences see noise, but not a steady movement. 1.65 turns their median into a sigma.
        noise = median(np.abs(np.diff(across, 2))) / 1.65
        half = tail // 2
        tolerance = SETTLED_MM + 3 * noise / math.sqrt(half)
        stirring = abs(median(across[-tail:-half]) - median(across[-half:])) > 2 * tolerance
        tolerance += WANDERING_SIGMAS * median(position.sigma_mm for position in positions[-tail:])
        # A puddle can stir the last frames too. Then the strip is where it was before them.
        if stirring and (
            len(across) < 3 * tail or abs(median(across[-3 * tail : -tail]) - level) > tolerance
        ):
            return None
        start = len(across) - tail
        while start >= half and abs(median(across[start - half : start]) - level) < tolerance:
            start -= half
        # Leave out where the strip was creeping in, unless that leaves too little.
        start = min(start + half, len(across) - tail)
        level = median(across[start:])
        kept = [p for p in positions[start:] if abs(p.across_mm - level) <= tolerance + 2 * noise]
        if len(kept) < 3:
            return None
        widths = [p.seen_width_mm for p in kept if p.seen_width_mm is not None]
        sigma_mm = median(p.sigma_mm for p in kept)
        return Position(
            fmean((p.across_mm for p in kept), [1 / (p.sigma_mm**2 + 0.01) for p in kept]),
            sigma_mm / math.sqrt(1 + len(kept) / ALIKE_FRAMES),
            median(p.angle_rad for p in kept),
            kept[-1].nominal_width_mm,
            median(widths) if widths else None,
            stdev(p.across_mm for p in kept) / sigma_mm if sigma_mm and len(kept) >= ALIKE_FRAMES else None,
        )
