"""`millsight slab train`."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from millsight.cli.options import Index, Jobs, Json, Seed, Unlabelled, print_figures
from millsight.cli.slab import Images
from millsight.core.errors import ConfigError, InputError

app = typer.Typer()
log = logging.getLogger(__name__)

PAPERS_MM_PER_PX = 0.25


@app.command()
def train(
    images: Images,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    labels: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Masks or boxes, in any format.")
    ] = None,
    all_good: Annotated[
        bool, typer.Option("--all-good", help="No labels: learn the good frames, and flag what is unusual.")
    ] = False,
    method: Annotated[
        Literal["network", "gabor-svm"], typer.Option(help="Ours, or the published one.")
    ] = "network",
    index: Index = None,
    unlabelled: Unlabelled = None,
    mm_per_px: Annotated[
        float | None,
        typer.Option(min=0.001, max=100, help="The frames' scale. [default: unknown; 0.25 for gabor-svm]"),
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(
            min=1e-6,
            max=0.5,
            help="The share of clean frames that may be flagged. [default: 0.0006, or up to 0.1]",
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="How long to train. [default: up to 2000]")] = None,
    reduction: Annotated[
        Literal[1, 2, 4, 8, 16] | None,
        typer.Option(help="How many times frames are reduced. [default: by their size and their faults']"),
    ] = None,
    backbone: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="For --all-good offline: facebook/dinov2-small's model.safetensors."
        ),
    ] = None,
    device: Annotated[
        Literal["cpu", "cuda"] | None, typer.Option(help="Where to train. [default: cpu]")
    ] = None,
    operating_point: Annotated[
        Literal["balanced", "high-detection", "low-false-alarm"] | None,
        typer.Option(help="For gabor-svm: which threshold to use. [default: balanced]"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Train a model, and choose its threshold on groups of frames that it was not fitted to."""
    from millsight.batch.jobs import Workers

    workers = Workers(jobs)
    ours = {"false_alarm_rate": false_alarm_rate, "steps": steps, "reduction": reduction, "device": device}
    chosen: dict[str, Any] = {name: value for name, value in ours.items() if value is not None}
    if all_good == bool(labels):
        raise ConfigError("give either --labels PATH or --all-good")
    if method == "gabor-svm" and (all_good or chosen):
        raise ConfigError(f"--{next(iter(chosen), 'all-good').replace('_', '-')} is not for gabor-svm")
    if operating_point and method != "gabor-svm":
        raise ConfigError("--operating-point is for --method gabor-svm; ours has --false-alarm-rate")
    if backbone and not all_good:
        raise ConfigError("--backbone is for --all-good")
    if out.is_dir():
        raise ConfigError(f"{out} is a folder: --out names the model file, such as {out / 'model.zip'}")

    from millsight.evaluate.slab_labels import labelled_frames
    from millsight.formats.files import check_not_input
    from millsight.formats.labels import load_all_good, load_labelled
    from millsight.formats.models import write_model
    from millsight.training import slab_model
    from millsight.training.slab_network import use_threads
    from millsight.training.slab_survey import survey

    use_threads(jobs)
    labelled = load_labelled(images, labels, index, unlabelled) if labels else load_all_good(images, index)
    log.info("%s", labelled.audit)
    check_not_input(out, [backbone, *labelled.files])
    frames = labelled_frames(labelled)
    if unlocated := len(labelled.examples) - len(frames):
        log.warning("left out %d faulty frames whose labels do not say where the fault is", unlocated)
    usable, unreadable = survey(frames)
    if method == "gabor-svm":
        from millsight.training import slab_gabor

        scale = mm_per_px or PAPERS_MM_PER_PX
        model = slab_gabor.train(
            [each.frame for each in usable], scale, seed, operating_point or "balanced", workers
        )
        model = slab_model.made_wary(model, usable, scale)
    else:
        recipe = slab_model.Recipe(seed, mm_per_px=mm_per_px, backbone=backbone, **chosen)
        model = (slab_model.train_all_good if all_good else slab_model.train_network)(usable, recipe)
    write_model(out, model)
    summary = {"method": model.method, "threshold": model.manifest["threshold"], **model.manifest["training"]}
    print_figures(summary, as_json)
    if problems := [*labelled.audit.problems, *unreadable]:
        raise InputError(
            f"the model was trained without {len(problems)} of the frames, such as {problems[0]}"
        )
