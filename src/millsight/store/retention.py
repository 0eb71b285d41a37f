"""Removing what is too old, or does not fit."""

import shutil
import threading
from itertools import accumulate
from pathlib import Path

from sqlalchemy import Executable, delete, exists, func, select

from millsight.store.database import Database
from millsight.store.evidence import CLIPS, CROPS, EVIDENCE, FRAMES, reviewed_keys
from millsight.store.schema import alarms, faults, measurements, passes, slabs
from millsight.store.settings import StoreSettings

GIGABYTE = 1e9
DAY_S = 86400
ROW_BYTES = {"sqlite": 90, "postgresql": 190}
"""A measurement with every value, and its index. Files do not shrink, so their size cannot be the guide."""
ROWS_AT_ONCE = 5000
"""Few enough that the writer never waits long for a deletion."""
WORTH = {FRAMES: 1, CLIPS: 30, CROPS: 30}
"""When space is short, a day-old slab's frames go with a clip or a crop of this many days."""
SETTLED_S = 3600
"""Evidence older than this no longer grows, so its size is remembered."""


class Retention:
    def __init__(
        self, folder: Path, settings: StoreSettings, database: Database, stop: threading.Event
    ) -> None:
        self._folder = folder
        self._settings = settings
        self._database = database
        self._stop = stop
        self._sizes: dict[Path, int] = {}
        self._measurement_bytes = 0.0

    def sweep(self, now_s: float) -> None:
        """Trim the database, and then the evidence even if the database is away: that may cure it."""
        try:
            self._trim_database(now_s - self._settings.max_age_days * DAY_S)
        finally:
            self._trim_evidence(now_s)

    def _trim_database(self, oldest_s: float) -> None:
        row_bytes = ROW_BYTES[self._database.engine.name]
        room = self._settings.max_size_gb * GIGABYTE / 2 / row_bytes
        newer = func.sum(passes.c.frames).over(order_by=passes.c.at_s.desc())
        totals = select(passes.c.end_s, newer.label("rows")).subquery()
        with self._database.transaction() as connection:
            full_s = connection.scalar(select(func.max(totals.c.end_s)).where(totals.c.rows > room))
            self._measurement_bytes = row_bytes * min(connection.scalar(func.sum(passes.c.frames)) or 0, room)
        self._trim_measurements(max(oldest_s, full_s or 0))
        self._run(delete(passes).where(passes.c.at_s < oldest_s))
        self._run(delete(alarms).where(alarms.c.at_s < oldest_s))
        decided = exists().where(faults.c.slab_id == slabs.c.id, faults.c.decision.is_not(None))
        self._run(delete(slabs).where(slabs.c.at_s < oldest_s, slabs.c.reviewed_s.is_(None), ~decided))

    def _trim_measurements(self, until_s: float) -> None:
        name, at_s = measurements.c.camera, measurements.c.at_s
        camera = ""
        while camera := self._next_camera(camera):
            oldest = select(at_s).where(name == camera, at_s <= until_s).order_by(at_s).limit(ROWS_AT_ONCE)
            while self._run(delete(measurements).where(name == camera, at_s.in_(oldest))):
                if self._stop.wait(0.02):
                    return

    def _next_camera(self, after: str) -> str:
        """One step along the index, where DISTINCT would read every row."""
        with self._database.transaction() as connection:
            name = measurements.c.camera
            return connection.scalar(select(func.min(name)).where(name > after)) or ""

    def _run(self, statement: Executable) -> int:
        with self._database.transaction() as connection:
            return connection.execute(statement).rowcount

    def _trim_evidence(self, now_s: float) -> None:
        ages_s = {
            path: now_s - path.stat().st_mtime
            for kind in WORTH
            for path in (self._folder / EVIDENCE / kind).glob("[!.]*")
        }
        sizes = {path: self._sizes.get(path) or _size(path) for path in ages_s}
        self._sizes = {path: size for path, size in sizes.items() if ages_s[path] > SETTLED_S}
        used = sum(sizes.values())
        room = min(
            self._settings.max_size_gb * GIGABYTE - self._measurement_bytes,
            used + shutil.disk_usage(self._folder).free - self._settings.min_free_gb * GIGABYTE,
        )
        # Reviewed slabs are the plant's labels, and never expire. The newest also go last, but they get
        # only half of the room, or in time they would leave none for the slabs still to be reviewed.
        keys = reviewed_keys(self._folder)
        reviewed = sorted((path for path in ages_s if path.name in keys), key=ages_s.__getitem__)
        totals = accumulate(sizes[path] for path in reviewed)
        last_to_go = {path for path, total in zip(reviewed, totals, strict=True) if total <= room / 2}

        def worth(path: Path) -> tuple[bool, float]:
            return path in last_to_go, -ages_s[path] / WORTH[path.parent.name]

        for path in sorted(ages_s, key=worth):
            expired = ages_s[path] > self._settings.max_age_days * DAY_S and path.name not in keys
            if used > room or expired:
                _remove(path)
                used -= sizes[path]


def _size(path: Path) -> int:
    files = path.rglob("[!.]*.*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink()
