"""The live service: cameras in; PLC links, alarms and the store out."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from millsight.plant import instruments
from millsight.plant.alarms import AlarmList
from millsight.plant.logs import part_log
from millsight.plant.metrics import Metrics
from millsight.plant.outlets import Outlets
from millsight.plant.plc.links import Links
from millsight.plant.process import CameraProcess, running
from millsight.plant.settings import PlantSettings
from millsight.plant.slab_line import SlabLine
from millsight.plant.strip_station import StripStation
from millsight.plant.views import ActiveAlarm, Health, RecentSlab
from millsight.store.store import Store

STRIP_TICK_S = 0.01
SLAB_TICK_S = 0.05
AFTER_FAILURE_S = 1.0


class Plant:
    """`with Plant(settings) as plant:` runs everything in the background. Thread-safe."""

    def __init__(self, settings: PlantSettings) -> None:
        self.tags = instruments.live_tags(settings)
        self.links = Links(settings.plc, self.tags)
        self.store = Store(settings.data, settings.store)
        self.strips: dict[str, StripStation] = {}
        self.slab_line: SlabLine | None = None
        metrics = Metrics(self._problems)
        self.registry = metrics.registry
        metrics.store_waiting.set_function(lambda: self.store.health().waiting)
        metrics.store_lost.set_function(lambda: self.store.health().dropped)
        self._alarms = AlarmList(self.store, metrics)
        outlets = Outlets(self.tags, self.store, self._alarms, metrics)
        for camera in settings.strip_camera:
            self.strips[camera.name] = StripStation(camera, settings.provider, outlets)
        if settings.slab_line:
            self.slab_line = SlabLine(settings.slab_line, settings.provider, outlets)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Ports first: a second service on the same file stops before it touches a camera or the store.
            stack.enter_context(self.links)
            stack.enter_context(self.store)
            for name in self.strips:
                stack.callback(self._alarms.clear, name)
            ticks = {name: station.tick for name, station in self.strips.items()}
            stack.enter_context(_repeating(ticks, STRIP_TICK_S))
            if line := self.slab_line:
                stack.callback(line.close)
                stack.enter_context(_repeating({line.name: line.tick}, SLAB_TICK_S))
                stack.enter_context(_repeating({line.name: line.report}, SLAB_TICK_S))
            stack.enter_context(running(self._processes()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def alarms(self) -> list[ActiveAlarm]:
        return self._alarms.shown()

    def acknowledge(self, alarm_id: str, who: str) -> None:
        self._alarms.acknowledge(alarm_id, who)

    def slabs(self) -> list[RecentSlab]:
        """The last verdicts, newest first."""
        return list(self.slab_line.verdicts.recent.copy()) if self.slab_line else []

    def health(self) -> Health:
        """Healthy means fresh results from every camera, and every link and the store working."""
        return Health({part: problem for part, problem in self._problems().items() if problem})

    def _problems(self) -> dict[str, str | None]:
        problems = {name: station.now().problem for name, station in self.strips.items()}
        if line := self.slab_line:
            problems[line.name] = line.verdicts.problem
            problems |= {camera.part: camera.problem for camera in line.cameras.values()}
        problems |= {f"plc.{link}": problem for link, problem in self.links.problems().items()}
        return problems | {"store.database": self.store.health().problem}

    def _processes(self) -> list[CameraProcess]:
        slab_cameras = self.slab_line.cameras.values() if self.slab_line else ()
        return [station.process for station in self.strips.values()] + [c.process for c in slab_cameras]


@contextmanager
def _repeating(parts: dict[str, Callable[[], None]], every_s: float) -> Iterator[None]:
    """Do each part's work on one thread. A part that fails rests for a while, and the others go on."""
    stopping, rests_until = threading.Event(), dict.fromkeys(parts, 0.0)

    def repeat() -> None:
        while not stopping.wait(every_s):
            for part, work in parts.items():
                try:
                    if time.monotonic() >= rests_until[part]:
                        work()
                except Exception:
                    part_log(part).exception("supervision failed, and goes on")
                    rests_until[part] = time.monotonic() + AFTER_FAILURE_S

    thread = threading.Thread(target=repeat, name="supervision", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
