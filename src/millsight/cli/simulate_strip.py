"""`millsight simulate strip`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from millsight.cli.options import Seed

app = typer.Typer()


@app.command()
def strip(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    seed: Seed = 0,
    seconds: Annotated[float, typer.Option(min=0.1, help="The length of the clip.")] = 20,
    stills: Annotated[int, typer.Option(min=0, help="Also write this many stills, with masks.")] = 0,
    strip_side: Annotated[
        Literal["top", "bottom", "left", "right"] | None, typer.Option(help="[default: the seed decides]")
    ] = None,
    both_edges: Annotated[bool, typer.Option("--both-edges", help="Show the whole width.")] = False,
) -> None:
    """Write a clip of a pass with its signal log, camera.toml and truth. Each seed is another mill."""
    from millsight.core.geometry import Side
    from millsight.simulate.strip_scene import Scene
    from millsight.simulate.strip_trial import write_stills, write_trial

    scene = Scene(seed, Side(strip_side) if strip_side else None, both_edges)
    write_trial(out, seed, seconds, scene)
    write_stills(out, seed, stills, scene)
    print(f"Wrote {out}")
