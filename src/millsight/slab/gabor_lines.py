"""Boundary lines by odd Gabor filters: sections 3.2 and 3.3 of Ryu et al. (2014)."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat

from millsight.core.geometry import Box, Picture
from millsight.core.settings import Settings

Plane = NDArray[np.float32]
Mask = NDArray[np.uint8]
"""1 on a blob, 0 elsewhere."""

KERNEL_SIGMAS = 2.5
"""A kernel reaches this far each way, where its envelope has fallen to 4%."""


class LineFilter(Settings):
    """What the paper leaves open about a bank of filters and the blobs that it keeps."""

    cell_mm: PositiveFloat
    """The picture is halved, while its pixels stay near this size or under it, before it is filtered."""
    wavelength_mm: float = Field(gt=0, le=100)
    sigma_mm: float = Field(gt=0, le=100)
    gamma: float = Field(ge=0.1, le=10)
    k_low: NonNegativeFloat
    k_high: NonNegativeFloat
    turn_deg: PositiveFloat
    """The orientation filter: how far a blob may lie from its filter's angle."""
    shortest_mm: PositiveFloat
    """The size filter after each Gabor filter, on a blob's major axis."""
    smallest_mm2: PositiveFloat
    """The size filter after merging, on a blob's area."""

    def factor(self, mm_per_px: float) -> int:
        """The reduction, a power of two, that brings pixels nearest to `cell_mm`."""
        return 1 << max(round(np.log2(self.cell_mm / mm_per_px)), 0)


@lru_cache(maxsize=64)
def gabor_kernel(
    degrees: float, wavelength_px: float, sigma_px: float, gamma: float, odd: bool = True
) -> Plane:
    """Equation 5 with psi 0, or equation 4 if not `odd`, with y counted up the picture.

    It answers to a line that leaves a left edge at `degrees`, running down and inwards.
    """
    side = 2 * int(np.ceil(KERNEL_SIGMAS * sigma_px / min(gamma, 1))) + 1
    phase = -np.pi / 2 if odd else 0
    kernel = cv2.getGaborKernel((side, side), sigma_px, np.radians(-degrees), wavelength_px, gamma, phase)
    return np.ascontiguousarray(kernel[::-1, ::-1], np.float32)  # OpenCV lays it out backwards.


def response(plane: Plane, kernel: Plane) -> Plane:
    """Equation 6."""
    return cv2.filter2D(plane, -1, kernel[::-1, ::-1], borderType=cv2.BORDER_REPLICATE)


def strong_lines(
    energy: Plane, degrees: float, bank: LineFilter, cell_mm: float, plain_from: int = 0
) -> NDArray[np.intp]:
    """The flat indices of the blobs that pass the double threshold and the orientation and size filters.

    The thresholds are equation 7 on the energy, in the rows from `plain_from` on.
    """
    mean, spread = (value.item() for value in cv2.meanStdDev(energy[min(plain_from, len(energy) // 2) :]))
    above_low = energy > mean + bank.k_low * spread
    count, labels = cv2.connectedComponents(above_low.view(np.uint8), connectivity=8)
    pixels = np.flatnonzero(above_low)
    blob = labels.ravel()[pixels].astype(np.intp)
    strong = np.bincount(blob[energy.ravel()[pixels] > mean + bank.k_high * spread], minlength=count) > 0
    pixels, blob = pixels[strong[blob]], blob[strong[blob]]
    rows, columns = np.divmod(pixels, energy.shape[1])
    major, _, lean = ellipses(blob, columns, rows, count)
    turn = np.abs((lean - degrees + 90) % 180 - 90)
    return pixels[((turn <= bank.turn_deg) & (major * cell_mm >= bank.shortest_mm))[blob]]


def ellipses(
    blob: NDArray[np.integer], columns: NDArray[np.intp], rows: NDArray[np.intp], count: int
) -> tuple[NDArray[np.float64], ...]:
    """For each of `count` blobs, the major axis, minor axis and lean of the ellipse with its moments.

    The lean is in degrees from the picture's columns, positive if the blob runs down to the right.
    """
    area = np.maximum(np.bincount(blob, minlength=count), 1)
    x, y, xx, yy, xy = (
        np.bincount(blob, values, count) / area
        for values in (columns, rows, columns * columns, rows * rows, columns * rows)
    )
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    apart = np.hypot(yy - xx, 2 * xy)
    major, minor = (np.sqrt(8 * np.maximum(xx + yy + sign * apart, 0)) for sign in (1, -1))
    return major, minor, np.degrees(np.arctan2(2 * xy, yy - xx)) / 2


def find_lines(
    picture: Picture, angles: Sequence[float], bank: LineFilter, cell_mm: float, plain_from: int = 0
) -> Mask:
    """Figure 6 up to the OR: filter at each angle, square, binarise, sift, merge."""
    plane = picture.astype(np.float32)
    merged = np.zeros(picture.shape, np.uint8)
    step_mm = min(cell_mm, np.sqrt(2) * bank.cell_mm)  # Coarser pixels could not hold the wave.
    for degrees in angles:
        kernel = gabor_kernel(degrees, bank.wavelength_mm / step_mm, bank.sigma_mm / step_mm, bank.gamma)
        energy = response(plane, kernel)
        energy *= energy
        merged.ravel()[strong_lines(energy, degrees, bank, cell_mm, plain_from)] = 1
    return merged


def blobs(merged: Mask, smallest_px: float) -> Iterator[tuple[Box, Mask]]:
    """The final size filter: the box and the pixels of each blob that is large enough, largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(merged, connectivity=8)
    areas = stats[:, cv2.CC_STAT_AREA]
    for label in np.argsort(-areas, kind="stable"):
        if label and areas[label] >= smallest_px:
            box = Box(*stats[label, :4].tolist())
            yield box, (box.crop(labels) == label).view(np.uint8)
