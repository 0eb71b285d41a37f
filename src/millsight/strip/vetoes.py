"""What past frames may say against this one. They never change a value, so they add no delay."""

import math

import cv2

from millsight.core.geometry import Box, Picture
from millsight.strip.results import Status

BLACK_LEVEL = 24
"""Just above studio black (16) and its noise."""
BLACK_SHARE = 0.9
STILL_CHANGE = 0.1
"""Mean change in grey levels below which a picture is the last one again, re-encoded at most."""
FROZEN_S = 0.09
"""Recorders that change the frame rate repeat a picture for less than this."""
MAX_SPEED_MM_S = 180.0
"""A strip that walks faster than this is believed only when the next frame agrees."""


class PictureCheck:
    """Notices a black or frozen picture, from a sample of the edge region's pixels."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._sample: Picture | None = None
        self._changed_s = 0.0

    def fault(self, frame: Picture, time_s: float | None) -> Status | None:
        sample = cv2.resize(self._box.crop(frame), (48, 48), interpolation=cv2.INTER_NEAREST)
        last, self._sample = self._sample, sample
        # A dark table under a lit hall is not black, and a caption does not light a black picture.
        if sample.max() < BLACK_LEVEL and (frame[::8, ::8] < BLACK_LEVEL).mean() > BLACK_SHARE:
            return Status.BLACK
        if time_s is None:
            return None
        if (
            last is None
            or last.shape != sample.shape
            or cv2.norm(last, sample, cv2.NORM_L1) > STILL_CHANGE * last.size
        ):
            self._changed_s = time_s
        return Status.FROZEN if time_s - self._changed_s > FROZEN_S else None


class JumpCheck:
    """Refuses a position that the strip cannot have reached, until a second frame confirms it."""

    def __init__(self) -> None:
        self._believed = self._last = (-math.inf, 0.0, 0.0)

    def plausible(self, time_s: float, across_mm: float, sigma_mm: float) -> bool:
        plausible = any(
            abs(across_mm - then_mm)
            <= MAX_SPEED_MM_S * abs(time_s - then_s) + 3 * math.hypot(sigma_mm, then_sigma)
            for then_s, then_mm, then_sigma in (self._believed, self._last)
        )
        self._last = (time_s, across_mm, sigma_mm)
        if plausible:
            self._believed = self._last
        return plausible
