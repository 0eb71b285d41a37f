"""The slab inspector: frames in, faults and verdicts out."""

from dataclasses import dataclass, field, replace

import numpy as np

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box, Picture
from millsight.slab import health
from millsight.slab.joining import join_slab
from millsight.slab.method import Detector
from millsight.slab.record import CameraRecord
from millsight.slab.results import Candidate, FrameResult, FrameVerdict, SlabResult
from millsight.slab.settings import LineCamera, LineSettings
from millsight.slab.view import View, grey

CARRIED_ROWS = 128
"""Rows of the last frame that are seen again above the next, so that a small fault is never cut in two."""

NO_STEEL = "no steel in view"
BLANK = "blank rows"
SATURATED = "saturated"
MISSING = "missing frame"


@dataclass
class _Track:
    """One camera's progress along the slab."""

    camera: LineCamera
    record: CameraRecord = field(default_factory=CameraRecord)
    carried: Picture | None = None
    tallest: int = 0

    @property
    def frame_rows(self) -> int:
        return self.camera.frame_rows or self.tallest

    def skip(self, rows: int, reason: str) -> None:
        self.record.add_unseen(rows, reason)
        self.carried = None


class SlabInspector:
    """Judges frames that stand alone or, between `begin` and `finish`, the frames of one slab.

    Each camera's frames come in order, from before the head to after the tail. Cameras need not keep
    in step, and each may be fed from its own thread.
    """

    def __init__(
        self,
        detector: Detector,
        line: LineSettings | None = None,
        threshold: float | None = None,
        accept_unfamiliar: bool = False,
        mm_per_px: float | None = None,
    ) -> None:
        """`mm_per_px` is the scale of frames that stand alone, if it is known."""
        self.threshold = detector.threshold if threshold is None else threshold
        if not 0 < self.threshold <= 1:
            raise ConfigError(f"the threshold must be above 0 and at most 1, as scores are, not {threshold}")
        self.line = line
        self._detector = detector
        self._accept_unfamiliar = accept_unfamiliar
        self._mm_per_px = mm_per_px
        self._slab = ""
        self._tracks: dict[str, _Track] = {}

    def begin(self, slab: str) -> None:
        if self.line is None:
            raise ConfigError("whole slabs need the cameras of a line.toml")
        self._slab = slab
        self._tracks = {camera.name: _Track(camera) for camera in self.line.cameras}

    def inspect(self, frame: Picture, camera: str | None = None) -> FrameResult:
        """Judge a frame. `camera` may be left out if the line has only one."""
        frame = grey(frame)
        if self._tracks:
            track = self._track(camera)
            first_row = track.record.rows
            return replace(self._follow(track, frame), first_row=first_row)
        if min(frame.shape) < health.SMALLEST_SIDE_PX:
            return _not_inspected(f"smaller than {health.SMALLEST_SIDE_PX} pixels")
        start, stop = health.photographed_rows(frame)
        if start == stop:
            return _not_inspected(BLANK)
        return self._in_frame(self._judge(View(frame[start:stop], self._mm_per_px)), start, stop, len(frame))

    def gap(
        self, rows: int | None = None, camera: str | None = None, reason: str = MISSING, frames: int = 1
    ) -> None:
        """Note that a camera's next `rows`, or else so many whole `frames`, were lost."""
        track = self._track(camera)
        track.skip(frames * track.frame_rows if rows is None else rows, reason)

    def release(self, camera: str | None = None) -> CameraRecord:
        """End the slab without a verdict, for `join_slab` to give one from every camera's record."""
        record = self._track(camera).record
        self._tracks = {}
        return record

    def finish(self) -> SlabResult:
        if self.line is None or not self._tracks:
            raise ConfigError("no slab has begun")
        records = {name: track.record for name, track in self._tracks.items()}
        self._tracks = {}
        return join_slab(self._slab, self.line, records, self.threshold)

    def _judge(self, view: View) -> FrameResult:
        if view.boundary is None:
            return _not_inspected(NO_STEEL)
        if health.is_saturated(view):
            return FrameResult(FrameVerdict.NOT_INSPECTED, reason=SATURATED, boundary=view.boundary)
        if health.has_blank_columns(view, view.boundary.box):
            return FrameResult(FrameVerdict.NOT_INSPECTED, reason="blank columns", boundary=view.boundary)
        detection = self._detector.detect(view)
        candidates = tuple(sorted(detection.candidates, key=lambda candidate: -candidate.score))
        if detection.unfamiliar and not self._accept_unfamiliar:
            reason = f"unfamiliar: {detection.unfamiliar}"
            score = candidates[0].score if candidates else 0.0
            return FrameResult(FrameVerdict.NOT_INSPECTED, score, (), candidates, reason, view.boundary)
        return replace(self._verdict(candidates), boundary=view.boundary)

    def _verdict(self, candidates: tuple[Candidate, ...], reason: str | None = None) -> FrameResult:
        faults = tuple(candidate for candidate in candidates if candidate.score >= self.threshold)
        otherwise = FrameVerdict.NOT_INSPECTED if reason else FrameVerdict.CLEAN
        score = candidates[0].score if candidates else 0.0
        return FrameResult(FrameVerdict.FAULT if faults else otherwise, score, faults, candidates, reason)

    def _in_frame(
        self, result: FrameResult, start: int, stop: int, rows: int, carried: int = 0
    ) -> FrameResult:
        """A result for a frame's rows from `start` to `stop`, under `carried` others, as the frame's own."""
        padded = stop - start < rows
        if result.boundary is None or not (padded or carried):
            return result
        boundary = result.boundary.rows(carried, carried + stop - start)
        if boundary is None:
            return _not_inspected(NO_STEEL)
        if result.reason is None:
            candidates = tuple(
                replace(candidate, box=box.moved(0, start - carried))
                for candidate in result.candidates
                if (box := candidate.box.intersection(Box(0, carried, candidate.box.right, stop - start)))
            )
            result = self._verdict(candidates, BLANK if padded else None)
        else:
            result = replace(result, candidates=())
        return replace(result, boundary=None if padded else boundary)

    def _follow(self, track: _Track, frame: Picture) -> FrameResult:
        """Judge a frame as the continuation of its camera's last."""
        record, (rows, width) = track.record, frame.shape
        if min(rows, width) < health.SMALLEST_SIDE_PX or record.width_px not in (0, width):
            reason = f"a frame of {width}x{rows} pixels"
            track.skip(track.frame_rows or rows, reason)
            return _not_inspected(reason)
        record.width_px, track.tallest = width, max(track.tallest, rows)
        start, stop = health.photographed_rows(frame)
        if start == stop or np.array_equal(frame[-CARRIED_ROWS:], track.carried):  # type: ignore[arg-type]
            reason = BLANK if start == stop else "repeated frame"
            track.skip(track.frame_rows, reason)
            return _not_inspected(reason)
        if start or (track.carried is not None and health.is_cut(np.stack([track.carried[-1], frame[0]]))):
            track.skip(start, BLANK if start else "the picture jumps")

        carried = 0 if track.carried is None else len(track.carried)
        picture = frame[start:stop] if track.carried is None else np.vstack([track.carried, frame[:stop]])
        result = self._judge(View(picture, track.camera.mm_per_px))
        boundary = result.boundary and result.boundary.rows(carried, len(picture))
        if result.boundary and result.reason is None:
            # Before the head and after the tail is the table. Carried rows alone were judged last time.
            steel = result.boundary.box
            on_steel = tuple(
                c for c in result.candidates if boundary and steel.y < c.box.bottom and c.box.y < steel.bottom
            )
            result = replace(self._verdict(on_steel), boundary=result.boundary)
            if boundary:  # A harmless mark can pass for a fault where the last frame's end cut it off.
                record.withdraw_from(record.rows - carried // 2)
            for candidate in result.candidates:
                # What lies in the upper half of the carried rows was seen whole in the last frame.
                if candidate.box.bottom > carried // 2:
                    record.add_candidate(
                        candidate, picture, record.rows - carried, candidate in result.faults
                    )
        record.add_seen(stop - start, boundary, result.reason)

        track.carried = None if result.reason == SATURATED else frame[-CARRIED_ROWS:].copy()
        if stop < track.frame_rows:
            track.skip(track.frame_rows - stop, BLANK if stop < rows else "short frame")
        whole_rows = rows if boundary and boundary.tail else max(track.frame_rows, rows)
        return self._in_frame(result, start, stop, whole_rows, carried)

    def _track(self, camera: str | None) -> _Track:
        if not self._tracks:
            raise ConfigError("no slab has begun")
        if camera is None and len(self._tracks) == 1:
            return next(iter(self._tracks.values()))
        if camera not in self._tracks:
            raise ConfigError(f"the camera must be one of {', '.join(self._tracks)}, not {camera}")
        return self._tracks[camera]


def _not_inspected(reason: str) -> FrameResult:
    return FrameResult(FrameVerdict.NOT_INSPECTED, reason=reason)
