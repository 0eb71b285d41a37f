"""Following the camera's pose, and noticing when the camera is no longer as it was."""

import math

from millsight.core.geometry import Picture
from millsight.strip.backdrop import Backdrop
from millsight.strip.method import Pose
from millsight.strip.reference import Reference
from millsight.strip.results import CameraState, Status
from millsight.strip.settings import StripSettings

ESTABLISHED_FRAMES = 10
"""A reference that has registered fewer frames may itself have been a picture of steam."""
TAKEOVER_S = 2.0
"""A new scene that holds still this long, while the old one is not seen, replaces it. Steam does not."""
RETRY_S = 0.5
"""Learning a scene costs ten frames' work, so it is tried only this often."""
MAX_SHAKE_PX = 24
"""A scene that has moved further from where it was first seen is drifting, so it is not fixed."""
MAX_SIGMA_PX = 0.45
"""A pose that is less sure is not given. It is still learnt from, which may bring in more patches."""
REFOCUSED_PX2 = 0.8
"""Blur gained or lost, as a variance, that is a change of focus if `REFOCUSED_FRAMES` in a row show it."""
REFOCUSED_FRAMES = 75


class ShakeTracker:
    def __init__(self, settings: StripSettings) -> None:
        self._settings = settings
        self._backdrop: Backdrop | None = None
        self._shape: tuple[int, ...] = ()
        self._reference: Reference | None = None
        self._successor: Reference | None = None
        self._tried_s = 0.0
        self._blurred_frames = 0

    def find_pose(self, frame: Picture, time_s: float) -> Pose | Status:
        """The pose, `reference_lost`, or once `camera_moved` when later poses have a new origin."""
        if self._backdrop is None or frame.shape[:2] != self._shape:
            self._shape = frame.shape[:2]
            self._backdrop = Backdrop(self._settings, frame.shape[1], frame.shape[0])
            if self._reference is not None:
                self._reference = self._successor = None
                return Status.CAMERA_MOVED
        picture = self._backdrop.of(frame)
        self._reference = self._reference or Reference(self._backdrop, picture)
        found = self._reference.register(picture)
        if found is None:
            return self._lost(self._backdrop, self._reference, picture, time_s)
        self._successor, self._tried_s = None, time_s
        if found.sigma_px > MAX_SIGMA_PX:
            return Status.REFERENCE_LOST
        self._blurred_frames = 0 if abs(found.blur_px2) < REFOCUSED_PX2 else self._blurred_frames + 1
        camera = CameraState.REFOCUSED if self._blurred_frames > REFOCUSED_FRAMES else CameraState.STEADY
        shift_x, shift_y, turn_rad = found.pose.tolist()
        factor = self._backdrop.factor
        return Pose(factor * shift_x, factor * shift_y, turn_rad, factor * found.sigma_px, camera)

    def prepare(self) -> None:
        if self._reference:
            self._reference.study()

    def _lost(self, backdrop: Backdrop, reference: Reference, picture: Picture, time_s: float) -> Status:
        """Try whether the scene now in view holds still, and so can take the lost one's place."""
        unproven = reference.registered < ESTABLISHED_FRAMES
        if self._successor is None:
            if unproven or abs(time_s - self._tried_s) >= RETRY_S:
                self._successor, self._tried_s = Reference(backdrop, picture), time_s
            return Status.REFERENCE_LOST
        found = self._successor.register(picture)
        if found is None or math.hypot(*found.pose[:2]) > MAX_SHAKE_PX:
            self._successor = None
        elif (
            self._successor.registered >= 3
            and found.sigma_px <= MAX_SIGMA_PX
            and (unproven or time_s - self._tried_s >= TAKEOVER_S)
        ):
            self._reference, self._successor = self._successor, None
            return Status.CAMERA_MOVED
        return Status.REFERENCE_LOST
