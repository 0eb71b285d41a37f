"""The 29 features of section 3.4 of Ryu et al. (2014), as printed."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Picture
from millsight.slab.gabor_lines import Mask, ellipses

HOG_CHANNELS = 9
SHAPE = ("width", "height", "area", "extent_ratio", "orientation", "minor_axis", "major_axis", "solidity")
STATISTICS = ("mean", "deviation", "skewness", "smoothness", "uniformity", "entropy")
CRITERIA = ("fisher", "mahalanobis_singh", "unser")
NAMES = (
    *SHAPE,
    *(f"{name}_difference" for name in STATISTICS),
    *CRITERIA,
    *(f"gradient_{name}" for name in CRITERIA),
    *(f"hog_ratio_{20 * channel}" for channel in range(HOG_CHANNELS)),
)

LEAST_DIVISOR = 0.5
"""Half a grey level, which keeps ratios finite on black or perfectly flat pictures."""

Values = NDArray[np.float64]


def shape_features(blob: Mask, cell_mm: float) -> list[float]:
    """The eight of `SHAPE`, in millimetres and in degrees from the slab's edge (equations 10 and 11)."""
    rows, columns = np.nonzero(blob)
    major, minor, lean = (value.item() for value in ellipses(np.zeros_like(rows), columns, rows, 1))
    _, _, width, height = cv2.boundingRect(blob)
    hull = cv2.convexHull(cv2.findNonZero(blob))
    convex_area = cv2.countNonZero(cv2.fillConvexPoly(blob.copy(), hull, (1,)))
    return [
        *(width * cell_mm, height * cell_mm, len(rows) * cell_mm**2),
        *(minor / major if major else 1.0, lean, minor * cell_mm, major * cell_mm, len(rows) / convex_area),
    ]


def contrast_features(window: Picture, blob: Mask) -> list[float]:
    """The 12 texture features and the 9 HOG ratios of a blob, against the rest of `window`."""
    across, down = (
        cv2.Sobel(window, cv2.CV_32F, *order, ksize=1, borderType=cv2.BORDER_REPLICATE)
        for order in ((1, 0), (0, 1))
    )
    magnitude, degrees = cv2.cartToPolar(across, down, angleInDegrees=True)
    regions = blob, 1 - blob
    inside, outside = (_statistics(window, region) for region in regions)
    steepness = ([value.item() for value in cv2.meanStdDev(magnitude, mask=region)] for region in regions)
    return [
        *np.abs(inside - outside),
        *_criteria(inside[:2].tolist(), outside[:2].tolist()),
        *_criteria(*steepness),
        *_hog_ratios(magnitude, degrees, blob),
    ]


def _statistics(window: Picture, region: Mask) -> Values:
    """The six of `STATISTICS` (equations 12 to 15)."""
    counts = cv2.calcHist([window], [0], region, [256], [0, 256]).ravel().astype(np.float64)
    levels = np.flatnonzero(counts)
    shares = counts[levels] / max(counts.sum(), 1)
    mean = shares @ levels
    offsets = levels - mean
    deviation = np.sqrt(shares @ offsets**2)
    skewness = shares @ (offsets * offsets * offsets)
    return np.array(
        [mean, deviation, skewness, 1 - 1 / (1 + deviation), shares @ shares, -shares @ np.log2(shares)]
    )


def _criteria(blob: list[float], surroundings: list[float]) -> list[float]:
    """Equations 16 to 18, from each region's mean and standard deviation."""
    (mean_d, deviation_d), (mean_s, deviation_s) = blob, surroundings
    apart = (mean_d - mean_s) ** 2
    return [
        apart / max(deviation_d**2 + deviation_s**2, LEAST_DIVISOR),
        mean_s / max(mean_d, LEAST_DIVISOR),
        apart / max(mean_d * mean_s, LEAST_DIVISOR),
    ]


def _hog_ratios(magnitude: NDArray[Any], degrees: NDArray[Any], blob: Mask) -> Values:
    """Summed magnitude in each 20 degrees of equation 19, taken from 0 to 180: the blob's over the rest's."""
    # A fiftieth of a degree more keeps OpenCV's 179.99 for a level gradient in the first channel.
    channel = (degrees * np.float32(HOG_CHANNELS / 180) + np.float32(0.001)).astype(np.uint8)
    cell = channel + blob * np.uint8(3 * HOG_CHANNELS)
    sums = np.bincount(cell.ravel(), magnitude.ravel(), 6 * HOG_CHANNELS)
    outside, inside = sums.reshape(2, 3, HOG_CHANNELS).sum(1)
    return inside / np.maximum(outside, LEAST_DIVISOR)
