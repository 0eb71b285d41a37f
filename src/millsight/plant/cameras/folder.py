"""Watched folders. They are polled, as shared drives send no notice of a change."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from millsight.core.errors import InputError
from millsight.core.geometry import Picture
from millsight.formats.files import natural_key
from millsight.formats.images import is_image_name, read_image
from millsight.plant.cameras.frames import Frames, Gap, LiveFrame
from millsight.plant.cameras.settings import FolderSource

POLL_S = 0.02
POLL_SHARE = 0.1
"""Of a core, at most, however many files the folder holds."""
GIVE_UP_S = 2.0
"""A file that has not changed for this long and still cannot be read is damaged, not half written."""
STRAGGLER_S = 1.0
"""Files are not always copied in the order of their names, so a missing one is waited for this long."""


@dataclass
class _File:
    signature: tuple[int, int]
    changed_at: float
    unreadable: bool = False


class Inbox:
    """The files of one folder that are still to be read."""

    def __init__(self, source: FolderSource, bit_depth: int | None, grey: bool, slab: str | None = None):
        self._source, self._bit_depth, self._grey, self._slab = source, bit_depth, grey, slab
        self._signatures: dict[str, tuple[int, int]] = {}
        self._last_name: str | None = None
        self.waiting: dict[str, _File] = {}
        self.changed_at = -math.inf

    def scan(self) -> None:
        signatures = {}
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

    def newest(self) -> Iterator[LiveFrame | Gap]:
        """The last whole file, after a gap for those before it."""
        names = sorted(self.waiting, key=natural_key)
        for skipped in reversed(range(len(names))):
            if (picture := self._read(names[skipped])) is not None:
                for name in names[: skipped + 1]:
                    del self.waiting[name]
                if skipped:
                    yield Gap(skipped)
                yield LiveFrame(picture)
                return

    def in_order(self) -> Iterator[LiveFrame | Gap]:
        """Every file, up to the first that has to be waited for."""
        scanned_at = time.monotonic()
        for name in sorted(self.waiting, key=natural_key):
            still_s = scanned_at - self.waiting[name].changed_at
            missing = _missing_between(self._last_name, name) if self._last_name else 0
            if (missing or (self._slab and not self._last_name)) and still_s < STRAGGLER_S:
                return
            picture = self._read(name) if still_s >= self._source.settle_s else None
            if picture is None and still_s < GIVE_UP_S + self._source.settle_s:
                return
            del self.waiting[name]
            self._last_name = name
            if missing:
                yield Gap(missing, self._slab)
            yield Gap(1, self._slab) if picture is None else LiveFrame(picture, slab=self._slab)

    def _read(self, name: str) -> Picture | None:
        file = self.waiting[name]
        if file.unreadable or time.monotonic() - file.changed_at < self._source.settle_s:
            return None
        try:
            return read_image(self._source.path / name, self._grey, self._bit_depth)
        except InputError as error:
            # A file that is only locked by its writer is tried again; a short one, when it has grown.
            file.unreadable = not isinstance(error.__context__, PermissionError)
            return None


def folder_frames(source: FolderSource, every: bool, bit_depth: int | None) -> Frames:
    """Files that arrive from now on: `every` one in order, or only the newest."""
    inbox = Inbox(source, bit_depth, grey=every)
    inbox.scan()
    inbox.waiting.clear()
    while True:
        started_at = time.monotonic()
        inbox.scan()
        scan_s = time.monotonic() - started_at
        yield from inbox.in_order() if every else inbox.newest()
        yield None
        time.sleep(max(POLL_S, scan_s / POLL_SHARE))


def slab_folder_frames(
    source: FolderSource, camera: str, finished: Path | None, bit_depth: int | None
) -> Frames:
    """One camera's frames of each slab in `<slab>/<camera>/` that has no mark in `finished`."""
    inboxes: dict[str, Inbox | None] = {mark.name: None for mark in finished.glob("*")} if finished else {}
    current = None
    while True:
        present = {slab.name for slab in source.path.iterdir() if not slab.name.startswith(".")}
        inboxes = {slab: inbox for slab, inbox in inboxes.items() if slab in present}
        for slab in sorted(present - inboxes.keys(), key=natural_key):
            if (path := source.path / slab / camera).is_dir():
                inboxes[slab] = Inbox(source.model_copy(update={"path": path}), bit_depth, True, slab)
        watched = {slab: inbox for slab, inbox in inboxes.items() if inbox}
        for inbox in watched.values():
            with suppress(FileNotFoundError):
                inbox.scan()
        last = watched.get(current or "")
        if not last or (not last.waiting and time.monotonic() - last.changed_at > STRAGGLER_S):
            following = next((slab for slab, inbox in watched.items() if inbox.waiting), None)
            if current and following:
                inboxes[current] = None
            current = following or current
        if current in watched:
            yield from watched[current].in_order()
        yield None
        time.sleep(5 * POLL_S)


def _missing_between(earlier: str, later: str) -> int:
    numbers = [re.findall(r"\d+", Path(name).stem) for name in (earlier, later)]
    return max(int(numbers[1][-1]) - int(numbers[0][-1]) - 1, 0) if all(numbers) else 0
