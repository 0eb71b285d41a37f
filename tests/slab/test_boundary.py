import numpy as np
import pytest
from scipy.ndimage import median_filter

from millsight.core.geometry import Box
from millsight.formats.images import read_image
from millsight.simulate.slab import Slab
from millsight.slab.boundary import column_profiles
from millsight.slab.view import View
from tests.slab.drawn import photograph

ROWS, COLUMNS = np.ogrid[:300, :800]


def test_the_profiles_are_equations_1_and_2():
    picture = np.random.default_rng(0).integers(0, 256, (16, 40), np.uint8)
    mean, spread = column_profiles(picture)
    assert mean[0] == pytest.approx(picture.mean(0))
    assert spread[0] == pytest.approx(median_filter(picture.std(0), 5, mode="nearest"), rel=1e-4)


@pytest.mark.parametrize(
    ("left", "right", "edges"),
    [(150, 800, ["left"]), (0, 620, ["right"]), (150, 620, ["left", "right"]), (0, 800, [])],
)
def test_it_finds_the_edges_that_are_in_view(left, right, edges):
    boundary = View(photograph((left <= COLUMNS) & (right > COLUMNS) & (ROWS >= 0))).boundary
    assert (boundary.box, list(boundary.edges)) == (Box(left, 0, right - left, 300), edges)
    assert not boundary.head and not boundary.tail


def test_a_guide_as_bright_as_the_steel_and_the_slabs_side_are_left_out():
    picture = photograph((COLUMNS >= 300) & (ROWS >= 0))
    picture[:, 80:105] += 120
    picture[:, 260:300] += 30
    assert View(picture).boundary.box.x == 300


@pytest.mark.parametrize("edge", [200 + 0.05 * ROWS, 200 - 0.05 * ROWS, 200 + 8 * np.sin(ROWS / 60)])
def test_it_follows_a_skewed_or_wandering_edge(edge):
    assert View(photograph(edge <= COLUMNS)).boundary.left_px == pytest.approx(edge[:, 0], abs=2.5)


@pytest.mark.parametrize(("row", "radius"), [(150, 8), (150, 25), (150, 90), (0, 60), (299, 60)])
def test_a_bite_out_of_the_edge_lies_inside_the_boundary(row, radius):
    is_steel = (COLUMNS >= 200) & (np.hypot(COLUMNS - 200, ROWS - row) > radius)
    assert View(photograph(is_steel)).boundary.left_px == pytest.approx(200, abs=2)


def test_it_finds_the_head_and_the_tail():
    boundary = View(photograph((COLUMNS >= 200) & (ROWS >= 40) & (ROWS < 270))).boundary
    assert (boundary.box, boundary.head, boundary.tail) == (Box(200, 40, 600, 230), True, True)


@pytest.mark.parametrize("seed", [4, 13, 32])
def test_a_simulated_edge_is_found_within_3_mm_from_the_head_on(seed):
    slab = Slab(seed, {"edge": 2}, length_mm=1000)
    for n in range(3):
        window = slab.window("top-left", n)
        rows = np.arange(max(window.y, 0), window.bottom)
        found = View(slab.render("top-left", n)[0]).boundary.left_px[rows - window.y]
        assert np.abs(found - slab.outline.edges["left"](rows)).max() < 12


@pytest.mark.parametrize("n", [1, 3, 4, 6, 7, 8])
def test_the_second_renderers_faults_start_on_the_boundary(data, n):
    [edge] = View(read_image(data / f"trials/slab/images/frame_{n}.jpg")).boundary.edges.values()
    rows, columns = np.nonzero(read_image(data / f"trials/slab/masks/frame_{n}.png", grey=True))
    depth = (columns - edge[rows]) * (1 if edge[0] < 2048 else -1)
    assert abs(depth.min()) <= 8
