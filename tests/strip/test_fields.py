import numpy as np
import pytest

from millsight.strip.fields import Deinterlacer


def edge_at(row):
    return np.repeat(np.clip(np.arange(80) - row + 2, 0, 4)[:, None] * 50, 60, 1).astype(np.uint8)


def test_a_progressive_picture_is_left_alone():
    frame = edge_at(30)
    assert Deinterlacer("top")(frame, alone=False) is frame


@pytest.mark.parametrize(("first", "row"), [("top", 30), ("bottom", 38)])
def test_of_two_fields_the_first_is_kept(first, row):
    frame = edge_at(30)
    frame[1::2] = edge_at(38)[1::2]
    assert Deinterlacer(first)(frame, alone=False).mean() == pytest.approx(edge_at(row).mean(), abs=0.7)
