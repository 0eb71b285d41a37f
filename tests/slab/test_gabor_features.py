from math import log2, sqrt

import cv2
import numpy as np
import pytest
from skimage.measure import regionprops

from millsight.slab.gabor_features import NAMES, SHAPE, contrast_features, shape_features

CONTRAST = NAMES[len(SHAPE) :]


def test_there_are_29():
    assert len(set(NAMES)) == 8 + 12 + 9


def test_shape_features_of_a_worked_blob():
    # Five pixels of half a millimetre. Their variances are 0.64 each way, and their covariance 0.36, so
    # the ellipse's axes have variances of 1 and 0.28, and are four deviations long. The hull adds one pixel.
    blob = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 1]], np.uint8)
    assert dict(zip(SHAPE, shape_features(blob, 0.5), strict=True)) == pytest.approx(
        {
            "width": 1.5,
            "height": 1.5,
            "area": 1.25,
            "extent_ratio": sqrt(0.28),
            "orientation": 45,
            "minor_axis": 2 * sqrt(0.28),
            "major_axis": 2,
            "solidity": 5 / 6,
        }
    )


def test_shape_features_agree_with_scikit_image():
    blob = cv2.polylines(np.zeros((90, 60), np.uint8), [np.array([[8, 8], [15, 60], [50, 80]])], False, 1, 9)
    [region] = regionprops(blob)
    ours = dict(zip(SHAPE, shape_features(blob, 1), strict=True))
    assert ours["orientation"] == pytest.approx(np.degrees(region.orientation))
    assert ours["major_axis"] == pytest.approx(region.axis_major_length)
    assert ours["minor_axis"] == pytest.approx(region.axis_minor_length)
    assert ours["solidity"] == pytest.approx(region.solidity, abs=0.02)


def test_texture_features_of_a_worked_window():
    # Every row is the same, so the gradient is the right neighbour less the left one.
    window = np.tile(np.array([10, 10, 20, 20, 20, 60, 30, 30], np.uint8), (3, 1))
    blob = np.tile(np.array([0, 0, 1, 1, 1, 1, 0, 0], np.uint8), (3, 1))
    # Grey levels: 20 20 20 60 in the blob (mean 30, variance 300); 10 10 30 30 around it (20, 100).
    # Gradients: 10 0 40 10 in the blob (mean 15, variance 225); 0 10 30 0 around it (10, 150).
    assert dict(zip(CONTRAST[:12], contrast_features(window, blob), strict=False)) == pytest.approx(
        {
            "mean_difference": 10,
            "deviation_difference": sqrt(300) - 10,
            "skewness_difference": 0.75 * (-10) ** 3 + 0.25 * 30**3,
            "smoothness_difference": 1 / 11 - 1 / (1 + sqrt(300)),
            "uniformity_difference": 0.75**2 + 0.25**2 - 0.5,
            "entropy_difference": 1 + 0.75 * log2(0.75) + 0.25 * log2(0.25),
            "fisher": 100 / 400,
            "mahalanobis_singh": 20 / 30,
            "unser": 100 / 600,
            "gradient_fisher": 25 / 375,
            "gradient_mahalanobis_singh": 10 / 15,
            "gradient_unser": 25 / 150,
        },
        rel=1e-5,
    )


def test_hog_ratios_of_a_worked_window():
    # One bright pixel gives its four neighbours a gradient of its height: two level, two upright.
    window = np.zeros((5, 12), np.uint8)
    window[2, 2], window[2, 8] = 90, 30
    blob = np.zeros_like(window)
    blob[:, :5], blob[1, 2] = 1, 0
    assert contrast_features(window, blob)[12:] == pytest.approx([180 / 60, 0, 0, 0, 90 / 150, 0, 0, 0, 0])


def test_each_hog_ratio_is_equation_19_summed_pixel_by_pixel():
    rng = np.random.default_rng(0)
    window, blob = rng.integers(0, 20, (12, 15), np.uint8), (rng.random((12, 15)) < 0.4).view(np.uint8)
    padded, sums = np.pad(window.astype(int), 1, "edge"), np.zeros((2, 9))
    for row, column in np.ndindex(window.shape):
        across = padded[row + 1, column + 2] - padded[row + 1, column]
        down = padded[row + 2, column + 1] - padded[row, column + 1]
        degrees = np.degrees(np.arctan(down / across)) if across else 90
        sums[blob[row, column], int(degrees % 180 // 20)] += np.hypot(across, down)
    assert sums.all()
    assert contrast_features(window, blob)[12:] == pytest.approx(sums[1] / sums[0], rel=1e-4)


@pytest.mark.parametrize("blob", [np.ones((4, 6), np.uint8), np.eye(4, 6, dtype=np.uint8)])
def test_a_black_window_gives_finite_features(blob):
    assert np.isfinite(shape_features(blob, 1) + contrast_features(np.zeros_like(blob), blob)).all()
