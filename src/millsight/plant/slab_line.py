"""The slab line in the service: it hands each slab to every camera, and joins what they saw."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from millsight.formats.models import Model, read_model
from millsight.plant import instruments
from millsight.plant.outlets import Outlets
from millsight.plant.plc.live import SlabSignals
from millsight.plant.plc.tags import SlabCameraStatus
from millsight.plant.settings import SlabLineSettings
from millsight.plant.slab_camera import SlabCamera
from millsight.plant.slab_verdicts import Verdicts
from millsight.plant.slab_worker import Arrived, Begin, Inspected, Passing, Released, SlabJob
from millsight.slab.joining import join_slab
from millsight.slab.record import CameraRecord
from millsight.store.evidence import SlabPictures

RUN_OUT_PERIODS = 1.5
"""`slab_present` must stay down this long to end a slab: steam makes a hot metal detector flicker."""
SETTLE_PERIODS = 0.2
"""A new slab's signals must stand this long, as its name may come a moment after `slab_present`."""
PATIENCE_S = 2.0
"""How much longer than its cameras the line waits, before it gives a verdict without one of them."""


@dataclass(frozen=True)
class _InUse:
    model: Model
    threshold: float
    setup_id: str


@dataclass
class _OpenSlab:
    begin: Begin
    setup_id: str
    active_at: float = field(default_factory=time.monotonic)
    records: dict[str, CameraRecord] = field(default_factory=dict)
    past_tail: set[str] = field(default_factory=set)
    """The cameras from which no more frames are expected."""


class SlabLine:
    """Thread-safe."""

    def __init__(self, line: SlabLineSettings, provider: str, outlets: Outlets) -> None:
        self.name = line.name
        self.settings = instruments.line_settings(line)
        self.verdicts = Verdicts(line, outlets)
        self._line, self._provider, self._outlets = line, provider, outlets
        self._feeds = instruments.slab_feeds(line, self.settings)
        self.cameras = {
            name: SlabCamera(
                line.name, name, line.frame_period_s, outlets, partial(self._job, name), self._receive
            )
            for name in self._feeds
        }
        self._lock = threading.Lock()
        self._open: list[_OpenSlab] = []
        self._ended: deque[_OpenSlab] = deque()
        signalled = "slab_present" in (tag.name for tag in outlets.tags.by_name[line.name].signals)
        self._passing = Passing(None) if signalled and not line.folder else None
        self._present_at = self._changed_at = -math.inf
        self._signals = SlabSignals()
        path = instruments.slab_model_path(line)
        instruments.slab_threshold(read_model(path), self.settings, line.threshold)  # Before it is kept.
        use = outlets.store.models.start(path, line.threshold)
        self.use_model(use.path, use.threshold)

    def use_model(self, path: Path, threshold: float | None = None) -> None:
        """From the next slab. A model that cannot be used is refused, and the present one stays."""
        model = read_model(path, self._provider)
        threshold = instruments.slab_threshold(model, self.settings, threshold)
        self._in_use = _InUse(model, threshold, self._outlets.store.add_setup(model.digest, self.settings))

    def tick(self) -> None:
        """Follow the PLC's signals, and end the slabs that every camera is done with."""
        signals = self._outlets.tags.slab_signals(self.name) if self._passing else SlabSignals()
        with self._lock:
            if self._passing:
                self._follow(signals, self._passing.slab)
            deadline = time.monotonic() - self._line.end_after_s - PATIENCE_S
            for slab in list(self._open):
                if len(slab.records) == len(self.cameras) or slab.active_at < deadline:
                    self._open.remove(slab)
                    self._ended.append(slab)
            for camera in self.cameras.values():
                camera.process.watch()
                if signals.stale:
                    camera.rest(SlabCameraStatus.NO_SIGNALS)
                elif not self._expects_frames(camera, signals):
                    camera.rest(SlabCameraStatus.NO_SLAB)

    def report(self) -> None:
        """Join, store and report the slabs that have ended. It waits for the disk."""
        while self._ended:
            slab = self._ended.popleft()
            result = join_slab(slab.begin.slab, self.settings, slab.records, slab.begin.threshold)
            self.verdicts.add(result, slab.setup_id, slab.begin.pictures)
        self.verdicts.report()

    def close(self) -> None:
        """After the cameras have stopped: a slab under them gets its verdict, unless its files remain."""
        with self._lock:
            if not self._line.folder:
                self._ended.extend(self._open)
            self._open = []
        self.report()

    def _follow(self, signals: SlabSignals, passing: str | None) -> None:
        now, name = time.monotonic(), None
        if signals != self._signals:
            self._signals, self._changed_at = signals, now
        if signals.slab_present:
            self._present_at = now
            settled = now - self._changed_at >= SETTLE_PERIODS * self._line.frame_period_s
            name = (signals.slab_id or passing or _name_by_time()) if settled else passing
        elif not signals.stale and now - self._present_at < RUN_OUT_PERIODS * self._line.frame_period_s:
            name = passing
        awaited = next((slab for slab in reversed(self._open) if slab.begin.slab == name), None)
        if name and name != passing and (not awaited or awaited.records):
            awaited = self._begin(name)
        if awaited:
            awaited.active_at = now
        if (told := Passing(name, signals.stale)) != self._passing:
            self._passing = told
            for camera in self.cameras.values():
                camera.process.send(told)

    def _expects_frames(self, camera: SlabCamera, signals: SlabSignals) -> bool:
        if self._passing:
            return bool(signals.slab_present) and not (self._open and camera.name in self._open[-1].past_tail)
        return any(camera.name not in slab.records.keys() | slab.past_tail for slab in self._open)

    def _begin(self, name: str) -> _OpenSlab:
        use, pictures = self._in_use, SlabPictures.begin(self._outlets.store.folder)
        self._open.append(_OpenSlab(Begin(name, pictures, use.model, use.threshold), use.setup_id))
        return self._open[-1]

    def _job(self, camera: str) -> SlabJob:
        feed = replace(self._feeds[camera], finished=self.verdicts.marks)
        periods_s = self._line.frame_period_s, self._line.end_after_s
        return SlabJob(camera, feed, self.settings, self._in_use.model, self._passing, *periods_s)

    def _receive(self, camera: SlabCamera, message: object) -> None:
        with self._lock:
            if isinstance(message, Arrived):
                camera.process.send(self._slab_for(camera.name, message.slab).begin)
            elif isinstance(message, Inspected | Released):
                keys = [slab.begin.pictures.key for slab in self._open]
                if message.key not in keys:
                    return
                # A camera that is behind holds open the later slabs too, which it has yet to reach.
                slabs = self._open[keys.index(message.key) :]
                for slab in slabs:
                    slab.active_at = time.monotonic()
                if isinstance(message, Released):
                    slabs[0].records[camera.name] = message.record
                elif message.past_tail:
                    slabs[0].past_tail.add(camera.name)
                else:
                    slabs[0].past_tail.discard(camera.name)

    def _slab_for(self, camera: str, name: str | None) -> _OpenSlab:
        """Without a name, it is the slab that is under the other cameras now."""
        for slab in reversed(self._open):
            if slab.begin.slab == name and camera not in slab.records if name else not slab.records:
                return slab
        return self._begin(name or _name_by_time())


def _name_by_time() -> str:
    return datetime.now().strftime("%y%m%d-%H%M%S.%f")[:-5]
