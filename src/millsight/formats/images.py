"""Still pictures: PNG, JPEG, BMP and TIFF, told apart by their contents."""

import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from millsight.core.errors import ConfigError, InputError
from millsight.core.geometry import Picture
from millsight.formats.files import atomic, check_size, list_files
from millsight.formats.image_names import find_masks, is_image_name

MAX_PIXELS = 100_000_000
MAX_IMAGE_MB = 1000
FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
JPEG_QUALITY = 90
JPEG_HEADER_BYTES = 100_000
BIT_DEPTHS = (10, 12, 14, 16)
MASK_FLAT_SHARE = 0.7
"""At least this share of a mask's pixels equal their neighbour. Sensor noise keeps a frame far below."""
MASK_LEVELS = 32
SOFT_EDGE_PX = 25
"""A mask's blurred edges are narrower than this, and steel against black is wider."""
DEPTH_SAMPLE = 8
"""How many frames of a folder are decoded to learn how many of 16 bits its camera uses."""
DEPTH_SAMPLE_S = 60
"""How long that holds: a worker outlives a folder's contents."""

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
# Pillow warns of odd metadata, which is not used, and of sizes, which are checked here.
warnings.filterwarnings("ignore", module=r"PIL\.")


def check_pixels(width: int, height: int, source: object) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{source}: {width}x{height} is past the limit of {MAX_PIXELS:,} pixels a frame")


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """The file in Pillow, checked against the limits and not yet decoded."""
    check_size(path, MAX_IMAGE_MB)
    try:
        with Image.open(path, formats=FORMATS) as image:
            check_pixels(*image.size, path)
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{path}: past the limit of {MAX_PIXELS:,} pixels a frame") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a PNG, JPEG, BMP or TIFF picture") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error})") from None


def stored_orientation(image: Image.Image) -> int:
    """The EXIF turn, from 1 (none) to 8, that is still to be applied to what Pillow gives."""
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1


def image_size(path: Path) -> tuple[int, int]:
    """(width, height) as a viewer shows it, without decoding."""
    with open_image(path) as image:
        return image.size[::-1] if stored_orientation(image) >= 5 else image.size


def read_image(path: Path, grey: bool = False, bit_depth: int | None = None) -> Picture:
    """The picture as a viewer shows it. `bit_depth` is how many bits of a 16-bit file the camera uses."""
    pixels = _decode(path, grey)
    if pixels.dtype == np.uint16:
        if bit_depth and int(pixels.max()) >> bit_depth:
            raise InputError(f"{path}: has values up to {pixels.max()}, too high for bit_depth {bit_depth}")
        pixels = to_8_bit(pixels, bit_depth or _camera_depth(path, pixels))
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def grey_jpeg(path: Path) -> bytes | None:
    """The file's contents, if it is a grey JPEG that needs no turning."""
    with suppress(InputError), open_image(path) as image:
        if (image.format, image.mode, stored_orientation(image)) == ("JPEG", "L", 1):
            return path.read_bytes()
    return None


def to_8_bit(pixels: NDArray[Any], bit_depth: int) -> Picture:
    return (pixels >> (bit_depth - 8)).astype(np.uint8)


def encode_image(picture: Picture, suffix: str) -> bytes:
    if not is_image_name(f"picture{suffix}"):
        raise ConfigError(f"cannot write a picture as {suffix!r}: use .png, .jpg, .bmp or .tif")
    pixels = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if suffix.lower() in (".jpg", ".jpeg") else []
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def write_image(path: Path, picture: Picture, inputs: Iterable[Path | None] = ()) -> None:
    with atomic(path, inputs) as temporary:
        temporary.write_bytes(encode_image(picture, path.suffix))


def _decode(path: Path, grey: bool) -> NDArray[Any]:
    """Grey or BGR, 8 or 16 bits."""
    with open_image(path) as image:
        if isinstance(image, TiffImageFile):
            _check_tiff(image, path)
        grey = grey or image.mode == "LA"
        contents = path.read_bytes()
        whole = _is_whole(contents, image.format)
        plain = image.mode in ("L", "I;16") and not {"transparency", "exif"} & image.info.keys()
    pixels = None
    if whole and plain and image.format == "PNG":
        # What line-scan cameras save. Decoding is most of an inspection, and OpenCV takes 1.6 times as long.
        with suppress(imagecodecs.PngError):
            pixels = imagecodecs.png_decode(contents)
    elif whole:
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
        pixels = cv2.imdecode(np.frombuffer(contents, np.uint8), flags)
    if pixels is None:
        raise InputError(f"{path}: the picture is damaged or cut short")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path}: has {pixels.dtype} pixels; save it with 8 or 16 bits, unsigned")
    return pixels


def _check_tiff(image: TiffImageFile, path: Path) -> None:
    """Refuse what OpenCV would misread without a word."""
    if image.is_animated:
        raise InputError(f"{path}: holds several pages; save each frame as its own file")
    tags = image.tag_v2
    planes = tags.get(ExifTags.Base.PlanarConfiguration) == 2 and len(image.getbands()) > 1
    inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    if (planes or inverted) and max(tags.get(ExifTags.Base.BitsPerSample, (1,))) > 8:
        raise InputError(f"{path}: a 16-bit TIFF with colour planes, or with 0 for white; save it as PNG")


def _is_whole(contents: bytes, format_name: str | None) -> bool:
    """Whether the closing marker is there. A JPEG whose end is still zeros decodes without complaint."""
    if format_name == "JPEG":
        end = contents.rfind(b"\xff\xd9")
        # An EXIF thumbnail has an end of its own, after which the picture's own scan starts.
        return end > 0 and contents.find(b"\xff\xda\x00", end, end + JPEG_HEADER_BYTES) < 0
    return format_name != "PNG" or contents.rfind(b"IEND") > 0


def _camera_depth(path: Path, pixels: NDArray[Any]) -> int:
    """The fewest bits that hold this frame and its camera's others, so that a dark frame stays dark."""
    camera, age = _camera_of(pixels), time.monotonic() // DEPTH_SAMPLE_S
    peaks = [peak for other, peak in _sample_peaks(path.parent.absolute(), age) if other == camera]
    return next(depth for depth in BIT_DEPTHS if not max([int(pixels.max()), *peaks]) >> depth)


def _camera_of(pixels: NDArray[Any]) -> tuple[int, int]:
    """What one camera's frames share: their width, and the lowest bit that they use."""
    used = int(np.bitwise_or.reduce(pixels, axis=None))
    return pixels.shape[1], used & -used


@lru_cache(maxsize=64)
def _sample_peaks(folder: Path, _age: float) -> list[tuple[tuple[int, int], int]]:
    frames = [file for file in list_files(folder, deep=False) if is_image_name(file.name)]
    peaks = []
    for index in np.linspace(0, len(frames) - 1, min(DEPTH_SAMPLE, len(frames)), dtype=int):
        with suppress(InputError):
            pixels = _decode(frames[index], grey=False)
            peaks.append((_camera_of(pixels), int(pixels.max())))
    return peaks


def find_images(path: Path, deep: bool = True) -> list[Path]:
    """The frames in a folder, in natural order and without masks; or the one file that `path` names."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder")
    pictures = [file for file in list_files(path, deep) if is_image_name(file.name)]
    masks = find_masks(pictures, path, looks_like_mask)
    if frames := [picture for picture in pictures if picture not in masks]:
        return frames
    raise InputError(f"{path}: holds {'only masks' if masks else 'no PNG, JPEG, BMP or TIFF pictures'}")


def looks_like_mask(path: Path) -> bool | None:
    """Whether a picture was painted rather than taken: flat, with few greys. None if it is damaged."""
    try:
        with open_image(path) as image:
            levels = np.asarray(image if len(image.getbands()) == 1 else image.convert("L"))
    except InputError:
        return None
    if np.mean(levels[:, 1:] == levels[:, :-1]) < MASK_FLAT_SHARE:
        return False
    if levels.dtype != np.uint8:
        return len(np.unique(levels)) <= MASK_LEVELS
    greys = cv2.inRange(levels, np.array(32), np.array(223))
    few = sum(map(bool, Image.fromarray(levels).histogram())) <= MASK_LEVELS
    return few or not cv2.erode(greys, np.ones((SOFT_EDGE_PX, SOFT_EDGE_PX), np.uint8)).any()
