"""What the live service writes its results into."""

import hashlib
import json
import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Self

from pydantic import BaseModel
from sqlalchemy import update

from millsight.slab.results import SlabFault, SlabResult
from millsight.store import schema
from millsight.store.database import WAIT_S, Database, StoreError
from millsight.store.evidence import Clip, SlabPictures
from millsight.store.journal import Journal
from millsight.store.models import Models
from millsight.store.retention import Retention
from millsight.store.settings import StoreSettings
from millsight.store.strip_log import StripLog
from millsight.store.writer import Writer

__all__ = ["Store", "StoreError", "StoreHealth"]

log = logging.getLogger(__name__)

RELEASE = version("millsight")
FAULT_COLUMNS = [field.name for field in fields(SlabFault) if field.name in schema.faults.columns]
WRITE_EVERY_S = 0.25
SWEEP_EVERY_S = 60.0
NEAR_MISSES = 5
NEAR_SHARE = 0.5
"""A reviewer is shown that many of a slab's worst candidates, if they reach this share of the threshold."""
CLIP_SLACK_S = 2.0
"""Pictures are held this much longer than a clip needs, in case it is cut late."""


@dataclass(frozen=True)
class StoreHealth:
    problem: str | None
    waiting: int
    """Rows that are not in the database yet."""
    dropped: int
    """Rows that never will be."""

    @property
    def ok(self) -> bool:
        return self.problem is None


class Store:
    """Thread-safe. Only `save_slab` waits for the disk, and nothing waits for the database."""

    def __init__(self, folder: Path, settings: StoreSettings) -> None:
        self.folder = folder
        self.database = Database(folder, settings)
        self.models = Models(folder / "models")
        self._settings = settings
        self._journal = Journal(folder / "journal")
        self._writer = Writer(self.database, self._journal)
        self._stop = threading.Event()
        self._retention = Retention(folder, settings, self.database, self._stop)
        self._logs: dict[str, StripLog] = {}
        self._setups: dict[str, dict[str, object]] = {}
        self._clips_due: deque[tuple[float, str, float, StripLog]] = deque()
        self._problems: dict[Callable[[], None], str] = {}
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="store", daemon=True)
            for job in (
                (self._writer.write, WRITE_EVERY_S),
                (self._save_clips, WRITE_EVERY_S),
                (self._sweep, SWEEP_EVERY_S),
            )
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for strip_log in self._logs.values():
            strip_log.end_pass()
        self._stop.set()
        deadline = time.monotonic() + WAIT_S
        for thread in self._threads:
            thread.join(deadline - time.monotonic())
        if waiting := self._writer.waiting:
            log.warning("%d rows did not reach the database; slab verdicts wait in the journal", waiting)
        self.database.engine.dispose()

    def health(self) -> StoreHealth:
        problem = self._problems.get(self._writer.write)
        if problem is None and time.monotonic() - self._writer.answered_s > WAIT_S:
            problem = "database: it does not answer"
        return StoreHealth(problem, self._writer.waiting, self._writer.dropped)

    def flush(self, timeout_s: float) -> bool:
        """Wait until everything added so far is committed."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if not self._writer.waiting:
                return True
            time.sleep(0.02)
        return False

    def add_setup(self, model_digest: str, settings: BaseModel) -> str:
        """Record what produces results, and return the id that they name it by."""
        row = {"release": RELEASE, "model_digest": model_digest, "settings": settings.model_dump(mode="json")}
        setup_id = hashlib.sha256(json.dumps(row, sort_keys=True).encode()).hexdigest()[:32]
        self._setups[setup_id] = {"id": setup_id, **row}
        self._writer.add(self.database.insert_new(schema.setups), self._setups[setup_id])
        return setup_id

    def strip_log(self, camera: str, setup_id: str, operator_sign: int | None) -> StripLog:
        """A new log for `camera`, in place of its last one."""
        if camera in self._logs:
            self._logs[camera].end_pass()
        pictures_s = self._settings.clip_before_s + self._settings.clip_after_s + CLIP_SLACK_S
        self._logs[camera] = StripLog(
            camera, setup_id, operator_sign, self.database, self._writer, pictures_s
        )
        return self._logs[camera]

    def raise_alarm(
        self, alarm_id: str, source: str, kind: str, message: str, at_s: float, subject: str | None = None
    ) -> None:
        """`source` is a camera, whose pictures around `at_s` are then saved; `subject` is a coil or slab."""
        strip_log = self._logs.get(source)
        row = {"id": alarm_id, "source": source, "kind": kind, "message": message, "at_s": at_s}
        row |= {"subject": subject, "setup_id": strip_log and strip_log.setup_id}
        self._writer.add(self.database.insert_new(schema.alarms), row)
        if strip_log:
            self._clips_due.append(
                (time.monotonic() + self._settings.clip_after_s, alarm_id, at_s, strip_log)
            )

    def clear_alarm(self, alarm_id: str, at_s: float) -> None:
        self._update_alarm(alarm_id, cleared_s=at_s)

    def acknowledge_alarm(self, alarm_id: str, user: str, at_s: float) -> None:
        self._update_alarm(alarm_id, acknowledged_s=at_s, acknowledged_by=user)

    def save_slab(self, result: SlabResult, setup_id: str, at_s: float, pictures: SlabPictures) -> str:
        """Return the slab's key once its verdict would survive a power cut. Report it only then."""
        found = [(fault, "found") for fault in result.faults]
        for rank, fault in enumerate(result.near_misses):
            near = rank < NEAR_MISSES and fault.score >= NEAR_SHARE * result.threshold
            found.append((fault, "near_miss" if near else "minor"))
        faults = [
            {"slab_id": pictures.key, "number": -number if origin == "minor" else number, "origin": origin}
            | {name: getattr(fault, name) for name in FAULT_COLUMNS}
            for number, (fault, origin) in enumerate(found, 1)
        ]
        slab = {
            name: getattr(result, name)
            for name in ("slab", "verdict", "uninspected_mm", "length_mm", "threshold")
        }
        slab |= {"id": pictures.key, "at_s": at_s, "faults": len(result.faults), "setup_id": setup_id}
        slab["layout"] = {
            "reasons": result.reasons,
            "seen": [asdict(patch) for patch in result.seen],
            "uninspected": [asdict(patch) for patch in result.uninspected],
        }
        self._journal.append({"setups": [self._setups[setup_id]], "slabs": [slab], "faults": faults})
        for number, (fault, origin) in enumerate(found, 1):
            if origin != "minor":
                pictures.add_crop(number, fault.crop)
        return pictures.key

    def log_change(self, who: str, what: str) -> None:
        log.info("%s: %s", who, what)
        row = {"id": uuid.uuid4().hex, "at_s": time.time(), "who": who, "what": what}
        self._writer.add(self.database.insert_new(schema.changes), row)

    def _update_alarm(self, alarm_id: str, **values: object) -> None:
        self._writer.add(update(schema.alarms).where(schema.alarms.c.id == alarm_id).values(values))

    def _repeat(self, job: Callable[[], None], every_s: float) -> None:
        """Run `job` until the store closes, and once more then. A problem is logged when it is new."""
        while True:
            last = self._stop.is_set()
            try:
                job()
                if self._problems.pop(job, None):
                    log.info("the store works again")
            except Exception as error:  # A thread that ended here would lose every later result.
                if self._problems.get(job) != str(error):
                    log.warning("store: %s", error, exc_info=not isinstance(error, StoreError | OSError))
                self._problems[job] = str(error)
            if last:
                return
            self._stop.wait(every_s)

    def _save_clips(self) -> None:
        while self._clips_due and (self._clips_due[0][0] <= time.monotonic() or self._stop.is_set()):
            _, alarm_id, at_s, strip_log = self._clips_due.popleft()
            span_s = at_s - self._settings.clip_before_s, at_s + self._settings.clip_after_s
            if pictures := strip_log.pictures(*span_s):
                Clip(self.folder, alarm_id).save(pictures)

    def _sweep(self) -> None:
        if not self._stop.is_set():
            with suppress(OSError):  # On a full disk, which the sweep may cure.
                self._journal.reserve()
            self._retention.sweep(time.time())
