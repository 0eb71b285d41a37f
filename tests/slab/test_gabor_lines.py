import cv2
import numpy as np
import pytest
from scipy.ndimage import convolve

from millsight.core.geometry import Box
from millsight.slab.gabor_lines import LineFilter, blobs, find_lines, gabor_kernel, response, strong_lines

BANK = LineFilter(
    cell_mm=1,
    wavelength_mm=6,
    sigma_mm=2,
    gamma=1.2,
    k_low=1,
    k_high=8,
    turn_deg=20,
    shortest_mm=10,
    smallest_mm2=5,
)


@pytest.mark.parametrize(("odd", "wave"), [(True, np.sin), (False, np.cos)])
def test_the_kernels_are_equations_5_and_4(odd, wave):
    theta, (down, x) = np.radians(40), np.mgrid[-5:6, -5:6]
    along, across = x * np.cos(theta) - down * np.sin(theta), -x * np.sin(theta) - down * np.cos(theta)
    expected = np.exp(-(along**2 + 1.5**2 * across**2) / (2 * 2**2)) * wave(2 * np.pi * along / 6)
    assert gabor_kernel(40, 6, 2, 1.5, odd) == pytest.approx(expected, abs=1e-6)


def test_filtering_is_convolution():
    plane, kernel = np.random.default_rng(0).random((30, 40), np.float32), gabor_kernel(20, 6, 2, 1.2)
    assert response(plane, kernel) == pytest.approx(convolve(plane, kernel, mode="nearest"), abs=1e-4)


@pytest.mark.parametrize("degrees", [20, 40, 60, 80])
@pytest.mark.parametrize("contrast", [40, -40])
def test_a_filter_finds_a_line_that_runs_down_and_inwards_at_its_angle(degrees, contrast):
    rows, columns = np.ogrid[-100:100, -150:150]
    beyond = columns * np.cos(np.radians(degrees)) - rows * np.sin(np.radians(degrees))
    fading = np.clip(2 - np.hypot(rows, columns) / 25, 0, 1)
    picture = (100 + contrast * np.clip(beyond, -1, 1) * fading).astype(np.uint8)
    assert find_lines(picture, [degrees], BANK, 1)[100, 150]
    assert not find_lines(picture, [-degrees if degrees < 60 else 0], BANK, 1).any()


def test_a_blob_is_kept_whole_if_it_is_strong_somewhere_long_and_turned_right():
    energy = np.zeros((100, 120), np.float32)
    energy[10:40, 10] = energy[10:40, 30] = energy[10:15, 50] = energy[70, 10:40] = 10
    energy[20, 10] = energy[12, 50] = energy[70, 20] = 100
    assert energy.mean() + energy.std() < 10 < energy.mean() + 8 * energy.std() < 100
    assert strong_lines(energy, 0, BANK, 1).tolist() == [row * 120 + 10 for row in range(10, 40)]


def test_the_last_size_filter_keeps_large_blobs_and_only_their_own_pixels():
    merged = cv2.line(np.zeros((40, 50), np.uint8), (5, 10), (24, 29), 1)
    merged[12:14, 20:22] = 1
    [(box, blob)] = blobs(merged, 5)
    assert box == Box(5, 10, 20, 20)
    assert (blob == np.eye(20)).all()
