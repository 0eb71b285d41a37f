import numpy as np
import pytest

from millsight.simulate.slab import Slab, single_frame
from millsight.slab.settings import Face
from millsight.slab.view import View


def test_the_seed_alone_decides_the_frame():
    first, again, other = (single_frame(seed, "edge")[0] for seed in (3, 3, 4))
    assert first.shape == (1000, 4096)
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("camera", ["top-centre", "bottom-centre"])
@pytest.mark.parametrize("kind", ["middle", "edge"])
def test_the_mask_is_where_the_fault_changes_the_picture(kind, camera):
    slab = Slab(8, {kind: 1}, length_mm=600, cameras=1, faces=[Face(camera.partition("-")[0])])
    window = slab.window(camera, 0)
    window = window.moved(0, slab.faults[0].box.y - 100 - window.y)
    picture, [fault] = slab.render_window(camera, window)
    slab.faults.clear()
    changed = picture != slab.render_window(camera, window)[0]
    assert fault.box.crop(changed)[fault.mask].mean() > 0.8
    assert changed.sum() == fault.box.grown(8).crop(changed).sum()
    assert max(fault.box.width, fault.box.height) >= 40


def test_a_whole_slab_has_a_head_and_a_tail_in_view():
    slab = Slab(5, length_mm=700)
    boundaries = [View(slab.render("top-left", n)[0]).boundary for n in range(slab.frame_count)]
    steel = list(filter(None, boundaries))
    assert steel[0].head and steel[-1].tail
    assert sum(boundary.box.height for boundary in steel) == pytest.approx(2800, abs=24)


def test_a_plain_threshold_that_flags_every_fault_flags_many_clean_frames():
    def extreme(seed, kind):
        view = View(single_frame(seed, kind)[0])
        steel = view.boundary.box.grown(-16).crop(view.picture)[::4, ::4]
        return np.abs(np.quantile(steel, [0.0002, 0.9998]) / np.median(steel) - 1).max()

    faulty, clean = ([extreme(seed, kind) for seed in range(12)] for kind in ("edge", None))
    assert np.mean(np.array(clean) >= min(faulty)) > 0.25
