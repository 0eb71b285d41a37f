"""A slab's verdict is stored first and reported second, so that none reported can be lost."""

import time
from collections import deque
from contextlib import suppress

from millsight.control.alarms import slab_alarm
from millsight.plant.logs import part_log
from millsight.plant.outlets import Outlets
from millsight.plant.settings import SlabLineSettings
from millsight.plant.views import RecentSlab
from millsight.slab.results import SlabResult
from millsight.store.evidence import SlabPictures
from millsight.store.store import StoreError

RECENT = 8
MAX_UNSTORED = 100
RETRY_S = 1.0
HOLD_S = 0.2
"""A verdict stands at least this long, so that a PLC that polls sees each of a backlog."""


class Verdicts:
    def __init__(self, line: SlabLineSettings, outlets: Outlets) -> None:
        self.recent: deque[RecentSlab] = deque(maxlen=RECENT)
        self.problem: str | None = None
        self._line, self._outlets = line, outlets
        self._log = part_log(line.name)
        self._unstored: deque[tuple[SlabResult, str, float, SlabPictures]] = deque(maxlen=MAX_UNSTORED)
        self._retry_at = 0.0
        self.marks = outlets.store.folder / "finished-folders"
        """Holds a file for each slab of the watched folder that has its verdict."""

    def add(self, result: SlabResult, setup_id: str, pictures: SlabPictures) -> None:
        if len(self._unstored) == MAX_UNSTORED:
            self._log.error(
                "slab %s: its verdict could not be stored, and is given up", self._unstored[0][0].slab
            )
        self._unstored.append((result, setup_id, time.time(), pictures))

    def report(self) -> None:
        while self._unstored and time.monotonic() >= self._retry_at:
            result, _, at_s, _ = self._unstored[0]
            try:
                key = self._outlets.store.save_slab(*self._unstored[0])
            except StoreError as error:
                if not self.problem:
                    self._log.error("verdicts are held back until they can be stored: %s", error)
                self.problem, self._retry_at = f"verdicts are held back: {error}", time.monotonic() + RETRY_S
                return
            self.problem = None
            self._unstored.popleft()
            self._publish(result)
            self.recent.appendleft(RecentSlab(key, result.slab, result.verdict, len(result.faults), at_s))
            time.sleep(HOLD_S)

    def _publish(self, result: SlabResult) -> None:
        outlets, line, faults = self._outlets, self._line.name, len(result.faults)
        self._mark_finished(result.slab)
        outlets.tags.publish_slab(line, result.slab, result.verdict, faults, result.uninspected_mm)
        outlets.metrics.slabs.labels(result.verdict).inc()
        self._log.info("slab %s: %s", result.slab, "; ".join((result.verdict, *result.reasons)))
        if event := slab_alarm(result.slab, result.verdict, faults):
            outlets.alarms.apply(line, event, result.slab)

    def _mark_finished(self, slab: str) -> None:
        if folder := self._line.folder:
            with suppress(OSError):  # At worst the slab is inspected again after a restart.
                self.marks.mkdir(exist_ok=True)
                (self.marks / slab).touch()
                for mark in self.marks.iterdir():
                    if not (folder / mark.name).exists():
                        mark.unlink()
