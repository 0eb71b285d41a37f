"""The strip gauge: find the edge, remove the shake, compare with the setpoint."""

import math
from dataclasses import replace

from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.core.signals import Signals
from millsight.formats.models import Model, shipped_model
from millsight.strip.calibration import check_perspective
from millsight.strip.camber import Camber
from millsight.strip.edge_method import EdgeMethod
from millsight.strip.method import Edge, Hints, Method, Pose, edge_regions
from millsight.strip.picture_checks import PictureCheck, Stillness
from millsight.strip.rest import Rest
from millsight.strip.results import CameraState, Measurement, Status
from millsight.strip.scale import Scale
from millsight.strip.segmentation import Segmentation
from millsight.strip.setpoint import Position, SetpointKeeper
from millsight.strip.settings import StripSettings
from millsight.strip.track import Sighting, Track

_NO_SIGNALS = Signals()
_RIGID = Pose()


class StripGauge:
    """Measures one camera's frames, in order. The model chooses the method; by default it is ours."""

    def __init__(self, settings: StripSettings, model: Model | None = None) -> None:
        self.settings = settings
        self.model = model = model or shipped_model("strip")
        model.require("edge", "segmentation")
        check_perspective(settings)
        self.method: Method = (EdgeMethod if model.method == "edge" else Segmentation)(settings, model)
        self._region, *far = edge_regions(settings)
        self._far_region = far[0] if far else None
        self._scale = Scale(settings)
        self._picture, self._stillness = PictureCheck(settings.edge_roi), Stillness(settings.edge_roi)
        self._track = Track()
        self._keeper, self._rest = SetpointKeeper(), Rest()
        self._camber = Camber(settings.camber_length_m)
        self._camera = CameraState.STEADY
        self._origin_lost = False
        """The reference had to be learnt anew, so a setpoint from before means nothing."""

    def take_setpoint(self) -> None:
        """State that the strip is centred in the next frame."""
        self._keeper.request()

    def prepare(self) -> None:
        """Optional, between frames: do now the upkeep that would delay the next result. No result changes."""
        self.method.prepare()

    def measure(self, frame: Picture, time_s: float | None, signals: Signals | None = None) -> Measurement:
        """Measure an 8-bit grey or RGB frame. One without a time stands alone: no shake is removed."""
        if frame.dtype != "uint8" or frame.shape[2:] not in ((), (3,)) or frame.ndim < 2:
            raise InputError(f"a frame must be 8-bit grey or RGB, not {frame.dtype} of shape {frame.shape}")
        self.settings.check_fits(frame.shape[1], frame.shape[0])
        signals = signals or _NO_SIGNALS
        edge, pose = self._look(frame, time_s, signals)
        if time_s is not None:
            self._keeper.follow(time_s, signals, _strip_there(edge, signals))
        if isinstance(edge, Status):
            return Measurement(time_s, Status.NO_SIGNALS if signals.stale else edge, camera=self._camera)

        seen = Measurement(time_s, Status.OK, edge_px=edge.position_px, slope=edge.slope, camera=self._camera)
        if signals.stale:
            return replace(seen, status=Status.NO_SIGNALS)
        if isinstance(pose, Status):
            return replace(seen, status=Status.CENTERING if signals.centering else pose)
        position, mm_per_px = self._position(edge, self._far_edge(frame, time_s, pose), pose, signals)
        veto = None if time_s is None else self._veto(time_s, position, edge, mm_per_px)
        if veto is Status.OBSCURED:
            return Measurement(time_s, veto, camera=self._camera)
        if status := Status.CENTERING if signals.centering else veto:
            return replace(seen, status=status)

        setpoint = self._keeper.setpoint or self._configured(edge, time_s, position)
        if setpoint is None:
            status = Status.CAMERA_MOVED if self._origin_lost else Status.NO_SETPOINT
            return replace(seen, status=status, width_mm=position.seen_width_mm)
        return self._compare(seen, edge, position, setpoint, mm_per_px, signals)

    def _look(
        self, frame: Picture, time_s: float | None, signals: Signals
    ) -> tuple[Edge | Status, Pose | Status]:
        fault = self._picture.fault(frame, time_s)
        stopped = time_s is not None and self._stillness.stopped(frame, time_s)
        if signals.descaler:
            fault = Status.DESCALING
        pose = fault or self._find_pose(frame, time_s)
        known = pose if time_s is not None and isinstance(pose, Pose) else None
        hints = Hints(bool(signals.strip_present), bool(known) and not signals.stale, known)
        edge: Edge | Status = Status.NO_STRIP
        if signals.strip_present or (signals.strip_present is None and (fault or not self._picture.dimmed)):
            edge = fault or self.method.find_edge(frame, self._region, hints)
        elif known:
            self.method.see_empty(frame, known)
        if edge is Status.NO_STRIP and signals.strip_present:
            return Status.EDGE_OUTSIDE, pose
        # An empty table may stand still. A strip does not.
        return Status.FROZEN if stopped and isinstance(edge, Edge) else edge, pose

    def _find_pose(self, frame: Picture, time_s: float | None) -> Pose | Status:
        if time_s is None or self.settings.reference_roi is None:
            return _RIGID
        pose = self.method.find_pose(frame, time_s)
        if isinstance(pose, Pose):
            self._rest.see(time_s, pose, min(frame.shape[:2]))
            if self._keeper.setpoint and self.settings.setpoint_px is None:
                self._origin_lost = False
            moved = self._rest.moved or (self._origin_lost and not self._keeper.setpoint)
            self._camera = CameraState.MOVED if moved else pose.camera
        elif pose is Status.CAMERA_MOVED:
            # A first scene that lasted no time was steam, and nothing was measured against it.
            self._origin_lost |= bool(self._rest.pose or self._keeper.setpoint)
            self._keeper.forget()
            self._rest, self._track = Rest(), Track()
            if not self._origin_lost:
                return Status.REFERENCE_LOST
            self._camera = CameraState.MOVED
        return pose

    def _far_edge(self, frame: Picture, time_s: float | None, pose: Pose) -> Edge | None:
        if self._far_region is None:
            return None
        hints = Hints(strip_present=True, pose=None if time_s is None else pose)
        far = self.method.find_edge(frame, self._far_region, hints)
        return far if isinstance(far, Edge) else None

    def _position(self, edge: Edge, far: Edge | None, pose: Pose, signals: Signals) -> tuple[Position, float]:
        """Equations 1 and 2 of the paper, in millimetres, and the scale at the edge."""
        line = self._scale.line(edge, pose)
        seen_width_mm = None
        if far:
            far_line = self._scale.line(far, pose, self._far_region)
            seen_width_mm = (line.across_mm - far_line.across_mm) * math.cos(line.angle_rad)
        sigma_mm = math.hypot(edge.sigma_px or 0, pose.sigma_px) * line.mm_per_px
        nominal_width_mm = signals.width_mm if signals.width_mm and signals.width_mm > 0 else None
        return Position(
            line.across_mm, sigma_mm, line.angle_rad, nominal_width_mm, seen_width_mm
        ), line.mm_per_px

    def _veto(self, time_s: float, position: Position, edge: Edge, mm_per_px: float) -> Status | None:
        tilt_mm = position.angle_rad * mm_per_px * self._region.size[0] / 2
        sighting = Sighting(time_s, position.across_mm, tilt_mm, position.sigma_mm, edge.faint, edge.share)
        # A method without an uncertainty gives no ground for calling a step a jump.
        veto = None if edge.sigma_px is None else self._track.veto(sighting)
        if not veto:
            self._keeper.see(time_s, position)
        return veto

    def _configured(self, edge: Edge, time_s: float | None, position: Position) -> Position | None:
        """The setpoint that the settings give, if it holds for this strip and this camera."""
        settings = self.settings
        width_known = settings.fixed_width or position.nominal_width_mm is not None
        rest = _RIGID if time_s is None or settings.reference_roi is None else self._rest.pose
        if settings.setpoint_px is None or not width_known or rest is None or self._origin_lost:
            return None
        line = self._scale.line(Edge(settings.setpoint_px, edge.slope), rest)
        width_mm = settings.setpoint_width_mm
        return Position(line.across_mm, rest.sigma_px * line.mm_per_px, 0.0, width_mm, width_mm)

    def _compare(
        self,
        seen: Measurement,
        edge: Edge,
        now: Position,
        setpoint: Position,
        mm_per_px: float,
        signals: Signals,
    ) -> Measurement:
        """Equation 3 of the paper, square to the edge and corrected for width."""
        square = math.cos(now.angle_rad)
        moved_mm = error_mm = (now.across_mm - setpoint.across_mm) * square
        if now.nominal_width_mm and setpoint.nominal_width_mm:
            error_mm -= (now.nominal_width_mm - setpoint.nominal_width_mm) / 2
        widening = self._track.widening_with(setpoint.scatter)
        uncertainty_mm = widening * math.hypot(now.sigma_mm, setpoint.sigma_mm)
        centre_mm = camber_mm = None
        if now.seen_width_mm and setpoint.seen_width_mm:
            centre_mm = moved_mm - (now.seen_width_mm - setpoint.seen_width_mm) / 2
            if signals.speed_m_s is not None and seen.time_s is not None:
                camber_mm = self._camber.see(seen.time_s, signals.speed_m_s, centre_mm)
        return replace(
            seen,
            error_mm=error_mm,
            uncertainty_mm=None if edge.sigma_px is None else uncertainty_mm,
            setpoint_px=edge.position_px - self._scale.px_sign * error_mm / square / mm_per_px,
            angle_deg=math.degrees(now.angle_rad - setpoint.angle_rad),
            centre_mm=centre_mm,
            width_mm=now.seen_width_mm,
            camber_mm=camber_mm,
        )


def _strip_there(edge: Edge | Status, signals: Signals) -> bool:
    if signals.strip_present is not None and not signals.stale:
        return signals.strip_present
    return edge not in (Status.NO_STRIP, Status.BLACK, Status.FROZEN)
