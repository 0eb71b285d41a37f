"""Keeping finished results on disk, so that an interrupted run goes on where it stopped."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from millsight.batch.pools import Pending
from millsight.batch.release import release
from millsight.core.errors import InputError, MillsightError
from millsight.formats.files import discard_unfinished

log = logging.getLogger(__name__)


def _no_files(item: Any) -> Iterable[Path]:
    return ()


@dataclass(frozen=True)
class Resume:
    """Where results are kept, and everything that would make one out of date."""

    file: Path
    result_type: Any
    """Anything that Pydantic can turn into JSON and back."""
    depends_on: Sequence[object] = ()
    """The model's digest, settings and options. These and the items are compared by `repr`."""
    inputs: Callable[[Any], Iterable[Path]] = _no_files
    """The files that an item's job reads."""
    outputs: Callable[[Any], Iterable[Path]] = _no_files
    """The files that it may write."""
    keep: bool = False
    """Keep `file` after a run that completes."""

    def open(self) -> Journal:
        return Journal(self)


class Journal:
    """An open `Resume`. Failures are never kept, so a mended input gets another try."""

    def __init__(self, resume: Resume) -> None:
        self.complete = False
        self._resume = resume
        self._context = repr((release(), resume.depends_on, resume.result_type))
        config = ConfigDict(ser_json_inf_nan="constants", ser_json_bytes="base64", val_json_bytes="base64")
        self._codec: TypeAdapter[Any] = TypeAdapter(tuple[resume.result_type], config=config)  # type: ignore[name-defined]
        self._reused = 0
        self._written: list[Path] = []
        resume.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = self._connect()
        except sqlite3.OperationalError as error:
            raise MillsightError(
                f"{resume.file}: {error}; is another run writing to the same place?"
            ) from None
        except sqlite3.DatabaseError:
            log.warning("%s is damaged; starting from the beginning", resume.file)
            resume.file.unlink()
            self._database = self._connect()

    def start(self, item: Any, start: Callable[[Any], Pending]) -> Pending:
        """The kept result of `item` if it still holds; otherwise `start(item)`, kept when it arrives."""
        key = _digest(self._context, item, _states(self._resume.inputs(item)))
        kept = self._execute("SELECT outputs, result FROM results WHERE key = ?", key)
        if kept and kept[0] == self._outputs(item):
            self._reused += 1
            return Pending(lambda: self._codec.validate_json(kept[1])[0])
        pending = start(item)
        self._written += self._resume.outputs(item)

        @cache
        def finish() -> Any:
            result = pending.result()
            if not isinstance(result, InputError):
                row = key, self._outputs(item), self._codec.dump_json((result,))
                self._execute("REPLACE INTO results VALUES (?, ?, ?)", *row)
            return result

        def ready(timeout_s: float) -> bool:
            if done := finish.cache_info().currsize > 0 or pending.ready(timeout_s):
                finish()
            return done

        return Pending(finish, ready)

    def close(self) -> None:
        self._database.close()
        if self._reused:
            log.info("resumed: %d results of an earlier run were reused", self._reused)
        if self.complete:
            discard_unfinished(self._written)
        if self.complete and not self._resume.keep:
            self._resume.file.unlink()

    def _outputs(self, item: Any) -> bytes:
        return _digest(_states(self._resume.outputs(item)))

    def _execute(self, statement: str, *values: bytes) -> Any:
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            raise MillsightError(f"{self._resume.file}: {error}") from None

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._resume.file, timeout=0, isolation_level=None)
        try:
            # The lock keeps a second run out, and lets the write-ahead log work on a network drive.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, outputs BLOB, result BLOB)"
            )
        except sqlite3.DatabaseError:
            database.close()
            raise
        return database


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).digest()


def _states(paths: Iterable[Path]) -> list[tuple[object, ...]]:
    """What changes when a file does. The change time catches a copy that kept the old modification time."""
    states: list[tuple[object, ...]] = []
    for path in paths:
        try:
            status = path.stat()
            states.append((path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            states.append((path.absolute(),))
    return states
