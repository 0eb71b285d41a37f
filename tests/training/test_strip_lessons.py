import cv2
import numpy as np
import pytest

from millsight.core.geometry import Box, Side
from millsight.strip.edge import binned
from millsight.strip.method import Region
from millsight.training import strip_lessons


@pytest.mark.parametrize("side", Side)
def test_a_cameras_empty_table_is_moved_as_its_picture_is(side, monkeypatch):
    monkeypatch.setattr(strip_lessons, "STEAMY_SHARE", 0)
    rng, region = np.random.default_rng(3), Region(Box(60, 40, 420, 300), side)
    hall = cv2.resize(rng.integers(0, 255, (12, 9, 3), np.uint8), (560, 400))
    (picture, table), *_ = strip_lessons.camera_lesson(hall, region, None, rng, binned(hall, region))
    before, after = (
        cv2.absdiff(picture, shown)[70:-70, 3:-3].mean() for shown in (binned(hall, region), table)
    )
    assert after < 0.2 * before
