"""A camera's pictures, on which settings are tried."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.core.signals import Signals
from millsight.formats.models import Model
from millsight.formats.signals.settings import SignalLogSettings
from millsight.store.database import NotFound
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Measurement
from millsight.strip.settings import StripSettings

REST_STILLS = 90


@dataclass(frozen=True)
class Still:
    number: int
    time_s: float | None
    jpeg: bytes

    def picture(self) -> Picture:
        picture = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert picture is not None
        return picture


class Bench(ABC):
    live: bool
    model: Model
    settings: StripSettings | None
    """As last saved."""
    loading = False
    log_name: str | None = None
    columns: list[str] | None = None
    """Of a recording's signal log."""

    @abstractmethod
    def save(self, settings: StripSettings) -> Path: ...

    @abstractmethod
    def stills(self) -> list[Still]: ...

    @abstractmethod
    def signals(self, still: Still, settings: SignalLogSettings) -> Signals | None: ...

    @abstractmethod
    def in_sequence(self, still: Still, settings: StripSettings) -> Measurement | None:
        """What a gauge with these settings said when it had seen the frames before, if one has."""

    def refresh(self) -> None:  # noqa: B027
        """Take in what is new."""

    def still(self, number: int) -> Still:
        """The nearest that is held."""
        if stills := self.stills():
            return min(stills, key=lambda still: abs(still.number - number))
        raise NotFound("there is no picture yet")

    def measure(self, still: Still, settings: StripSettings, signals: Signals | None) -> Measurement:
        if measured := self.in_sequence(still, settings):
            return measured
        return StripGauge(settings, self.model).measure(still.picture(), None, signals)

    def edge_at_rest_px(self, still: Still, settings: StripSettings) -> float:
        """Where the edge would be in this picture without the camera's shake: a `setpoint_px`."""
        result = StripGauge(settings, self.model).measure(still.picture(), None)
        if (edge_px := result.edge_px) is None:
            raise InputError("there is no edge in this picture")
        if still.time_s is None or settings.reference_roi is None:
            return edge_px
        stills = self.stills()
        before = [other for other in stills if other.number <= still.number]
        after = [other for other in reversed(stills) if other.number >= still.number]
        gauge = StripGauge(with_setpoint(settings, edge_px), self.model)
        # The gauge learns the rest on its way to this picture, backwards if more pictures follow it.
        for other in max(before, after, key=len)[-REST_STILLS:]:
            result = gauge.measure(other.picture(), -abs((other.time_s or 0) - still.time_s))
        if result.setpoint_px is None or result.edge_px is None:
            raise InputError(f"the shake cannot be removed from this picture ({result.status}): try another")
        return result.edge_px - (result.setpoint_px - edge_px)


def with_setpoint(settings: StripSettings, setpoint_px: float) -> StripSettings:
    return settings.model_copy(update={"setpoint_px": setpoint_px, "fixed_width": True})
