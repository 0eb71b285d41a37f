"""Trying models on the reviewed slabs' stored frames."""

import ctypes
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.pool import Pool
from pathlib import Path

from millsight.batch.jobs import use_one_thread
from millsight.formats.images import read_image
from millsight.formats.models import read_model
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.slab.settings import LineSettings
from millsight.store.curves import Curve, Findings, Reviewed, curve, last_reviewed
from millsight.store.evidence import SlabPictures
from millsight.store.reviews import slab_map
from millsight.store.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standing:
    """One curve for each model asked about, all on the same slabs."""

    curves: dict[str, Curve]
    exported: int
    """Slabs, counted or left out, that were exported as labels. They flatter a model trained on them."""
    with_exported: bool
    """Whether they are counted. By default they are only if there are no others."""
    waiting: int
    """Inspections still to run."""
    problem: str | None


class Trials:
    """Inspects stored slabs again, in one process that gives way to the live cameras."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool: Pool | None = None
        self._lock = threading.Lock()
        self._findings: dict[tuple[str, str], Findings] = {}
        self._waiting: set[tuple[str, str]] = set()
        self._problem: str | None = None

    def start(self, digests: Sequence[str]) -> None:
        """Run each model on the same stored frames, so that neither has better pixels."""
        paths = {digest: self._store.models.path(digest) for digest in digests}
        with self._lock:
            self._problem = None
            for slab in last_reviewed(self._store.database):
                pictures = SlabPictures(self._store.folder, slab.key)
                for digest, path in paths.items():
                    trial = digest, slab.key
                    begun = trial in self._waiting or trial in self._findings
                    if not begun and pictures.frames_folder.exists():
                        self._submit(trial, path, slab_map(self._store, slab.key).line, pictures)

    def standing(self, digests: Sequence[str], with_exported: bool | None = None) -> Standing:
        """Over the reviewed slabs that every one of these models has inspected, live or again."""
        waiting = len(self._waiting)  # First: at 0, the curves must be complete.
        shared = []
        for slab in last_reviewed(self._store.database):
            known = {digest: found for digest in digests if (found := self._known(digest, slab))}
            if known.keys() == set(digests):
                shared.append((slab, known))
        fresh = [(slab, known) for slab, known in shared if not slab.exported]
        with_exported = not fresh if with_exported is None else with_exported
        counted = shared if with_exported else fresh
        curves = {digest: curve([(slab, known[digest]) for slab, known in counted]) for digest in digests}
        return Standing(curves, len(shared) - len(fresh), with_exported, waiting, self._problem)

    def close(self) -> None:
        if self._pool:
            self._pool.terminate()

    def _known(self, digest: str, slab: Reviewed) -> Findings | None:
        return self._findings.get((digest, slab.key), slab.live if slab.model_digest == digest else None)

    def _submit(self, trial: tuple[str, str], *arguments: object) -> None:
        def done(result: Findings) -> None:
            self._findings[trial] = result
            self._waiting.discard(trial)

        def failed(error: BaseException) -> None:
            log.warning("a stored slab could not be inspected again: %s", error)
            self._problem = str(error)
            self._waiting.discard(trial)

        self._pool = self._pool or multiprocessing.get_context("spawn").Pool(1, _give_way)
        self._waiting.add(trial)
        self._pool.apply_async(_inspect_again, arguments, callback=done, error_callback=failed)


def _give_way() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    use_one_thread()
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), subprocess.IDLE_PRIORITY_CLASS)
    else:
        os.nice(19)


def _inspect_again(model: Path, line: LineSettings, pictures: SlabPictures) -> Findings:
    inspector = SlabInspector(open_detector(read_model(model)), line)
    inspector.begin(pictures.key)
    for camera in line.cameras:
        row = 0
        for frame in pictures.frames(camera.name):
            if frame.box.y > row:
                inspector.gap(frame.box.y - row, camera.name)
            inspector.inspect(read_image(frame.path, grey=True), camera.name)
            row = frame.box.bottom
    return Findings.of(inspector.finish())
