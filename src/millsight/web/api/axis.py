"""How a strip camera's `error_mm` is to be read."""

from dataclasses import dataclass

from millsight.core.geometry import Side
from millsight.strip.settings import Limits, StripSettings


@dataclass(frozen=True)
class Axis:
    operator_sign: int | None
    """Times `error_mm`, the offset towards the operator. None until `operator_side` is set."""
    operator_side: Side | None
    limits: Limits

    @classmethod
    def of(cls, settings: StripSettings) -> Axis:
        sign = settings.operator_sign if settings.operator_side else None
        return cls(sign, settings.operator_side, settings.limits)
