"""`millsight slab inspect` and `millsight slab evaluate`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from millsight.cli.options import Index, Jobs, Json, Scheduler, Unlabelled, print_figures
from millsight.core.errors import ConfigError

if TYPE_CHECKING:
    from millsight.formats.models import Model

app = typer.Typer()
log = logging.getLogger(__name__)

Images = Annotated[Path, typer.Argument(metavar="IMAGES", help="A frame, or a folder searched in depth.")]
ModelFile = Annotated[
    Path,
    typer.Option("--model", metavar="FILE", help="From `slab train`; `demo` is the one for simulated slabs."),
]
Threshold = Annotated[
    str | None,
    typer.Option(
        metavar="T",
        help="The score, above 0 and at most 1, from which a candidate is a fault; or, for gabor-svm, "
        "balanced, high-detection or low-false-alarm. [default: the model's]",
    ),
]
AcceptUnfamiliar = Annotated[
    bool, typer.Option("--accept-unfamiliar", help="Judge frames that look unlike the model's training, too.")
]


@app.command()
def inspect(
    images: Images,
    model_file: ModelFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    config: Annotated[
        Path | None, typer.Option(metavar="line.toml", help="Join IMAGES/<slab>/<camera>/ into whole slabs.")
    ] = None,
    threshold: Threshold = None,
    mm_per_px: Annotated[
        float | None, typer.Option(min=0.01, max=5, help="The scale of frames that stand alone.")
    ] = None,
    accept_unfamiliar: AcceptUnfamiliar = False,
    table: Annotated[Literal["csv", "parquet"], typer.Option("--format", help="Of the tables.")] = "csv",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Find the faults in frames, or on whole slabs. An interrupted run goes on where it stopped."""
    from millsight.batch.jobs import Workers

    workers = Workers(jobs, scheduler)

    from millsight.batch.slab import inspect_folder
    from millsight.batch.slab_judge import Judge
    from millsight.formats.config import read_settings
    from millsight.slab.settings import LineFile

    if config and mm_per_px:
        raise ConfigError("line.toml gives each camera's scale: leave out --mm-per-px")
    line = read_settings(config, LineFile).slab if config else None
    model = _read_model(model_file)
    judge = Judge(model, line, _threshold(threshold, model), accept_unfamiliar, mm_per_px)
    summary = inspect_folder(images, judge, out, workers, f".{table}", [model_file, config])
    print_figures(summary.figures(), as_json)
    _conclude(summary.reasons.elements(), summary.problems)


@app.command()
def evaluate(
    images: Images,
    labels: Annotated[Path, typer.Option(metavar="PATH", help="A file or a folder of labels.")],
    model_file: ModelFile,
    threshold: Threshold = None,
    index: Index = None,
    unlabelled: Unlabelled = None,
    accept_unfamiliar: AcceptUnfamiliar = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write each frame's score and the ROC curve; lets a run resume."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled frames that it was not trained on."""
    from millsight.batch.jobs import Workers

    workers = Workers(jobs, scheduler)

    from millsight.batch import slab_evaluation
    from millsight.batch.slab_judge import Judge
    from millsight.formats.labels import load_labelled

    model = _read_model(model_file)
    judge = Judge(model, None, _threshold(threshold, model), accept_unfamiliar)
    labelled = load_labelled(images.absolute(), labels.absolute(), index, unlabelled)
    log.info("%s", labelled.audit)
    result = slab_evaluation.evaluate(labelled, judge, workers, out)
    print_figures(
        result.figures | {"roc": result.roc} if as_json else _rates_as_text(result.figures), as_json
    )
    _conclude((frame.result.reason or "" for frame in result.frames.values()), result.problems)


def _read_model(path: Path) -> Model:
    from millsight.formats.models import read_model, shipped_model

    model = shipped_model("slab") if str(path) == "demo" and not path.is_file() else read_model(path)
    if model.manifest.get("training", {}).get("data") == "simulated":
        log.warning("millsight: this model knows only simulated slabs: for a real line, use `slab train`")
    return model


def _threshold(text: str | None, model: Model) -> float | None:
    points = model.manifest.get("operating_points", {})
    try:
        return None if text is None else float(points.get(text, text))
    except ValueError:
        names = "".join(f", or {name}" for name in points)
        raise ConfigError(f"--threshold must be a number such as 0.5{names}, not {text}") from None


def _rates_as_text(figures: Mapping[str, Any]) -> dict[str, Any]:
    from millsight.evaluate.slab import Rate

    return {
        name: (Rate(**value) if "hits" in value and "total" in value else _rates_as_text(value))
        if isinstance(value, dict)
        else value
        for name, value in figures.items()
    }


def _conclude(reasons: Iterable[str], problems: Sequence[str]) -> None:
    if unfamiliar := sum(reason.startswith("unfamiliar") for reason in reasons):
        log.warning(
            "millsight: %d frames look unlike those that the model was trained on, and were not judged: "
            "train on frames of this line, or give --accept-unfamiliar",
            unfamiliar,
        )
    for problem in problems:
        log.error("millsight: %s", problem)
    if problems:
        raise typer.Exit(1)
