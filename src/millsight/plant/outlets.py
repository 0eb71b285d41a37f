"""What every camera reports to."""

from dataclasses import dataclass

from millsight.plant.alarms import AlarmList
from millsight.plant.metrics import Metrics
from millsight.plant.plc.live import LiveTags
from millsight.store.store import Store


@dataclass(frozen=True)
class Outlets:
    tags: LiveTags
    store: Store
    alarms: AlarmList
    metrics: Metrics
