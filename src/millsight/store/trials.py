"""How a model does on the reviewed slabs, at each threshold."""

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

import numpy as np

from millsight.batch.jobs import use_one_thread
from millsight.core.geometry import Box
from millsight.evaluate.slab import ScoredFrame, TrueFault, fault_scores, reaching
from millsight.formats.images import read_image
from millsight.formats.models import read_model
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.slab.record import NEAR_MISSES
from millsight.slab.results import Candidate, FrameResult, FrameVerdict, SlabFault
from millsight.slab.settings import Face, LineSettings
from millsight.store.evidence import SlabPictures
from millsight.store.reviews import Fault, SlabMap, reviewed_slabs
from millsight.store.store import Store

log = logging.getLogger(__name__)

MAX_SLABS = 200
"""The last reviewed slabs that count."""

Findings = list[tuple[Face, Candidate]]


@dataclass(frozen=True)
class Curve:
    """At `thresholds[i]`, and down to the one before, `found[i]` faults and `false_alarms[i]` in all."""

    slabs: int
    faults: int
    thresholds: list[float]
    found: list[int]
    false_alarms: list[int]
    exact_from: float
    """Below this threshold the counts are too low, as only a slab's worst candidates are kept."""
    incomplete: int
    """Slabs that the model did not judge in full."""


@dataclass(frozen=True)
class Standing:
    """One curve for each model asked about, all on the same slabs."""

    curves: dict[str, Curve]
    exported: int
    """Slabs, counted or left out, that were exported as labels. They flatter a model trained on them."""
    waiting: int
    """Inspections still to run."""
    problem: str | None


class Trials:
    """Inspects stored slabs again, in one process that gives way to the live cameras."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool: Pool | None = None
        self._lock = threading.Lock()
        self._findings: dict[tuple[str, str], tuple[Findings, bool]] = {}
        self._waiting: set[tuple[str, str]] = set()
        self._problem: str | None = None

    def start(self, digests: Sequence[str]) -> None:
        """Run each model on the same stored frames, so that neither has better pixels."""
        paths = {digest: self._store.models.path(digest) for digest in digests}
        with self._lock:
            self._problem = None
            for slab in reviewed_slabs(self._store, MAX_SLABS):
                pictures = SlabPictures(self._store.folder, slab.id)
                for digest, path in paths.items():
                    trial = digest, slab.id
                    if pictures.frames_folder.exists() and trial not in self._waiting | self._findings.keys():
                        self._submit(trial, path, slab.line, pictures)

    def standing(self, digests: Sequence[str], with_exported: bool) -> Standing:
        """Over the reviewed slabs that every one of these models has inspected, live or again."""
        waiting = len(self._waiting)  # First: at 0, the curves must be complete.
        known = [
            (slab, [self._known(digest, slab) for digest in digests])
            for slab in reviewed_slabs(self._store, MAX_SLABS)
        ]
        shared = [(slab, results) for slab, results in known if all(results)]
        fresh = [(slab, results) for slab, results in shared if not slab.exported_s]
        counted = shared if with_exported else fresh
        curves = {
            digest: _curve([(slab, *results[index]) for slab, results in counted])
            for index, digest in enumerate(digests)
        }
        return Standing(curves, len(shared) - len(fresh), waiting, self._problem)

    def close(self) -> None:
        if self._pool:
            self._pool.terminate()

    def _known(self, digest: str, slab: SlabMap) -> tuple[Findings, bool] | tuple[()]:
        if (digest, slab.id) in self._findings:
            return self._findings[digest, slab.id]
        live = [_finding(mark) for mark in slab.marks if mark.origin != "added"]
        return (live, slab.verdict == "incomplete") if slab.model_digest == digest else ()

    def _submit(self, trial: tuple[str, str], *arguments: object) -> None:
        def done(result: tuple[Findings, bool]) -> None:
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


def _inspect_again(model: Path, line: LineSettings, pictures: SlabPictures) -> tuple[Findings, bool]:
    inspector = SlabInspector(open_detector(read_model(model)), line)
    inspector.begin(pictures.key)
    for camera in line.cameras:
        row = 0
        for frame in pictures.frames(camera.name):
            if frame.box.y > row:
                inspector.gap(frame.box.y - row, camera.name)
            inspector.inspect(read_image(frame.path, grey=True), camera.name)
            row = frame.box.bottom
    result = inspector.finish()
    findings = [_finding(fault) for fault in (*result.faults, *result.near_misses)]
    return findings, result.verdict == "incomplete"


def _finding(fault: Fault | SlabFault) -> tuple[Face, Candidate]:
    return fault.face, Candidate(_tenths_of_mm(fault), fault.kind, fault.score or 0.0)


def _tenths_of_mm(fault: Fault | SlabFault) -> Box:
    return Box(*(round(10 * mm) for mm in (fault.across_mm, fault.along_mm, fault.width_mm, fault.length_mm)))


def _curve(results: Sequence[tuple[SlabMap, Findings, bool]]) -> Curve:
    faces = []
    for slab, findings, _ in results:
        for face in Face:
            confirmed = [mark for mark in slab.marks if mark.face == face and mark.decision == "confirmed"]
            truth = tuple(TrueFault(_tenths_of_mm(mark), mark.kind) for mark in confirmed)
            candidates = tuple(candidate for on_face, candidate in findings if on_face == face)
            faces.append(ScoredFrame(truth, FrameResult(FrameVerdict.FAULT, candidates=candidates)))
    best, _, false = fault_scores(faces)
    thresholds = np.unique(np.concatenate([best[best > 0], false]))
    found, alarms = (reaching(scores, thresholds).tolist() for scores in (best, false))
    cut_at = [min(one.score for _, one in kept) for _, kept, _ in results if len(kept) >= NEAR_MISSES]
    incomplete = sum(incomplete for *_, incomplete in results)
    return Curve(
        len(results), len(best), thresholds.tolist(), found, alarms, max(cut_at, default=0), incomplete
    )
