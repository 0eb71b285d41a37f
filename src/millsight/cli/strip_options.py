"""What the strip commands share."""

import logging
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from millsight.core.errors import InputError

if TYPE_CHECKING:
    from millsight.formats.models import Model
    from millsight.strip.settings import StripSettings

StripModel = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A model file, which names its method. [default: shipped]")
]
SIGNAL_OFFSET = typer.Option(metavar="S", help="The log's time at the video's first frame.")
VIDEO_START = typer.Option(
    metavar="DATE", parser=datetime.fromisoformat, help="Or that frame's date, as 2026-03-01T14:05:00.2."
)
Fps = Annotated[float | None, typer.Option(help="Stills are frames of one recording, at this rate.")]


def read_camera(config: Path) -> StripSettings:
    from millsight.formats.config import read_settings
    from millsight.strip.settings import CameraFile

    return read_settings(config, CameraFile).strip


def load_model(path: Path | None) -> Model:
    from millsight.formats.models import read_model, shipped_model

    return read_model(path) if path else shipped_model("strip")


def finish(problems: Sequence[str]) -> None:
    """Name the input that could not be processed, and end with status 1 if there was any."""
    for problem in problems[:-1]:
        logging.getLogger(__name__).warning("millsight: %s", problem)
    if problems:
        raise InputError(problems[-1])
