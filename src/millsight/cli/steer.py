"""`millsight strip steer`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from millsight.cli.options import Json, Seed, print_figures
from millsight.cli.strip_options import StripModel, load_model
from millsight.core.errors import ConfigError

app = typer.Typer()


@app.command()
def steer(
    simulate: Annotated[bool, typer.Option("--simulate", help="Required: no mill is steered.")] = False,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The plot: .png, .svg or .pdf.")] = Path(
        "steering.png"
    ),
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="steering.toml", help="Your stand, as a [steering] table. [default: an example]"
        ),
    ] = None,
    tilt_error: Annotated[float, typer.Option(metavar="MM", help="The step of tilt error.")] = 0.05,
    seed: Seed = 1000,
    model: StripModel = None,
    as_json: Json = False,
) -> None:
    """Steer a simulated stand through the gauge, beside no control and an operator."""
    if not simulate:
        raise ConfigError("add --simulate; for live advice, set [strip_camera.steering] in plant.toml")
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ConfigError(f"{out}: the plot's name must end in .png, .svg or .pdf")
    if not abs(tilt_error) <= 10:
        raise ConfigError("--tilt-error must lie between -10 and 10 mm")
    from millsight.batch.steer import EXAMPLE, SteeringFile, run_trial, stated_mill
    from millsight.formats.config import read_settings
    from millsight.report.steer import write_plot
    from millsight.simulate.stand_cameras import GaugeCamera
    from millsight.simulate.strip_scene import Scene

    settings = read_settings(config, SteeringFile).steering if config else EXAMPLE
    mill, scene, gauge_model = stated_mill(settings, tilt_error), Scene(seed), load_model(model)
    trial = run_trial(mill, lambda: GaugeCamera(scene, gauge_model), settings)
    write_plot(out, mill, trial.open_loop, trial.operator, trial.controlled)
    print_figures(trial.figures, as_json)
    logging.getLogger(__name__).info("Wrote %s", out)
