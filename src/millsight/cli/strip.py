"""`millsight strip measure`, and the group's other commands that work on files."""

import logging
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from millsight.cli import strip_calibrate, strip_train
from millsight.cli.options import CameraConfig, Jobs, Json, Scheduler, print_figures
from millsight.cli.strip_options import (
    SIGNAL_OFFSET,
    VIDEO_START,
    Fps,
    StripModel,
    finish,
    load_model,
    read_camera,
)
from millsight.core.errors import ConfigError, InputError

FILE_SUFFIXES = (".csv", ".parquet", ".html", ".mp4")

log = logging.getLogger(__name__)

app = typer.Typer()
app.add_typer(strip_train.app)
app.add_typer(strip_calibrate.app)


@app.command()
def measure(
    videos: Annotated[
        list[Path], typer.Argument(metavar="VIDEO...", help="Video files, or folders of stills.")
    ],
    config: CameraConfig,
    out: Annotated[
        Path, typer.Option(help="results.csv or results.parquet; a folder for several recordings.")
    ],
    signals: Annotated[
        list[Path] | None,
        typer.Option(metavar="LOG", help="The signal log, or a folder of logs named like the recordings."),
    ] = None,
    signal_offset: Annotated[list[float] | None, SIGNAL_OFFSET] = None,
    video_start: Annotated[list[datetime] | None, VIDEO_START] = None,
    setpoint_at: Annotated[
        list[float] | None,
        typer.Option(metavar="S", min=0, help="The strip is centred at this time of the video."),
    ] = None,
    model: StripModel = None,
    fps: Fps = None,
    report: Annotated[
        Path | None, typer.Option(help="Also write a pass report: report.html, or a folder.")
    ] = None,
    overlay: Annotated[
        Path | None, typer.Option(help="Also write a video with the edge drawn in: overlay.mp4, or a folder.")
    ] = None,
    table_format: Annotated[
        Literal["csv", "parquet"], typer.Option("--format", help="Of the tables, if --out is a folder.")
    ] = "csv",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Measure how far the strip is off centre in every frame.

    Give --signals, --signal-offset, --video-start and --setpoint-at once, or once for each recording.
    """
    from millsight.batch.jobs import Workers, run
    from millsight.batch.pools import use_one_thread

    workers = Workers(jobs, scheduler)
    use_one_thread()  # A frame's arrays are too small for the libraries' own threads to pay.
    from millsight.batch import strip, strip_files
    from millsight.batch.resume import Resume
    from millsight.batch.strip_replay import Footage

    settings, network = read_camera(config), load_model(model)
    names = strip_files.output_names(videos)
    options: dict[str, Any] = {
        "--signals": signals,
        "--signal-offset": signal_offset,
        "--video-start": video_start,
        "--setpoint-at": setpoint_at,
    }
    each = [_for_each(option, values, len(videos)) for option, values in options.items()]
    find_log = strip_files.LogFinder()
    work = [
        strip.Job(
            Footage(video.absolute(), find_log(signal_log, video), offset_s, fps, start),
            _output(out, f"{name}.{table_format}", len(videos)),
            report and _output(report, f"{name}.html", len(videos)),
            overlay and _output(overlay, f"{name}.mp4", len(videos)),
            setpoint_at_s=setpoint_at_s,
            alone=len(videos) == 1,
            decode_ahead=len(videos) == 1 and jobs != 1 and not scheduler,
        )
        for video, name, signal_log, offset_s, start, setpoint_at_s in zip(videos, names, *each, strict=True)
    ]
    strip_files.check_outputs(work, [config, model])
    resume = None
    if len(work) > 1:
        depends_on = network.digest, settings
        resume = Resume(out / ".resume", strip.Summary, depends_on, strip.Job.inputs, strip.Job.outputs)

    figures: dict[str, Any] = {}
    problems = []
    task = partial(strip.measure, settings, network)
    summaries = run(task, work, workers, "Recordings", resume) if resume or scheduler else [task(work[0])]
    for name, job, summary in zip(names, work, summaries, strict=True):
        if isinstance(summary, InputError):
            problems.append(str(summary))
            continue
        problems += summary.problems
        for line in summary.advice:
            log.warning("%s", line)
        figures[name] = {"results": str(job.table), **summary.figures()}
    if figures:
        print_figures(figures if len(work) > 1 else figures[names[0]], as_json)
    finish(problems)


def _for_each(option: str, values: Sequence[Any] | None, recordings: int) -> Sequence[Any]:
    values = values or [None]
    if len(values) not in (1, recordings):
        raise ConfigError(f"{option} is given {len(values)} times: give it once, or once for each recording")
    return values if len(values) > 1 else [values[0]] * recordings


def _output(place: Path, name: str, recordings: int) -> Path:
    """The file that an option names: itself, or `name` in it if it is a folder."""
    if recordings > 1 and not place.is_dir() and (place.exists() or place.suffix.lower() in FILE_SUFFIXES):
        raise ConfigError(f"{place}: with several recordings, name a folder")
    return (place / name if recordings > 1 or place.is_dir() else place).absolute()
