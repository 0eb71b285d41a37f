"""`millsight demo`."""

from pathlib import Path
from typing import Annotated

import typer

from millsight.cli.options import Json, print_figures

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("millsight-demo"),
    as_json: Json = False,
) -> None:
    """Run both instruments on a simulated mill, and write a report with pictures."""
    from millsight.batch.pools import use_one_thread

    use_one_thread()
    from millsight.batch.demo import run_demo

    print_figures(run_demo(out), as_json)
