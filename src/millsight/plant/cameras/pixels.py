"""GenICam pixel formats, as 8-bit pictures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from millsight.core.geometry import Picture
from millsight.formats.images import to_8_bit


@dataclass(frozen=True)
class PixelFormat:
    bits: int
    """That a pixel takes up in the buffer."""
    unpack: Callable[[Picture], Picture]
    """From rows of bytes to rows of each pixel's highest eight bits."""

    def row_bytes(self, width: int) -> int:
        return width * self.bits // 8

    def picture(self, buffer: bytes | memoryview, width: int, rows: int, padding: int = 0) -> Picture:
        """A copy of the first `rows` rows, each of which is followed by `padding` bytes."""
        size = self.row_bytes(width)
        lines = np.frombuffer(buffer, np.uint8, rows * (size + padding)).reshape(rows, size + padding)
        return self.unpack(lines[:, :size].copy())


def _words(depth: int) -> PixelFormat:
    return PixelFormat(16, lambda lines: to_8_bit(lines.view("<u2"), depth))


def _bit_stream(depth: int) -> PixelFormat:
    """Pixels follow each other with no spare bits, lowest bit first."""
    size = np.lcm(depth, 8) // 8

    def unpack(lines: Picture) -> Picture:
        groups = lines.reshape(len(lines), -1, size)
        pixels = []
        for first_bit in range(depth - 8, 8 * size, depth):
            byte, shift = divmod(first_bit, 8)
            low = groups[..., byte] >> shift
            pixels.append(low | groups[..., byte + 1] << 8 - shift if shift else low)
        return np.stack(pixels, axis=-1).reshape(len(lines), -1)

    return PixelFormat(depth, unpack)


# GigE Vision's older packing: the high bits of two pixels, on either side of a byte of their low bits.
_PAIRS = PixelFormat(12, lambda lines: lines.reshape(len(lines), -1, 3)[..., ::2].reshape(len(lines), -1))

PIXEL_FORMATS = {
    "Mono8": PixelFormat(8, lambda lines: lines),
    **{f"Mono{depth}": _words(depth) for depth in (10, 12, 14, 16)},
    "Mono10p": _bit_stream(10),
    "Mono12p": _bit_stream(12),
    "Mono10Packed": _PAIRS,
    "Mono12Packed": _PAIRS,
    "RGB8": PixelFormat(24, lambda lines: lines.reshape(len(lines), -1, 3)),
}
