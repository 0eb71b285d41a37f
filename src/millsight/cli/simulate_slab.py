"""`millsight simulate slab`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from millsight.cli.options import Jobs, Seed

app = typer.Typer()


@app.command()
def slab(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    seed: Seed = 0,
    faulty: Annotated[int, typer.Option(min=0, max=100_000, help="Frames with one fault each.")] = 51,
    clean: Annotated[int, typer.Option(min=0, max=900_000, help="Frames without a fault.")] = 49,
    kind: Annotated[
        Literal["start", "middle", "edge"] | None,
        typer.Option(help="The kind of fault. [default: all three]"),
    ] = None,
    slabs: Annotated[
        int | None, typer.Option(min=1, help="Write this many whole slabs and their line.toml instead.")
    ] = None,
    length_mm: Annotated[float, typer.Option(min=500, max=20_000, help="Of a whole slab.")] = 10_000,
    cameras: Annotated[int, typer.Option(min=1, max=3, help="On each face of a whole slab.")] = 2,
    jobs: Jobs = None,
) -> None:
    """Write line-scan frames with their masks, or whole slabs with their truth."""
    from millsight.batch.jobs import Workers

    workers = Workers(jobs)

    from millsight.batch.slab_simulation import write_frames, write_slabs
    from millsight.slab.results import ScarfingKind

    if slabs:
        write_slabs(out, seed, slabs, length_mm, cameras, workers)
    else:
        write_frames(out, seed, faulty, clean, [ScarfingKind(kind)] if kind else list(ScarfingKind), workers)
    print(f"Wrote {out}")
