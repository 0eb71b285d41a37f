"""A pass through a simulated stand, with a camera, somebody steering and a tilt actuator in the loop."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from millsight.control.stand import Stand
from millsight.simulate.strip_scene import FPS, Moment
from millsight.strip.results import Measurement

EXAMPLE_STAND = Stand(
    force_mn=20,
    mill_modulus_mn_mm=5,
    plastic_modulus_mn_mm=10,
    screw_span_m=3,
    width_m=1.2,
    exit_thickness_mm=4,
)
_LOOP_PARAMETERS = ("speed_m_s", "lag_s", "delay_s")
PARAMETERS = (*Stand.model_fields, *_LOOP_PARAMETERS)
STEPS_PER_FRAME = 10
STEP_S = 1 / (FPS * STEPS_PER_FRAME)

Camera = Callable[[Moment], Measurement]
"""Measures the strip as it was at a moment. Offsets are positive towards the operator."""
Driver = Callable[[Measurement, float], float | None]
"""Answers a measurement and its time of arrival with a tilt reference, or None to hold the last."""


@dataclass(frozen=True)
class Mill:
    """The mill as it truly is, and what happens to it."""

    stand: Stand = EXAMPLE_STAND
    speed_m_s: float = 5.0
    lag_s: float = 0.05
    rate_mm_s: float = 2.0
    travel_mm: float = 1.0
    delay_s: float = 0.1
    guide_mm: float = 100.0
    tilt_error_mm: float = 0.05
    step_at_s: float = 1.0
    blind_at_s: float = 1.0
    blind_s: float = 0.0
    """Steam hides the strip for this long."""
    duration_s: float = 6.0

    def scaled(self, factors: Mapping[str, float]) -> Mill:
        """The mill with some of `PARAMETERS` multiplied."""
        ours = {name: getattr(self, name) * factors.get(name, 1) for name in _LOOP_PARAMETERS}
        stand = Stand(**{name: value * factors.get(name, 1) for name, value in self.stand})
        return replace(self, stand=stand, **ours)


@dataclass(frozen=True)
class Track:
    """What the strip and the rolls did, one value a step."""

    offsets_mm: list[float]
    tilts_mm: list[float]
    touched_guide: bool

    @property
    def times_s(self) -> list[float]:
        return [step * STEP_S for step in range(len(self.offsets_mm))]

    @property
    def peak_mm(self) -> float:
        return max(map(abs, self.offsets_mm))

    @property
    def guide_s(self) -> float | None:
        """When the strip touched a guide."""
        return (len(self.offsets_mm) - 1) * STEP_S if self.touched_guide else None


def roll(mill: Mill, camera: Camera, driver: Driver, reaction_s: float = 0.0) -> Track:
    """Roll until the pass ends or the strip touches a guide. Each reference acts `reaction_s` late."""
    a, b = mill.stand.coefficients(mill.speed_m_s)
    following = 1 - math.exp(-STEP_S / mill.lag_s)
    most_mm = mill.rate_mm_s * STEP_S
    offset_mm = drift_mm_s = tilt_mm = reference_mm = 0.0
    unseen = deque([(0.0, 0.0)] * round(mill.delay_s / STEP_S))
    unsent = deque([0.0] * round(reaction_s / STEP_S))
    offsets_mm, tilts_mm = [0.0], [0.0]

    for step in range(round(mill.duration_s / STEP_S)):
        time_s = step * STEP_S
        unseen.append((offset_mm, drift_mm_s))
        seen_mm, seen_mm_s = unseen.popleft()
        if step % STEPS_PER_FRAME == 0:
            hidden = 0 <= round(time_s - mill.delay_s - mill.blind_at_s, 6) < mill.blind_s
            moment = Moment(time_s, seen_mm, whiteout=float(hidden), drift_mm_s=seen_mm_s)
            if (asked_mm := driver(camera(moment), time_s)) is not None:
                reference_mm = max(-mill.travel_mm, min(mill.travel_mm, asked_mm))
        unsent.append(reference_mm)
        move_mm = max(-most_mm, min(most_mm, following * (unsent.popleft() - tilt_mm)))
        error_mm = mill.tilt_error_mm if time_s >= mill.step_at_s else 0.0

        midway_mm = offset_mm + drift_mm_s * STEP_S / 2
        drift_mm_s += (a * midway_mm + b * (tilt_mm + move_mm / 2 + error_mm)) * STEP_S
        offset_mm = midway_mm + drift_mm_s * STEP_S / 2
        tilt_mm += move_mm
        offsets_mm.append(max(-mill.guide_mm, min(mill.guide_mm, offset_mm)))
        tilts_mm.append(tilt_mm)
        if abs(offset_mm) >= mill.guide_mm:
            return Track(offsets_mm, tilts_mm, touched_guide=True)
    return Track(offsets_mm, tilts_mm, touched_guide=False)
