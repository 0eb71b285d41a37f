"""What the live service shows of itself. Times are Unix seconds."""

from dataclasses import dataclass

from millsight.control.alarms import AlarmKind
from millsight.control.steering import Advice
from millsight.core.signals import Signals
from millsight.slab.results import SlabVerdict
from millsight.strip.results import Measurement


@dataclass(frozen=True)
class StripNow:
    """A strip camera at this moment. The status is `no_data` once the last frame is too old."""

    measurement: Measurement
    age_s: float | None
    """Of the last measured frame. None if there has been none."""
    advice: Advice
    time_to_guide_s: float | None
    signals: Signals
    problem: str | None

    @property
    def coil_id(self) -> str | None:
        return self.signals.coil_id


@dataclass(frozen=True)
class Preview:
    """A strip camera's recent picture, at full size, with its own measurement."""

    time: float
    jpeg: bytes
    width: int
    height: int
    measurement: Measurement | None


@dataclass(frozen=True)
class ActiveAlarm:
    """An alarm whose cause lasts, or that nobody has acknowledged."""

    id: str
    source: str
    kind: AlarmKind
    text: str
    raised: float
    cleared: float | None = None
    acknowledged_by: str | None = None


@dataclass(frozen=True)
class RecentSlab:
    """A verdict that has been stored and reported."""

    key: str
    """The store's name for it."""
    slab: str
    verdict: SlabVerdict
    faults: int
    at_s: float


@dataclass(frozen=True)
class Health:
    """What is wrong, by the name of the part."""

    problems: dict[str, str]

    @property
    def ok(self) -> bool:
        return not self.problems
