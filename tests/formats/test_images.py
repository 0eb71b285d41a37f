import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from millsight.core.errors import InputError
from millsight.formats.images import encode_image, find_images, image_size, read_image, write_image

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")

GREY = np.random.default_rng(0).integers(0, 256, (30, 50), np.uint8)
COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("format_name", ["PNG", "BMP", "TIFF"])
def test_the_contents_decide_the_format_whatever_the_name(tmp_path, picture, format_name):
    path = tmp_path / "\u677f\u576f \u00e4.JPG"
    Image.fromarray(picture).save(path, format_name)
    assert find_images(tmp_path) == [path]
    np.testing.assert_array_equal(read_image(path), picture)


def test_what_we_write_pillow_reads(tmp_path):
    write_image(tmp_path / "\u00e4" / "a.png", COLOUR)
    np.testing.assert_array_equal(Image.open(tmp_path / "\u00e4" / "a.png"), COLOUR)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(("bits", "shift"), [(10, 0), (12, 0), (14, 0), (16, 0), (12, 4)])
def test_deep_frames_read_like_8_bit_and_a_dark_one_stays_dark(tmp_path, suffix, bits, shift):
    noise = np.random.default_rng(1).integers(0, 2 ** (bits - 8), GREY.shape, np.uint16)
    for name, picture in ("bright", GREY), ("dark", GREY // 20):
        Image.fromarray((picture.astype(np.uint16) << bits - 8 | noise) << shift).save(
            tmp_path / f"{name}{suffix}"
        )
    np.testing.assert_array_equal(read_image(tmp_path / f"bright{suffix}"), GREY)
    np.testing.assert_array_equal(read_image(tmp_path / f"dark{suffix}"), GREY // 20)


@pytest.mark.parametrize(
    ("pixels", "layout"),
    [
        (GREY, {"photometric": "miniswhite"}),
        (np.stack([GREY] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.stack([GREY] * 2), {}),
    ],
)
def test_a_tiff_that_would_be_misread_is_refused(tmp_path, pixels, layout):
    tifffile.imwrite(tmp_path / "a.tif", pixels.astype(np.uint16), **layout)
    with pytest.raises(InputError, match="save"):
        read_image(tmp_path / "a.tif")


def test_a_stated_depth_that_is_too_small_is_refused(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) << 4).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="too high for bit_depth 10"):
        read_image(tmp_path / "a.png", bit_depth=10)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_exif_rotation_is_applied_to_pixels_and_size(tmp_path, suffix):
    picture, exif = cv2.GaussianBlur(GREY, (0, 0), 1), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture).save(
        tmp_path / f"a{suffix}", exif=exif, **({"quality": 100} if suffix == ".jpg" else {})
    )
    assert image_size(tmp_path / f"a{suffix}") == (30, 50)
    np.testing.assert_allclose(read_image(tmp_path / f"a{suffix}"), np.rot90(picture, -1), atol=2)


@pytest.mark.parametrize(
    ("suffix", "padded"), [(".png", 0), (".png", 1), (".jpg", 0), (".jpg", 1), (".bmp", 0), (".tif", 0)]
)
def test_a_half_written_frame_is_refused(tmp_path, suffix, padded):
    whole = encode_image(GREY, suffix)
    (tmp_path / f"a{suffix}").write_bytes(whole[: len(whole) * 2 // 3].ljust(len(whole) * padded, b"\0"))
    with pytest.raises(InputError):
        read_image(tmp_path / f"a{suffix}")


def test_a_png_with_one_wrong_bit_is_refused_or_reads_as_it_was(tmp_path):
    whole, refused = encode_image(GREY[:8, :8], ".png"), 0
    for place in range(len(whole)):
        (tmp_path / "a.png").write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(read_image(tmp_path / "a.png"), GREY[:8, :8])
        except InputError:
            refused += 1
    assert refused > 0.8 * len(whole)


def test_a_frame_past_the_limit_is_refused_from_its_header(tmp_path):
    png = encode_image(GREY, ".png")
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(InputError, match="past the limit of 100,000,000 pixels"):
        read_image(tmp_path / "a.png")


def test_masks_and_strays_are_not_frames_but_dark_frames_are(tmp_path):
    mask = np.zeros((100, 400), np.uint8)
    mask[10:40, 20:60] = 255
    edge_of_steel = np.zeros_like(mask)
    edge_of_steel[:, :50] = np.resize(GREY, (100, 50)) // 2 + 60
    frames = {
        "a.jpg": GREY,
        "black.png": 0 * mask,
        "frame_9.png": GREY,
        "frame_10.png": GREY,
        "to label/a.png": edge_of_steel,
    }
    for name, picture in (
        frames | dict.fromkeys(["a.png", "frame_9_mask.png", "masks/frame_10.png"], mask)
    ).items():
        write_image(tmp_path / name, picture)
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf")
    assert find_images(tmp_path) == [tmp_path / name for name in frames]
