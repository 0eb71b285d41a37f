"""What the mill's automation says about one moment."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signals:
    """The signals at one frame. A signal that the plant does not supply is None."""

    strip_present: bool | None = None
    descaler: bool | None = None
    centering: bool | None = None
    coil_id: str | None = None
    width_mm: float | None = None
    speed_m_s: float | None = None
    """Positive while the strip under the camera runs into the stand."""
    stale: bool = False
    """Signals are expected, but this moment has none: outside the log, an outage, a dead link."""
