"""Drawing what the strip gauge saw onto its frames."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from millsight.core.geometry import Box, Picture
from millsight.strip.method import Region
from millsight.strip.results import Measurement, Status
from millsight.strip.settings import Point, StripSettings

Colour = tuple[int, int, int]

# Cold colours, which stand out on glowing steel.
EDGE: Colour = (0, 255, 60)
SETPOINT: Colour = (0, 200, 255)
REGION: Colour = (150, 150, 255)
TEXT: Colour = (255, 255, 255)
LEGEND = "Green: the edge. Blue: the setpoint. Violet: the regions."
SUBPIXEL_BITS = 4


def draw_measurement(
    frame: Picture, settings: StripSettings, measurement: Measurement | None, caption: bool = True
) -> Picture:
    """An RGB copy of `frame` with the regions and, where they are known, the edge and the setpoint."""
    canvas = rgb_copy(frame)
    for box in settings.regions.values():
        draw_box(canvas, box)
    if measurement is None:
        return canvas
    for name, ends in lines(settings, measurement).items():
        draw_line(canvas, ends, EDGE if name == "edge" else SETPOINT)
    if caption:
        draw_text(canvas, reading(measurement))
    return canvas


def lines(settings: StripSettings, measurement: Measurement) -> dict[str, list[Point]]:
    """The ends of the "setpoint" and of the "edge" across `edge_roi`, for those that are known."""
    region = Region(settings.edge_roi, settings.strip_side)
    half_px, slope = region.size[0] / 2, measurement.slope or 0.0
    return {
        name: [region.point(middle_px + slope * along_px, along_px) for along_px in (-half_px, half_px)]
        for name, middle_px in (("setpoint", measurement.setpoint_px), ("edge", measurement.edge_px))
        if middle_px is not None
    }


def reading(measurement: Measurement) -> str:
    """The value, or why there is none."""
    if measurement.status is not Status.OK:
        return measurement.status.reason
    spread = (
        "" if measurement.uncertainty_mm is None else f" \N{PLUS-MINUS SIGN} {measurement.uncertainty_mm:.1f}"
    )
    return f"{measurement.error_mm:+.1f}{spread} mm"


def rgb_copy(frame: Picture) -> Picture:
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) if frame.ndim == 2 else frame.copy()


def draw_box(canvas: Picture, box: Box) -> None:
    cv2.rectangle(canvas, (box.x, box.y), (box.right - 1, box.bottom - 1), REGION, _pen_px(canvas))


def draw_line(canvas: Picture, points: ArrayLike, colour: Colour) -> None:
    fixed = np.rint(np.asarray(points) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [fixed], False, colour, _pen_px(canvas), cv2.LINE_AA, SUBPIXEL_BITS)


def draw_text(canvas: Picture, text: str, corner: tuple[int, int] = (0, 0)) -> None:
    """White on black, from its top left `corner`, moved if need be to stay in the picture."""
    pen_px = _pen_px(canvas)
    font, margin = (cv2.FONT_HERSHEY_SIMPLEX, 0.6 * pen_px), 5 * pen_px
    width, height = (size + 2 * margin for size in cv2.getTextSize(text, *font, 1)[0])
    x, y = max(min(corner[0], canvas.shape[1] - width), 0), max(min(corner[1], len(canvas) - height), 0)
    Box(x, y, width, height).crop(canvas)[:] //= 4
    cv2.putText(canvas, text, (x + margin, y + height - margin), *font, TEXT, 1, cv2.LINE_AA)


def _pen_px(canvas: Picture) -> int:
    return max(round(min(canvas.shape[:2]) / 500), 1)
