"""The steering trial: one pass with no control, with an operator, and with our advice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from millsight.control.steering import StandSignals, Steering, SteeringSettings
from millsight.core.errors import ConfigError
from millsight.core.settings import Settings
from millsight.simulate.stand import EXAMPLE_STAND, PARAMETERS, Camera, Mill, Track, roll
from millsight.simulate.stand_cameras import GaugeCamera, perfect_camera
from millsight.simulate.stand_operator import best_tuning, operate
from millsight.simulate.strip_scene import FPS, Moment

EXAMPLE = SteeringSettings(stand=EXAMPLE_STAND, speed_m_s=5.0)
WRONG_BY = [{name: factor} for name in PARAMETERS for factor in (0.7, 1.3)]
STEAM_AFTER_STEP_S = (0.0, 0.1, 0.2, 0.3, 0.4, 0.6, 1.0, 2.0)
RECOVERY_S = 2.5
"""A strip that is lost after steam reaches a guide well within this."""
LONGEST_STEAM_S = 2.0


class SteeringFile(Settings):
    steering: SteeringSettings


@dataclass(frozen=True)
class Trial:
    mill: Mill
    open_loop: Track
    operator: Track
    controlled: Track
    blind_share: float
    wrong_stands: list[Track]
    """Ours, with each parameter of the mill in turn 30% above and below what the advice assumes."""
    longest_blind_s: float | None

    @property
    def figures(self) -> dict[str, Any]:
        """Times count from the step."""
        tracks = {"open_loop": self.open_loop, "operator": self.operator, "controlled": self.controlled}
        return {
            "simulated": True,
            "tilt_error_mm": self.mill.tilt_error_mm,
            **{f"{name}_peak_mm": round(track.peak_mm, 2) for name, track in tracks.items()},
            **{
                f"{name}_guide_s": track.guide_s and round(track.guide_s - self.mill.step_at_s, 2)
                for name, track in tracks.items()
            },
            "blind_percent": round(100 * self.blind_share, 1),
            "wrong_stand_peak_mm": round(max(track.peak_mm for track in self.wrong_stands), 2),
            "longest_blind_s": self.longest_blind_s and round(self.longest_blind_s, 2),
        }


def stated_mill(settings: SteeringSettings, tilt_error_mm: float) -> Mill:
    """A mill that is just as the settings say."""
    if settings.stand is None or settings.speed_m_s is None:
        raise ConfigError("a simulation needs speed_m_s in [steering], and a [steering.stand] table")
    advice = _steering(settings).advise(perfect_camera(Moment(0)), StandSignals(), 0)
    if advice.tilt_mm is None:
        raise ConfigError(f"this stand would get no advice ({advice.status}). {advice.status.reason}")
    loop = settings.model_dump(include={"speed_m_s", "lag_s", "delay_s", "rate_mm_s", "travel_mm"})
    return Mill(settings.stand, tilt_error_mm=tilt_error_mm, **loop)


def steer(mill: Mill, camera: Camera, settings: SteeringSettings = EXAMPLE) -> Track:
    """Roll with a PLC that applies our advice while it is valid, and otherwise holds the tilt."""
    steering, signals = _steering(settings), StandSignals()
    return roll(mill, camera, lambda seen, time_s: steering.advise(seen, signals, time_s).tilt_mm)


def run_trial(mill: Mill, new_camera: Callable[[], GaugeCamera], settings: SteeringSettings) -> Trial:
    camera = new_camera()
    controlled = steer(mill, camera, settings)
    return Trial(
        mill,
        roll(mill, perfect_camera, lambda *_: None),
        operate(mill, new_camera(), best_tuning(mill, camera.echo)),
        controlled,
        camera.blind_share,
        [steer(mill.scaled(factors), camera.echo, settings) for factors in WRONG_BY],
        None if controlled.touched_guide else longest_blind_s(mill, camera.echo, new_camera, settings),
    )


def longest_blind_s(
    mill: Mill, echo: Camera, new_camera: Callable[[], Camera], settings: SteeringSettings
) -> float:
    """The longest steam that is survived whenever it comes: found on the echo, and confirmed on pictures."""

    def survives(camera: Camera, after_s: float, frames: int) -> bool:
        start_s, blind_s = mill.step_at_s + after_s, frames / FPS
        steamed = replace(
            mill, blind_at_s=start_s, blind_s=blind_s, duration_s=start_s + blind_s + RECOVERY_S
        )
        return not steer(steamed, camera, settings).touched_guide

    frames, worst_s = round(LONGEST_STEAM_S * FPS), 0.0
    for after_s in STEAM_AFTER_STEP_S:
        fatal = (count for count in range(1, frames + 1) if not survives(echo, after_s, count))
        if count := next(fatal, None):
            frames, worst_s = count - 1, after_s
    while frames and not survives(new_camera(), worst_s, frames):
        frames -= 1
    return frames / FPS


def _steering(settings: SteeringSettings) -> Steering:
    assert settings.stand
    return Steering(settings.model_copy(update={"advice_is_applied": True}), settings.stand, 1)
