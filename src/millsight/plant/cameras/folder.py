"""Watched folders. They are polled, as shared drives send no notice of a change."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from millsight.batch.slab_folders import missing_before
from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.formats.files import natural_key
from millsight.formats.images import grey_jpeg, is_image_name, read_image
from millsight.plant.cameras.frames import Frames, Gap, LiveFrame
from millsight.plant.cameras.settings import FolderSource

POLL_S = 0.02
LONGEST_POLL_S = 0.5
POLL_SHARE = 0.1
"""Of a core: a folder that holds many files is polled less often."""
GIVE_UP_S = 2.0
"""A file that has not changed for this long and still cannot be read is damaged, not half written."""
STRAGGLER_S = 1.0
"""Files are not always copied in the order of their names, so a missing one is waited for this long."""


@dataclass(frozen=True)
class Reading:
    every: bool
    """Every file in order and in grey, as for a slab; otherwise only the newest."""
    bit_depth: int | None = None
    numbered: bool = True
    """A number that the names leave out is a missing frame."""


@dataclass
class _File:
    signature: tuple[int, int]
    changed_at: float
    unreadable: bool = False


class Inbox:
    """The files of one folder that are still to be read."""

    def __init__(self, source: FolderSource, reading: Reading, slab: str | None = None) -> None:
        self._source, self._reading, self._slab = source, reading, slab
        self._signatures: dict[str, tuple[int, int]] = {}
        self._last: list[Path] = []
        self.waiting: dict[str, _File] = {}
        self.changed_at = self.due_at = self._scanned_at = -math.inf

    def poll(self) -> None:
        """Scan if it is time to."""
        if time.monotonic() >= self.due_at:
            self.scan()

    def scan(self) -> None:
        signatures, started_at = {}, time.monotonic()
        with os.scandir(self._source.path) as entries:
            for entry in entries:
                if is_image_name(entry.name):
                    with suppress(FileNotFoundError):
                        status = entry.stat()
                        signatures[entry.name] = status.st_size, status.st_mtime_ns
        for name, signature in signatures.items() - self._signatures.items():
            self.changed_at = time.monotonic()
            self.waiting[name] = _File(signature, self.changed_at)
        self._signatures = signatures
        self._scanned_at, self.due_at = time.monotonic(), _next_poll_at(started_at)

    def newest(self) -> Iterator[LiveFrame | Gap]:
        """The last whole file, after a gap for those before it."""
        names = sorted(self.waiting, key=natural_key)
        for skipped in reversed(range(len(names))):
            if (picture := self._read(names[skipped])) is not None:
                seen_at = self.waiting[names[skipped]].changed_at
                for name in names[: skipped + 1]:
                    del self.waiting[name]
                if skipped:
                    yield Gap(skipped)
                yield LiveFrame(picture, taken_at=seen_at)
                return

    def in_order(self) -> Iterator[LiveFrame | Gap]:
        """Every file, up to the first that has to be waited for."""
        for name in sorted(self.waiting, key=natural_key):
            changed_at = self.waiting[name].changed_at
            still_s = self._scanned_at - changed_at
            missing = self._missing_before(name)
            if (missing or (self._slab and not self._last)) and still_s < STRAGGLER_S:
                return
            picture = self._read(name) if still_s >= self._source.settle_s else None
            if picture is None and still_s < GIVE_UP_S + self._source.settle_s:
                return
            del self.waiting[name]
            self._last = [*self._last[-1:], Path(name)]
            came_at = changed_at + self._source.settle_s
            if missing:
                yield Gap(missing, self._slab, came_at)
            if picture is None:
                yield Gap(1, self._slab, came_at)
            else:
                jpeg = grey_jpeg(self._source.path / name)
                yield LiveFrame(picture, slab=self._slab, jpeg=jpeg, came_at=came_at)

    def _missing_before(self, name: str) -> int:
        if not self._reading.numbered:
            return 0
        # Three names show the usual step, and two still show a gap just after the count has started again.
        return max(missing_before([*self._last[-count:], Path(name)])[-1] for count in (1, 2))

    def _read(self, name: str) -> Picture | None:
        file = self.waiting[name]
        if file.unreadable or time.monotonic() - file.changed_at < self._source.settle_s:
            return None
        try:
            return read_image(self._source.path / name, self._reading.every, self._reading.bit_depth)
        except InputError as error:
            # A file that is only locked by its writer is tried again; a short one, when it has grown.
            file.unreadable = not isinstance(error.__context__, PermissionError)
            return None


def folder_frames(source: FolderSource, reading: Reading) -> Frames:
    """Files that arrive from now on."""
    inbox = Inbox(source, reading)
    inbox.scan()
    inbox.waiting.clear()
    while True:
        item = None
        for item in inbox.in_order() if reading.every else inbox.newest():
            yield item
            inbox.poll()  # However long the backlog, each file is timed as it arrives.
        if item is None:
            yield None
            _rest_until(inbox.due_at)
            inbox.scan()


def slab_folder_frames(source: FolderSource, camera: str, finished: Path | None, reading: Reading) -> Frames:
    """One camera's frames of each slab in `<slab>/<camera>/` that has no mark in `finished`."""
    done = {mark.name for mark in finished.glob("*")} if finished else set()
    slab, inbox = None, None
    while True:
        started_at = time.monotonic()
        if inbox:
            with suppress(FileNotFoundError):
                inbox.scan()
        if not inbox or (not inbox.waiting and started_at - inbox.changed_at > STRAGGLER_S):
            present = set(os.listdir(source.path))  # noqa: PTH208 (there may be many thousands)
            done &= present
            for name in sorted(present - done - {slab}, key=natural_key):
                folder = source.model_copy(update={"path": source.path / name / camera})
                following = Inbox(folder, reading, name)
                with suppress(FileNotFoundError, NotADirectoryError):
                    following.scan()
                if following.waiting and not name.startswith("."):
                    done |= {slab} if slab else set()
                    slab, inbox = name, following
                    break
        due_at = _next_poll_at(started_at)
        if inbox:
            yield from inbox.in_order()
        yield None
        _rest_until(due_at)


def _next_poll_at(started_at: float) -> float:
    now = time.monotonic()
    return now + min(max(POLL_S, (now - started_at) / POLL_SHARE), LONGEST_POLL_S)


def _rest_until(due_at: float) -> None:
    time.sleep(max(due_at - time.monotonic(), 0))
