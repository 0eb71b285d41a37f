"""Rows that must not be lost, kept in files until the database has them."""

import json
import os
import threading
import time
import uuid
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from millsight.store.database import StoreError

Rows = dict[str, list[dict[str, Any]]]
"""Rows by the name of their table."""

SPARES = 128
"""Empty entries that hold their disk space in advance: some hours of slabs on a full disk."""
SPARE_BYTES = 65536


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        self.entries = deque(sorted(folder.glob("*.json")))
        """Oldest first. Delete the first, and take it out of here, when its rows are committed."""

    def append(self, rows: Rows) -> None:
        """Return once `rows` are on the disk."""
        try:
            with self._lock:
                spare = next(self._folder.glob("*.spare"), None) or self._new_spare()
                with spare.open("r+b") as file:
                    file.write(json.dumps(rows, default=np.generic.item).encode())
                    file.truncate()
                    os.fsync(file.fileno())
                self.entries.append(spare.rename(self._folder / f"{time.time_ns()}-{spare.stem}.json"))
                self._sync_folder()
        except OSError as error:
            raise StoreError(f"{self._folder}: {error.strerror}") from None

    def reserve(self) -> None:
        """Replace the spares that were used."""
        for _ in range(SPARES - len(list(self._folder.glob("*.spare")))):
            self._new_spare()

    def _new_spare(self) -> Path:
        unfinished = self._folder / f"{threading.get_ident()}.part"
        try:
            unfinished.write_bytes(os.urandom(SPARE_BYTES))  # Zeros take no space on a compressing disk.
            return unfinished.rename(self._folder / f"{uuid.uuid4().hex}.spare")
        finally:
            unfinished.unlink(missing_ok=True)

    def _sync_folder(self) -> None:
        if os.name == "posix":
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
