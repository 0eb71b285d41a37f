"""The `[strip]` table of `camera.toml`."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box, Side
from millsight.core.settings import Settings
from millsight.formats.signals import SignalLogSettings

MIN_REGION_PX = 16

Point = tuple[float, float]


class Perspective(Settings):
    """Four points in the plane of the strip, no three of them on a line."""

    picture_px: tuple[Point, Point, Point, Point]
    """Where they are in the picture, as (x, y)."""
    plane_mm: tuple[Point, Point, Point, Point]
    """Where they are in the mill, as (along the rolling direction, across it)."""


class Limits(Settings):
    """Distances from the setpoint that reports, pages and alarms act on."""

    warning_mm: PositiveFloat = 30.0
    alarm_mm: PositiveFloat = 60.0
    guide_mm: PositiveFloat = 100.0
    """Where the strip touches a side guide."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not self.warning_mm <= self.alarm_mm <= self.guide_mm:
            raise ValueError("warning_mm, alarm_mm and guide_mm must rise in that order")
        return self


class StripSettings(Settings):
    """One strip camera. Regions are given in the picture as a player shows it."""

    mm_per_px: PositiveFloat | None = None
    """The scale across the strip. Give this or `perspective`."""
    perspective: Perspective | None = None
    strip_side: Side
    """The side of the edge on which the steel lies."""
    edge_roi: Box
    """Where the edge may be."""
    reference_roi: Box | None = None
    """Fixed structure. Omit it for a rigid camera."""
    far_edge_roi: Box | None = None
    """Where the strip's other edge may be, if it is in view."""
    operator_side: Side | None = None
    """The side of the picture on which the operator is. The pulpit and steering need it."""
    setpoint_px: float | None = None
    """`edge_px` of a centred strip of `setpoint_width_mm`, used until the guides centre one."""
    setpoint_width_mm: PositiveFloat | None = None
    fixed_width: bool = False
    """Every strip has the same width, so `setpoint_px` holds without a `width_mm` signal."""
    camber_length_m: PositiveFloat = 5.0
    """The length of strip over which camber is given."""
    bit_depth: int | None = Field(default=None, ge=8, le=16)
    """How many bits of a 16-bit still the camera fills. By default the folder's pictures settle it."""
    limits: Limits = Limits()
    signals: SignalLogSettings = Field(default_factory=SignalLogSettings)

    @property
    def regions(self) -> dict[str, Box]:
        """The regions that are set, by their keys."""
        names = ("edge_roi", "reference_roi", "far_edge_roi")
        return {name: box for name in names if (box := getattr(self, name))}

    @property
    def operator_sign(self) -> int:
        """1 if a positive `error_mm` is towards the operator, -1 if it is towards the drive side."""
        if self.operator_side is None:
            raise ConfigError("set operator_side in [strip]: it has no default, as a wrong sign is dangerous")
        return -1 if self.operator_side is self.strip_side else 1

    def check_fits(self, width: int, height: int) -> None:
        """Refuse a picture that does not hold every region."""
        for name, box in self.regions.items():
            if box.right > width or box.bottom > height:
                raise ConfigError(
                    f"{name} reaches ({box.right}, {box.bottom}), outside the {width}x{height} picture"
                )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.mm_per_px is None) == (self.perspective is None):
            raise ValueError("give the scale as either mm_per_px or perspective")
        for name, box in self.regions.items():
            if min(box.x, box.y) < 0 or min(box.width, box.height) < MIN_REGION_PX:
                raise ValueError(f"{name} needs x and y of 0 or more, and sides of {MIN_REGION_PX} or more")
        if self.operator_side and self.operator_side.horizontal != self.strip_side.horizontal:
            raise ValueError(f"operator_side must be {self.strip_side} or {self.strip_side.opposite}")
        if self.setpoint_px is not None and not (self.fixed_width or self.setpoint_width_mm):
            raise ValueError(
                "setpoint_px needs setpoint_width_mm (with a width_mm signal) or fixed_width = true: "
                "one edge cannot tell a wider strip from an offset"
            )
        return self


class CameraFile(Settings):
    """A whole `camera.toml`."""

    strip: StripSettings
