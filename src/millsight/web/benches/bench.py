"""A camera's pictures, on which settings are tried."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from millsight.core.geometry import Picture
from millsight.core.signals import Signals
from millsight.formats.models import Model
from millsight.formats.signals.settings import SignalLogSettings
from millsight.store.database import NotFound
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Measurement
from millsight.strip.settings import StripSettings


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
