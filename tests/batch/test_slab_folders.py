from pathlib import Path

import pytest

from millsight.batch.slab_folders import missing_before


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        ("frame_8 frame_9 frame_10", [0, 0, 0]),
        ("frame_8 frame_9 frame_12", [0, 0, 2]),
        ("0 2", [0, 1]),
        ("f001_cam2 f003_cam2 f004_cam2", [0, 1, 0]),
        ("f1_120058 f2_120059 f3_120100", [0, 0, 0]),
        ("row0 row1000 row3000", [0, 0, 1]),
        ("head middle tail", [0, 0, 0]),
        ("frame_1 frame_3 tail", [0, 1, 0]),
        ("only_1", [0]),
    ],
)
def test_a_number_left_out_is_a_missing_frame(names, missing):
    assert missing_before([Path(f"{name}.png") for name in names.split()]) == missing
