"""A live camera on the commissioning page."""

import itertools
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from millsight.core.signals import Signals
from millsight.formats.signals.settings import SignalLogSettings
from millsight.plant.strip_station import StripStation
from millsight.strip.results import Measurement
from millsight.strip.settings import StripSettings
from millsight.web.benches.bench import Bench, Still

STILLS = 120
"""How far back it can be scrubbed, in the pictures that the page has asked for."""
FRESH_S = 0.8


@dataclass(frozen=True)
class _LiveStill(Still):
    signals: Signals
    settings: StripSettings | None
    measurement: Measurement | None


class LiveBench(Bench):
    live = True

    def __init__(self, station: StripStation) -> None:
        self.model, self.settings = station.model, station.settings
        self._station = station
        self._stills: deque[_LiveStill] = deque(maxlen=STILLS)
        self._numbers = itertools.count()

    def save(self, settings: StripSettings) -> Path:
        self._station.configure(settings)
        self.settings = settings
        return self._station.config

    def stills(self) -> list[Still]:
        return list(self._stills.copy())

    def signals(self, still: Still, settings: SignalLogSettings) -> Signals | None:
        assert isinstance(still, _LiveStill)
        return still.signals

    def in_sequence(self, still: Still, settings: StripSettings) -> Measurement | None:
        assert isinstance(still, _LiveStill)
        return still.measurement if still.settings and dict(still.settings) == dict(settings) else None

    def refresh(self) -> None:
        preview = self._station.preview()
        self.loading = not preview or time.time() - preview.time > FRESH_S
        if preview and not (self._stills and self._stills[-1].time_s == preview.time):
            seen = self._station.now().signals, self.settings, preview.measurement
            self._stills.append(_LiveStill(next(self._numbers), preview.time, preview.jpeg, *seen))
