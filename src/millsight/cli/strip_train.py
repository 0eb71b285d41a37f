"""`millsight strip adapt`, `train`, `sweep` and `evaluate`."""

import logging
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from millsight.cli.options import CameraConfig, Index, Jobs, Json, Scheduler, Seed, Unlabelled, print_figures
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

if TYPE_CHECKING:
    from millsight.evaluate.strip_labels import Still
    from millsight.strip.settings import StripSettings

log = logging.getLogger(__name__)

app = typer.Typer()

Images = Annotated[Path, typer.Argument(help="Labelled stills of the camera, searched in depth.")]
Labels = Annotated[Path, typer.Option(metavar="PATH", help="Masks, or a labelling tool's export.")]
ModelOut = Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")]
HeldOut = Annotated[
    float, typer.Option(min=0, max=0.9, help="The share of stills kept out, for the figures.")
]
Steps = Annotated[int | None, typer.Option(min=1, help="Optimiser steps for each network.")]


@app.command()
def adapt(
    video: Annotated[Path, typer.Argument(help="A recording of the camera, with strip in it.")],
    config: CameraConfig,
    out: ModelOut,
    signals: Annotated[Path | None, typer.Option(metavar="LOG", help="The signal log.")] = None,
    signal_offset: Annotated[float | None, SIGNAL_OFFSET] = None,
    video_start: Annotated[datetime | None, VIDEO_START] = None,
    model: StripModel = None,
    fps: Fps = None,
    steps: Steps = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Fit the model to one camera, from a recording without labels. It is kept only if it is better."""
    from millsight.batch.jobs import Workers

    Workers(jobs)
    from millsight.batch.strip_replay import Footage, Replay
    from millsight.formats.files import check_not_input
    from millsight.formats.models import write_model
    from millsight.training import strip_adapt

    replay = Replay(Footage(video, signals, signal_offset, fps, video_start), read_camera(config))
    check_not_input(out, [config, signals, model, *replay.recording.files])
    base = load_model(model)
    kept, figures = strip_adapt.adapt(replay, base, seed, **({"steps": steps} if steps else {}))
    write_model(out, kept)
    if kept is base:
        log.warning("the fitted model was no better, so %s holds the model that it started from", out)
    print_figures(figures, as_json)
    finish(replay.recording.problems)


@app.command()
def train(
    images: Images,
    labels: Labels,
    config: CameraConfig,
    out: ModelOut,
    method: Annotated[
        Literal["edge", "segmentation"], typer.Option(help="Fine-tune ours, or train the published one.")
    ] = "edge",
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The edge model to start from. [default: shipped]")
    ] = None,
    pairs: Annotated[
        tuple[int, int] | None,
        typer.Option(
            min=1, max=3, help="Segmentation: encoder-decoder pairs for strip and reference. [default: 1 2]"
        ),
    ] = None,
    filters: Annotated[
        tuple[int, int] | None,
        typer.Option(min=2, max=64, help="Segmentation: filters for strip and reference. [default: 8 64]"),
    ] = None,
    steps: Steps = None,
    held_out: HeldOut = 0.2,
    index: Index = None,
    unlabelled: Unlabelled = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Train a model on labelled stills of one camera, and score it on stills kept out."""
    from millsight.batch.jobs import Workers

    workers = Workers(jobs)
    from millsight.batch.strip_stills import score_stills
    from millsight.formats.files import check_not_input
    from millsight.formats.models import write_model

    if (pairs or filters) if method == "edge" else model:
        raise ConfigError("--pairs and --filters are for --method segmentation, and --model for edge")
    settings = read_camera(config)
    stills, files, problems = _read_stills(images, labels, index, unlabelled, settings)
    check_not_input(out, [config, model, *files])
    training, held = _split(stills, held_out, seed)
    length = {"steps": steps} if steps else {}
    if method == "edge":
        from millsight.training import strip_edge

        trained = strip_edge.train(training, settings, seed=seed, base=load_model(model), **length)
    else:
        from millsight.training import strip_segmentation

        shapes = strip_segmentation.architectures(pairs, filters)
        trained = strip_segmentation.train(training, settings, shapes, seed=seed, **length)
    figures: dict[str, Any] = {"method": method, "training_stills": len(training)}
    if held:
        figures["held_out"] = trained.manifest["held_out"] = score_stills(
            held, settings, trained, workers
        ).figures
    write_model(out, trained)
    print_figures(figures, as_json)
    finish(problems)


@app.command()
def sweep(
    images: Images,
    labels: Labels,
    config: CameraConfig,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write: .csv or .parquet.")],
    pairs: Annotated[
        list[int] | None, typer.Option(min=1, max=3, help="Only these numbers of pairs; repeat it.")
    ] = None,
    filters: Annotated[
        list[int] | None, typer.Option(help="Only these numbers of filters; repeat it.")
    ] = None,
    steps: Steps = None,
    held_out: HeldOut = 0.2,
    index: Index = None,
    unlabelled: Unlabelled = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Train the published method's 18 architectures for each region, and tabulate them. It resumes."""
    from millsight.batch.jobs import Workers, run

    workers = Workers(jobs, scheduler)
    from millsight.batch.resume import Resume
    from millsight.formats.files import check_not_input
    from millsight.formats.tables import write_table
    from millsight.training import strip_sweep
    from millsight.training.strip_segmentation import STEPS, trainable_parts

    settings, steps = read_camera(config), steps or STEPS
    stills, files, problems = _read_stills(images, labels, index, unlabelled, settings)
    check_not_input(out, [config, *files])
    training, held = _split(stills, held_out, seed)
    if not held:
        raise ConfigError("a sweep compares held-out figures, so --held-out must be above 0")
    trials = strip_sweep.trials(trainable_parts(stills, settings), pairs, filters)
    depends_on = settings, steps, seed, [[still.name for still in side] for side in (training, held)]
    journal = out.with_name(f".{out.name}.resume")
    resume = Resume(journal, strip_sweep.Outcome, depends_on, inputs=lambda _: files, keep=True)
    run_trial = partial(strip_sweep.run_trial, training, held, settings, steps, seed)
    rows = []
    with write_table(out, strip_sweep.COLUMNS) as write:
        for outcome in run(run_trial, trials, workers, "Architectures", resume):
            if isinstance(outcome, InputError):
                problems.append(str(outcome))
            else:
                write(outcome.row)
                rows.append(dict(zip(strip_sweep.COLUMNS, outcome.row, strict=True)))
    if as_json:
        print_figures({"architectures": rows}, as_json)
    else:
        for cells in strip_sweep.COLUMNS, *(row.values() for row in rows):
            texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
            print(
                *(
                    text.rjust(max(len(name), 9))
                    for text, name in zip(texts, strip_sweep.COLUMNS, strict=True)
                )
            )
    finish(problems)


@app.command()
def evaluate(
    source: Annotated[
        Path, typer.Argument(metavar="RESULTS|IMAGES", help="A results table, or labelled stills.")
    ],
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For results: a table of frame, error_mm and phase.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="PATH", help="For stills: their labels.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="camera.toml", help="For stills: the camera's settings.")
    ] = None,
    model: StripModel = None,
    report: Annotated[
        Path | None,
        typer.Option("--report", "--out", metavar="FILE", help="Write the plots to this HTML page."),
    ] = None,
    index: Index = None,
    unlabelled: Unlabelled = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Score results against the truth, or a model against labelled stills."""
    from millsight.batch.jobs import Workers

    workers = Workers(jobs)
    problems: list[str] = []
    if truth and not (labels or model):
        from millsight.evaluate.strip import score_results

        figures, comparison = score_results(source, truth)
        parts, inputs = [(comparison, figures)], [source, truth]
    elif labels and config and not truth:
        from millsight.batch.strip_stills import score_stills

        settings = read_camera(config)
        stills, inputs, problems = _read_stills(source, labels, index, unlabelled, settings)
        score = score_stills(stills, settings, load_model(model), workers)
        figures, problems = score.figures, problems + score.problems
        parts = [(comparison, figures[part]) for part, comparison in score.comparisons.items()]
    else:
        raise ConfigError("give either RESULTS --truth FILE, or IMAGES --labels PATH --config camera.toml")
    if report:
        from millsight.report.page import write_page
        from millsight.report.strip_errors import error_blocks

        blocks = [block for part in parts for block in error_blocks(*part)]
        write_page(report, f"Evaluation: {source.name}", blocks, [*inputs, *filter(None, [config, model])])
    print_figures(figures, as_json)
    finish(problems)


def _read_stills(
    images: Path, labels: Path, index: Path | None, unlabelled: Unlabelled, settings: StripSettings
) -> tuple[list[Still], list[Path], list[str]]:
    """Print the audit. Gives the stills, every file that they come from, and what had to be left out."""
    from millsight.evaluate.strip_labels import labelled_stills
    from millsight.formats.labels import load_labelled

    labelled = load_labelled(images.absolute(), labels.absolute(), index, unlabelled)
    log.info("%s", labelled.audit)
    return labelled_stills(labelled, settings), list(labelled.files), list(labelled.audit.problems)


def _split(stills: Sequence[Still], held_out: float, seed: int) -> tuple[Sequence[Still], Sequence[Still]]:
    from millsight.formats.labels.splits import split

    try:
        return split(stills, held_out, seed) if held_out else (stills, [])
    except ConfigError as error:
        raise ConfigError(f"{error}; --held-out 0 trains on every still, without figures") from None
