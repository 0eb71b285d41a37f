"""Small patches of a template, and how far each has moved in a frame.

Steam dims a patch and adds a smooth veil. So a patch is modelled as the template times an unknown
gain, shifted and blurred a little, plus a quadratic surface. That is linear in its unknowns: one
matrix product solves every patch, and what is left over says how far to believe each.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Picture

SIZE = 24
SAMPLES = SIZE // 2 - 2
"""Along a side. A patch is smoothed until a shift of half a pixel is linear, so every other pixel will do."""
SAMPLES_PER_ERROR = 2.5
"""Blur and compression make about this many samples share one independent error."""
FLOOR_PX = 0.03
"""No patch is more exact than this."""
MATCH = 0.55
"""The share of a patch's detail that the template must explain."""
NOISE_FLOOR = 0.15
"""The least variance of a sample, in grey levels squared."""
STEAM_DETAIL = 10.0
"""The variance that the billows of steam alone can give a patch."""
CODING_NOISE = 4.0
"""A variance that no misfit shows, as a codec leaves faint detail where it was. It weighs shifts only."""

Floats = NDArray[np.floating]

_SMOOTHING = np.array(
    [np.convolve(np.arange(SIZE - 5) == 2 * n, (1, 5, 10, 10, 5, 1)) / 32 for n in range(SAMPLES)], np.float32
)
"""(SAMPLES, SIZE): a binomial blur of a row or a column, at every other pixel."""
_Y, _X = np.mgrid[-1 : 1 : SAMPLES * 1j, -1 : 1 : SAMPLES * 1j].reshape(2, -1)
_VEIL = np.linalg.qr(np.stack([_X**0, _X, _Y, _X**2, _X * _Y, _Y**2], 1))[0].astype(np.float32)
_DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12
_RIM = _DERIVATIVE.size // 2


@dataclass(frozen=True)
class Matches:
    """What a frame shows of each of n patches. Each has two directions: its sharpest, and across that."""

    moved_px: Floats
    """(n, 2): how far it has moved in its two directions."""
    weights: Floats
    """(n, 2): one over the variance of `moved_px`; 0 where the patch does not match."""
    matched: NDArray[np.bool_]
    clear: NDArray[np.bool_]
    """It matches, or shows too much detail to be under steam."""
    blur_px2: Floats
    """The variance of the blur that the frame has beyond the template's."""


class Patches:
    """The patches of `template` (grey, float32) whose first pixels are at `corners`, (n, 2) as (x, y)."""

    def __init__(self, template: Picture, corners: NDArray[np.intp]) -> None:
        self.corners = corners
        self._last_corner = np.array(template.shape[::-1]) - SIZE
        # The patches with a rim, one below the other, are far less to filter than the whole template.
        rimmed = cv2.copyMakeBorder(template, *[_RIM] * 4, cv2.BORDER_REPLICATE)
        side = SIZE + 2 * _RIM
        column = _cut(rimmed, corners, side).reshape(-1, side)
        layers = [
            column,
            -cv2.filter2D(column, -1, _DERIVATIVE),
            -cv2.filter2D(column, -1, _DERIVATIVE.T),
            cv2.Laplacian(column, -1) / 2,
        ]
        basis = np.stack([layer.reshape(-1, side, side)[:, _RIM:-_RIM, _RIM:-_RIM] for layer in layers], 1)
        basis = _samples(basis).reshape(len(corners), len(layers), -1)
        # Turn each patch's axes so that the errors of its two shifts are independent.
        spread, self.directions = np.linalg.eigh(np.linalg.inv(_gram(basis))[:, 1:3, 1:3])
        """(n, 2, 2): each column is a direction, as (x, y)."""
        basis[:, 1:3] = self.directions.transpose(0, 2, 1) @ basis[:, 1:3]
        gram = _gram(basis)
        self._solver = np.concatenate([np.linalg.solve(gram, basis), basis], 1, dtype=np.float32)
        """Takes a patch's samples to the four unknowns, and then to their projections on the basis."""
        self._detail, self._spread = gram[:, 0, 0], spread * SAMPLES_PER_ERROR / SAMPLES**2

    def match(self, picture: Picture, expected_px: Floats) -> Matches:
        """Look for each patch within a pixel or so of the (n, 2) shifts `expected_px`."""
        at = np.minimum(np.maximum(self.corners + np.rint(expected_px).astype(np.intp), 0), self._last_corner)
        samples = _samples(_cut(picture, at))
        solved = np.matvec(self._solver, samples).astype(np.float64)
        terms, projections = solved[:, :4], solved[:, 4:]
        detail = np.vecdot(samples, samples).astype(np.float64)
        left_over = detail - np.vecdot(terms, projections) + NOISE_FLOOR * SAMPLES**2
        gain = np.maximum(terms[:, 0], 1e-6)
        seen = gain**2 * self._detail
        matched = (left_over < (1 - MATCH) * detail) & (seen > 0.25 * detail)
        variances = self._spread * ((left_over + CODING_NOISE * SAMPLES**2) / gain**2)[:, None] + FLOOR_PX**2
        moved_px = terms[:, 1:3] / gain[:, None] + np.vecmat(at - self.corners, self.directions)
        clear = matched | (detail > np.maximum(0.5 * self._detail, STEAM_DETAIL * SAMPLES**2))
        return Matches(moved_px, matched[:, None] / variances, matched, clear, terms[:, 3] / gain)


def _cut(picture: Picture, corners: NDArray[np.intp], side: int = SIZE) -> Picture:
    # What sliding_window_view gives, less its checks, which take longer than the copying.
    places = len(picture) - side + 1, picture.shape[1] - side + 1
    windows: Picture = np.ndarray((*places, side, side), picture.dtype, picture, strides=picture.strides * 2)
    return windows[corners[:, 1], corners[:, 0]]


def _samples(pixels: Picture) -> Floats:
    """Patches, (..., SIZE, SIZE), as rows of smoothed samples without their veils."""
    halved = pixels.reshape(-1, SIZE).astype(np.float32) @ _SMOOTHING.T
    samples = (_SMOOTHING @ halved.reshape(-1, SIZE, SAMPLES)).reshape(-1, SAMPLES**2)
    return samples - samples @ _VEIL @ _VEIL.T


def _gram(basis: Floats) -> Floats:
    return (basis @ basis.transpose(0, 2, 1)).astype(np.float64) + 1e-2 * np.eye(basis.shape[1])
