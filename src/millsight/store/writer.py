"""Queues in front of the database, so that nobody who has a result waits for it."""

import json
import logging
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Executable

from millsight.store import schema
from millsight.store.database import Database, RefusedRows
from millsight.store.journal import Journal

log = logging.getLogger(__name__)

MAX_WAITING = 200_000
"""In each queue: half an hour of four cameras, in about 100 MB."""
BATCH = 500
"""Rows in a transaction. Preparing more would keep the PLC's threads from the interpreter."""

Write = tuple[Executable, dict[str, Any]]


class Writer:
    """Any thread may add; one thread calls `write`. Past the limit the newest are dropped, and counted."""

    def __init__(self, database: Database, journal: Journal) -> None:
        self._database = database
        self._journal = journal
        self._insert_measurement = database.insert_new(schema.measurements)
        self._measurements: deque[dict[str, Any]] = deque()
        self._events: deque[Write] = deque()
        self._counting = threading.Lock()
        self.dropped = 0
        self.answered_s = time.monotonic()

    @property
    def waiting(self) -> int:
        return len(self._measurements) + len(self._events) + len(self._journal.entries)

    def add_measurement(self, row: dict[str, Any]) -> None:
        self._add(self._measurements, row)

    def add(self, statement: Executable, row: dict[str, Any] | None = None) -> None:
        """Queue a statement that does no harm if it runs twice."""
        self._add(self._events, (statement, row or {}))

    def write(self) -> None:
        """Commit what is waiting. On a StoreError the rest stays queued."""
        while self._journal.entries:
            with suppress(FileNotFoundError):  # Somebody removed it, which must not stop the rest.
                self._write_entry(self._journal.entries[0])
            self._journal.entries.popleft()
        self._write_batch()  # Even if it is empty: a dead database shows at once.
        while len(self._measurements) >= BATCH or len(self._events) >= BATCH:
            self._write_batch()

    def _add(self, queue: deque[Any], item: object) -> None:
        if len(queue) < MAX_WAITING:
            queue.append(item)
        else:
            self._drop(1)

    def _drop(self, count: int) -> None:
        with self._counting:
            self.dropped += count

    def _write_entry(self, entry: Path) -> None:
        try:
            with self._database.transaction() as connection:
                for name, rows in json.loads(entry.read_bytes()).items():
                    if rows:
                        connection.execute(self._database.insert_new(schema.metadata.tables[name]), rows)
        except (RefusedRows, ValueError) as error:
            log.error("%s is set aside: %s", entry, error)
            entry.rename(entry.with_suffix(".refused"))
            self._drop(1)
        else:
            entry.unlink()

    def _write_batch(self) -> None:
        events, rows = _oldest(self._events), _oldest(self._measurements)
        try:
            with self._database.transaction() as connection:
                for statement, row in events:
                    connection.execute(statement, row)
                if rows:
                    connection.execute(self._insert_measurement, rows)
        except RefusedRows as error:
            log.error("%d rows are lost: %s", len(events) + len(rows), error)
            self._drop(len(events) + len(rows))
        for queue, written in ((self._events, events), (self._measurements, rows)):
            for _ in written:
                queue.popleft()
        self.answered_s = time.monotonic()


def _oldest(queue: deque[Any]) -> list[Any]:
    """By index, because iterating fails when another thread appends."""
    return [queue[index] for index in range(min(len(queue), BATCH))]
