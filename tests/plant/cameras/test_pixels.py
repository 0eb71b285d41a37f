import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from millsight.plant.cameras.pixels import PIXEL_FORMATS


@pytest.mark.parametrize(
    ("name", "raw", "expected"),
    [
        ("Mono8", "ab12", [0xAB, 0x12]),
        ("Mono10", "ff03 0002", [0xFF, 0x80]),
        ("Mono12", "bc0a 2301", [0xAB, 0x12]),
        ("Mono16", "cdab 3412", [0xAB, 0x12]),
        # The pixels 0xABC and 0x123, in the two packings that are mistaken for each other.
        ("Mono12p", "bc3a12", [0xAB, 0x12]),
        ("Mono12Packed", "ab3c12", [0xAB, 0x12]),
        # The pixels 0x3FF, 0x000, 0x200 and 0x004.
        ("Mono10p", "ff03002001", [0xFF, 0x00, 0x80, 0x01]),
        ("Mono10Packed", "ff0300 800001", [0xFF, 0x00, 0x80, 0x01]),
    ],
)
def test_known_bytes_give_known_pixels(name, raw, expected):
    picture = PIXEL_FORMATS[name].picture(bytes.fromhex(raw), len(expected), 1)
    assert picture.dtype == np.uint8
    assert picture.tolist() == [expected]


@given(st.sampled_from([10, 12]), st.integers(0, 3), st.integers(0, 2**32))
def test_packed_rows_with_padding_keep_their_high_bits(depth, padding, seed):
    pixels = np.random.default_rng(seed).integers(0, 2**depth, (3, 8))
    rows = [sum(int(pixel) << depth * place for place, pixel in enumerate(row)) for row in pixels]
    raw = b"".join(row.to_bytes(depth, "little") + b"\xff" * padding for row in rows)
    assert np.array_equal(PIXEL_FORMATS[f"Mono{depth}p"].picture(raw, 8, 3, padding), pixels >> depth - 8)


def test_a_picture_outlives_the_buffer_that_goes_back_to_the_camera():
    buffer = bytearray(b"\1\2\3\4")
    picture = PIXEL_FORMATS["Mono8"].picture(memoryview(buffer), 2, 2)
    buffer[:] = bytes(4)
    assert picture.tolist() == [[1, 2], [3, 4]]
