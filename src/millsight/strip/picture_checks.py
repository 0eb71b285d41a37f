"""Pictures that show nothing new: black, or frozen."""

import math
import statistics
from collections import deque

import cv2
import numpy as np

from millsight.core.geometry import Box, Picture
from millsight.strip.results import Status

BLACK_LEVEL = 24
"""Just above studio black (16) and its noise."""
BLACK_SHARE = 0.9
DIMMING = 0.15
"""Of the red level of the brightest part, in one frame. Steam and exposure change it more slowly."""
STILL_CHANGE = 0.1
"""Mean change in grey levels below which a picture is the last one again, re-encoded at most."""
FROZEN_S = 0.09
"""Recorders that change the frame rate repeat a picture for less than this."""
CODING_CHANGE = 0.3
"""Grey levels by which an encoder moves the means of large blocks while it refines a still picture."""
COLLAPSE = 0.25
"""Of the usual change. A scene that is always quiet is not frozen."""


class PictureCheck:
    """Notices a black or frozen picture, from a sample of the edge region's pixels."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._sample: Picture | None = None
        self._changed_s, self._last_s, self._glow = 0.0, -math.inf, 0.0
        self.dimmed = False
        """The glow has just dropped, as in an interlaced frame of which one field shows the strip's tail."""

    def fault(self, frame: Picture, time_s: float | None) -> Status | None:
        sample = cv2.resize(self._box.crop(frame), (48, 48), interpolation=cv2.INTER_NEAREST)
        last, self._sample = self._sample, sample
        # A dark table under a lit hall is not black, and a caption does not light a black picture.
        if sample.max() < BLACK_LEVEL and (frame[::8, ::8] < BLACK_LEVEL).mean() > BLACK_SHARE:
            return Status.BLACK
        if time_s is None:
            return None
        glow = float(np.atleast_3d(cv2.resize(sample, (4, 4), interpolation=cv2.INTER_AREA))[..., 0].max())
        self.dimmed = time_s - self._last_s < FROZEN_S and glow < (1 - DIMMING) * self._glow
        self._last_s, self._glow = time_s, glow
        if (
            last is None
            or last.shape != sample.shape
            or cv2.norm(last, sample, cv2.NORM_L1) > STILL_CHANGE * last.size
        ):
            self._changed_s = time_s
        return Status.FROZEN if time_s - self._changed_s > FROZEN_S else None


class Stillness:
    """Notices a picture that has stopped before its encoder, which goes on changing single pixels."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._means: Picture | None = None
        self._usual: deque[float] = deque([0.0], maxlen=15)
        self._last_s = self._changed_s = self._alive_s = -math.inf

    def stopped(self, frame: Picture, time_s: float) -> bool:
        sample = cv2.resize(self._box.crop(frame), (144, 64), interpolation=cv2.INTER_NEAREST)
        grey = sample if sample.ndim == 2 else cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY)
        means = cv2.resize(grey.astype(np.float32), (12, 4), interpolation=cv2.INTER_AREA)
        last, self._means = self._means, means
        change = math.inf if last is None else cv2.norm(last, means, cv2.NORM_L1) / means.size
        if change >= min(CODING_CHANGE, COLLAPSE * statistics.median_low(self._usual)):
            # One change alone after a stop is a key frame.
            running = last is None or self._last_s - self._alive_s <= FROZEN_S
            if running or self._last_s - self._changed_s <= FROZEN_S:
                self._alive_s = time_s
                self._usual.append(min(change, 255))
            self._changed_s = time_s
        self._last_s = time_s
        return time_s - self._alive_s > FROZEN_S
