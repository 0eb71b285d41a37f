"""Options that several commands share, and how figures are printed."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

Jobs = Annotated[
    int | None, typer.Option(min=1, help="Processes to use; 1 means one thread in all. [default: every core]")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Index = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of image,defective,group that selects the frames."),
]
Unlabelled = Annotated[
    Literal["clean", "skip"] | None, typer.Option(help="What an image without a label means.")
]
CameraConfig = Annotated[Path, typer.Option("--config", metavar="camera.toml", help="The camera's settings.")]


def print_figures(figures: Mapping[str, Any], as_json: bool) -> None:
    """Print figures on standard output, as JSON or one to a line."""
    if as_json:
        print(json.dumps(figures, allow_nan=False))
    else:
        _print_lines(figures, "")


def _print_lines(figures: Mapping[str, Any], indent: str) -> None:
    for name, value in figures.items():
        if isinstance(value, Mapping):
            print(f"{indent}{name}:")
            _print_lines(value, indent + "  ")
        else:
            print(f"{indent}{name}: {_text(value)}")


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return "none" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
