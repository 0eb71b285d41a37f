import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from millsight.core.geometry import Box

boxes = st.builds(Box, st.integers(0, 20), st.integers(0, 10), st.integers(1, 20), st.integers(1, 10))


def painted(box):
    canvas = np.zeros((20, 40), bool)
    box.crop(canvas)[:] = True
    return canvas


@given(boxes, boxes)
def test_intersection_and_union_agree_with_pixels(first, second):
    both, either = painted(first) & painted(second), painted(first) | painted(second)
    shared = first.intersection(second)
    assert np.array_equal(painted(shared), both) if shared else not both.any()
    rows, columns = np.nonzero(either)
    assert first.union(second) == Box(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
