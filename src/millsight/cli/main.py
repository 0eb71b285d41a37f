"""The `millsight` command. Command modules import what they need when called, so help is quick."""

import logging
import sys

import typer

from millsight.cli import (
    demo,
    plant,
    simulate_slab,
    simulate_strip,
    slab,
    slab_train,
    steer,
    strip,
    strip_setup,
)
from millsight.core.errors import ConfigError, MillsightError

EXTRAS = {
    "train": {"torch", "sklearn", "onnx", "onnxscript", "huggingface_hub", "safetensors"},
    "plant": {
        *("asyncua", "pymodbus", "snap7", "harvesters", "sqlalchemy", "alembic", "psycopg"),
        *("fastapi", "starlette", "uvicorn", "prometheus_client", "cryptography"),
    },
    "cluster": {"dask", "distributed"},
}


def _group(description: str, *parts: typer.Typer) -> typer.Typer:
    group = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for part in parts:
        group.add_typer(part)
    return group


app = _group("Machine vision for hot steel mills.", demo.app, plant.app)
app.add_typer(_group("How far the strip is off centre.", strip.app, strip_setup.app, steer.app), name="strip")
app.add_typer(_group("Scarfing faults on slabs.", slab.app, slab_train.app), name="slab")
app.add_typer(_group("Input with exact truth.", simulate_strip.app, simulate_slab.app), name="simulate")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What a user can put right becomes one line on standard error."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("millsight").setLevel(logging.INFO)
    try:
        app(arguments, prog_name="millsight")
    except MillsightError as error:
        _stop(error)
    except OSError as error:
        _stop(MillsightError(f"{error.filename}: {error.strerror}" if error.filename else str(error)))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra, packages in EXTRAS.items():
            if package in packages:
                _stop(ConfigError(f'this needs the {extra} extra: in the checkout, pip install ".[{extra}]"'))
        raise


def _stop(error: MillsightError) -> None:
    print(f"millsight: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
