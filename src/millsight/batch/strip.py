"""Recordings through the strip gauge, into result tables, pass reports and overlay videos."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path

import numpy as np

from millsight.batch.strip_offset import OffsetCheck
from millsight.batch.strip_replay import Footage, Replay
from millsight.core.ahead import ahead
from millsight.core.errors import ConfigError, InputError
from millsight.core.progress import progress
from millsight.formats.files import list_files
from millsight.formats.images import is_image_name
from millsight.formats.models import Model
from millsight.formats.tables import write_table
from millsight.formats.video import Frame, write_video
from millsight.report.strip_overlay import draw_measurement
from millsight.strip.gauge import StripGauge
from millsight.strip.results import CameraState, Measurement, Status
from millsight.strip.settings import StripSettings

COLUMNS = {field.name: str if field.type in (Status, CameraState) else float for field in fields(Measurement)}
EDGE_NOT_FOUND = Status.OBSCURED, Status.EDGE_OUTSIDE
OUT_OF_STEP_S = 1.0
"""More than a detector that stands apart from the camera explains, and enough to spoil a setpoint."""
FRAMES_AHEAD = 6
STILLS_PER_S = 2.0
"""The pace of an overlay video of stills that have no times."""

Sink = Callable[[Frame, Measurement], None]


@dataclass(frozen=True)
class Job:
    """One recording, and the files to make of it."""

    footage: Footage
    table: Path
    report: Path | None = None
    overlay: Path | None = None
    setpoint_at_s: float | None = None
    alone: bool = True
    """It is the command's only recording, so its frames are the progress to show."""
    decode_ahead: bool = False
    """Decode in a second thread."""

    def inputs(self) -> list[Path]:
        video, signals = self.footage.video, self.footage.signals
        stills = list_files(video, deep=False) if video.is_dir() else []
        return [video, *(file for file in stills if is_image_name(file.name)), *filter(None, [signals])]

    def outputs(self) -> list[Path]:
        return [path for path in (self.table, self.report, self.overlay) if path]

    def __str__(self) -> str:
        return str(self.footage.video)


@dataclass(frozen=True)
class Summary:
    statuses: dict[str, int]
    """How many frames had each status."""
    problems: list[str]
    """Input that could not be processed."""
    advice: list[str]
    suggested_signal_offset_s: float | None

    def figures(self) -> dict[str, object]:
        figures = {"frames": sum(self.statuses.values()), "statuses": self.statuses}
        if self.suggested_signal_offset_s is not None:
            figures["suggested_signal_offset_s"] = self.suggested_signal_offset_s
        return figures


def measure(settings: StripSettings, model: Model, job: Job, also: Sequence[Sink] = ()) -> Summary:
    """Measure every frame of a recording. Frames that cannot be read get the status `no_data`."""
    try:
        replay = Replay(job.footage, settings)
    except ConfigError as error:
        # Settings that do not suit one recording of many are that recording's fault.
        raise error if job.alone else InputError(str(error)) from None
    recording, setpoint_due_s = replay.recording, job.setpoint_at_s
    if setpoint_due_s is not None:
        replay.require_times("--setpoint-at")
    gauge = StripGauge(replay.settings, model)
    offset_check = OffsetCheck(gauge, replay.log) if replay.log else None
    statuses: Counter[Status] = Counter()
    cameras: dict[CameraState, int] = {}
    advice: list[str] = []
    frames = ahead(replay, FRAMES_AHEAD) if job.decode_ahead else iter(replay)
    with closing(frames), _outputs(job, replay, advice) as sinks:
        sinks += also
        for frame, signals in progress(frames, "Measuring", recording.frame_count) if job.alone else frames:
            if setpoint_due_s is not None and frame.time_s is not None and frame.time_s >= setpoint_due_s:
                gauge.take_setpoint()
                setpoint_due_s = None
            if frame.picture is None:
                measurement = Measurement(frame.time_s, Status.NO_DATA)
            else:
                measurement = gauge.measure(frame.picture, frame.time_s, signals)
            for sink in sinks:
                sink(frame, measurement)
            if offset_check:
                offset_check.see(frame, measurement)
            statuses[measurement.status] += 1
            cameras.setdefault(measurement.camera, frame.number)
        offset_s = offset_check.better_offset_s() if offset_check else None
        advice += _advice(job, statuses, cameras, offset_s)

    problems = list(recording.problems)
    if setpoint_due_s is not None:
        problems.append(f"{job}: it ends before --setpoint-at {setpoint_due_s:g} s")
    if offset_s is not None and not replay.lined_up and abs(offset_s) > OUT_OF_STEP_S:
        problems.append(f"{job}: its results do not hold until the log is lined up with --signal-offset")
    counts = {status.value: count for status, count in statuses.most_common()}
    return Summary(counts, problems, [f"{job}: {line}" for line in advice], offset_s)


def _advice(
    job: Job, statuses: Counter[Status], cameras: dict[CameraState, int], offset_s: float | None
) -> Iterator[str]:
    if offset_s is not None:
        yield f"the signals do not line up with the picture: try --signal-offset {offset_s:.2f}"
    elif statuses[Status.NO_SIGNALS] > statuses.total() / 2:
        yield "the signal log does not cover most of it: check --signal-offset"
    if statuses[Status.NO_SETPOINT] and not statuses[Status.OK]:
        if job.setpoint_at_s is None:
            yield "no setpoint: it needs a settled centering period in the log, --setpoint-at, or setpoint_px"
        else:
            yield f"no setpoint: the edge or the reference is hidden at --setpoint-at {job.setpoint_at_s:g}"
    elif not statuses[Status.OK] and (unseen := sum(statuses[status] for status in EDGE_NOT_FOUND)):
        yield f"the edge was not found in {unseen} frames: check edge_roi and strip_side with --overlay"
    for state, number in cameras.items():
        if state is not CameraState.STEADY:
            yield f"the camera was {state}, as seen at frame {number}: check its view and its scale"


@contextmanager
def _outputs(job: Job, replay: Replay, advice: list[str]) -> Iterator[list[Sink]]:
    """Where each frame's result goes. The files appear when the block ends."""
    recording = replay.recording
    stills = recording.files != [job.footage.video] or recording.fps is None
    cells = attrgetter(*COLUMNS)
    with ExitStack() as stack:
        write = stack.enter_context(
            write_table(job.table, {"frame": int, **COLUMNS} | ({"image": str} if stills else {}))
        )
        sinks: list[Sink] = [
            lambda frame, result: write((frame.number, *cells(result), *[frame.name] * stills))
        ]
        if job.overlay:
            sinks.append(stack.enter_context(_overlay(job.overlay, replay)))
        if job.report:
            sinks.append(stack.enter_context(_report(job.report, replay, advice)))
        yield sinks


@contextmanager
def _overlay(path: Path, replay: Replay) -> Iterator[Sink]:
    recording = replay.recording
    with write_video(path, recording.width, recording.height, recording.fps or STILLS_PER_S) as write:

        def draw(frame: Frame, measurement: Measurement) -> None:
            shown = (
                np.zeros((recording.height, recording.width), np.uint8)
                if frame.picture is None
                else frame.picture
            )
            time_s = frame.number / STILLS_PER_S if frame.time_s is None else frame.time_s
            write(draw_measurement(shown, replay.settings, measurement), time_s)

        yield draw


@contextmanager
def _report(path: Path, replay: Replay, advice: list[str]) -> Iterator[Sink]:
    # Most runs write no report, and need not import what it takes.
    from millsight.report.page import check_page_name, write_page
    from millsight.report.strip_pass import PassReport

    check_page_name(path)
    report = PassReport(replay.settings)
    yield lambda frame, measurement: report.add(frame.picture, measurement)
    notes = [f"Note: {line}." for line in (*advice, *replay.recording.problems)]
    write_page(path, f"Pass report: {replay.footage.video.name}", [*notes, *report.blocks()])
