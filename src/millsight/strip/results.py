"""What the strip gauge says about one frame."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    """Why a frame has, or has not, a value. The order gives the PLC's numbers: append only."""

    NO_DATA = "no_data"
    OK = "ok"
    CENTERING = "centering"
    NO_STRIP = "no_strip"
    DESCALING = "descaling"
    NO_SETPOINT = "no_setpoint"
    OBSCURED = "obscured"
    NO_SIGNALS = "no_signals"
    FROZEN = "frozen"
    BLACK = "black"
    EDGE_OUTSIDE = "edge_outside"
    REFERENCE_LOST = "reference_lost"
    CAMERA_MOVED = "camera_moved"
    IMPLAUSIBLE = "implausible"

    @property
    def number(self) -> int:
        return list(Status).index(self)

    @property
    def blind(self) -> bool:
        """Whether there may be strip to measure, and the gauge cannot."""
        return self not in (Status.OK, Status.CENTERING, Status.NO_STRIP)

    @property
    def reason(self) -> str:
        """The status in an operator's words."""
        return _REASONS[self]


_REASONS = {
    Status.NO_DATA: "No picture from the camera",
    Status.OK: "Measuring",
    Status.CENTERING: "The side guides are centering the strip",
    Status.NO_STRIP: "No strip",
    Status.DESCALING: "Descaling",
    Status.NO_SETPOINT: "No setpoint for this strip",
    Status.OBSCURED: "The edge is hidden",
    Status.NO_SIGNALS: "The mill's signals are missing or stale",
    Status.FROZEN: "The picture is frozen",
    Status.BLACK: "The picture is black",
    Status.EDGE_OUTSIDE: "The edge is outside its region",
    Status.REFERENCE_LOST: "The fixed reference is hidden",
    Status.CAMERA_MOVED: "The camera has moved",
    Status.IMPLAUSIBLE: "The edge disagrees with the last frames",
}


class CameraState(StrEnum):
    """Whether the camera still is as the gauge first saw it."""

    STEADY = "steady"
    MOVED = "moved"
    REFOCUSED = "refocused"


@dataclass(frozen=True)
class Measurement:
    """One frame's result. The fields are the columns of `results.csv` after `frame`."""

    time_s: float | None
    status: Status
    error_mm: float | None = None
    """Distance from the setpoint, positive away from `strip_side`. None unless the status is `ok`."""
    uncertainty_mm: float | None = None
    """One standard deviation of `error_mm`."""
    edge_px: float | None = None
    """The edge's row or column at the middle of `edge_roi`, before shake is removed."""
    setpoint_px: float | None = None
    """Where `edge_px` would be in this frame with no error."""
    slope: float | None = None
    """How much `edge_px` grows with each pixel along the edge, for drawing it."""
    angle_deg: float | None = None
    """The edge's angle to its direction at the setpoint."""
    centre_mm: float | None = None
    """The centreline's distance from its setpoint, signed like `error_mm`. Needs `far_edge_roi`."""
    width_mm: float | None = None
    """Needs `far_edge_roi`."""
    camber_mm: float | None = None
    """The centreline's bow over the last `camber_length_m`. Needs `far_edge_roi` and a speed signal."""
    camera: CameraState = CameraState.STEADY
