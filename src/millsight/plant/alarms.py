"""The alarms that the pulpit shows."""

import threading
import time
import uuid
from dataclasses import replace

from millsight.control.alarms import AlarmEvent, AlarmKind
from millsight.plant.logs import part_log
from millsight.plant.metrics import Metrics
from millsight.plant.views import ActiveAlarm
from millsight.store.store import Store

MAX_SHOWN = 100
"""Where nobody acknowledges alarms, the oldest past ones are left to the store."""


class AlarmList:
    """An alarm stays until its cause has gone and somebody has acknowledged it."""

    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store, self._metrics = store, metrics
        self._lock = threading.Lock()
        self._alarms: dict[str, ActiveAlarm] = {}

    def shown(self) -> list[ActiveAlarm]:
        """Newest first."""
        with self._lock:
            return list(reversed(self._alarms.values()))

    def apply(self, source: str, event: AlarmEvent, subject: str | None) -> None:
        if not event.active:
            self.clear(source, event.kind)
            return
        alarm = ActiveAlarm(uuid.uuid4().hex, source, event.kind, event.message, time.time())
        with self._lock:
            self._store.raise_alarm(alarm.id, source, alarm.kind, alarm.text, alarm.raised, subject)
            self._alarms[alarm.id] = alarm
            if len(self._alarms) > MAX_SHOWN and (past := next(filter(_over, self._alarms.values()), None)):
                del self._alarms[past.id]
        self._metrics.alarms.labels(source, event.kind).inc()
        part_log(source).warning("alarm: %s", event.message)

    def clear(self, source: str, kind: AlarmKind | None = None) -> None:
        """The cause of one kind of alarm, or of all of a camera's, has gone."""
        now = time.time()
        with self._lock:
            for alarm in list(self._alarms.values()):
                if alarm.source == source and kind in (alarm.kind, None) and not _over(alarm):
                    self._store.clear_alarm(alarm.id, now)
                    self._update(replace(alarm, cleared=now))

    def acknowledge(self, alarm_id: str, who: str) -> None:
        with self._lock:
            self._store.acknowledge_alarm(alarm_id, who, time.time())
            if alarm := self._alarms.get(alarm_id):
                self._update(replace(alarm, acknowledged_by=who))

    def _update(self, alarm: ActiveAlarm) -> None:
        self._alarms[alarm.id] = alarm
        if _over(alarm) and alarm.acknowledged_by:
            del self._alarms[alarm.id]


def _over(alarm: ActiveAlarm) -> bool:
    return alarm.cleared is not None or alarm.kind is AlarmKind.SLAB_TO_GRIND
