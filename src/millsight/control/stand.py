"""How a strip without tension walks sideways in a stand: y'' = a y + b S.

y is the offset towards the operator and S the tilt, the operator side's gap less the drive side's,
both in mm. This is a first-order derivation that has not been checked against a mill.
"""

from pydantic import PositiveFloat

from millsight.core.settings import Settings


class Stand(Settings):
    """A rolling stand and the strip in it."""

    force_mn: PositiveFloat
    mill_modulus_mn_mm: PositiveFloat
    plastic_modulus_mn_mm: PositiveFloat
    screw_span_m: PositiveFloat
    width_m: PositiveFloat
    exit_thickness_mm: PositiveFloat

    def coefficients(self, speed_m_s: float) -> tuple[float, float]:
        """(a, b), both in 1/s²."""
        span, modulus = self.screw_span_m, self.mill_modulus_mn_mm
        stiffening = 1 + self.plastic_modulus_mn_mm * self.width_m**2 / (3 * modulus * span**2)
        b = 1000 * speed_m_s**2 / (self.exit_thickness_mm * span * stiffening)
        # An offset loads one screw more than the other, and the stand's stretch tilts the gap.
        tilt_per_offset = 4 * self.force_mn / (modulus * 1000 * span)
        return b * tilt_per_offset, b
