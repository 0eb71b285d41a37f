import numpy as np
import pytest

from millsight.slab.anomaly import PATCH_PX, describe
from millsight.slab.view import View
from millsight.training.slab_bank import choose_zoom


@pytest.mark.parametrize(
    ("shape", "reduction", "patches"),
    [((1000, 4096), 4, 256), ((1000, 4096), 2, 1024), ((4000, 4096), 4, 1024), ((300, 300), 1, 256)],
    ids=["a slab frame", "reduced less", "four times as tall", "a small frame"],
)
def test_a_frame_gets_more_patches_only_if_it_is_large_after_its_reduction(shape, reduction, patches):
    view = View(np.full(shape, 100, np.uint8))
    zoom = choose_zoom(view.picture.size, reduction)
    grid = describe(view, zoom, lambda window: np.ones((window.size // PATCH_PX**2, 1)))
    assert grid.size == pytest.approx(patches, rel=0.04)
