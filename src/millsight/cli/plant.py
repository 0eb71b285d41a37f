"""`millsight serve` and `millsight check`."""

import gc
import signal
import time
from collections.abc import Iterator, Sized
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from millsight.cli.options import Json, print_figures
from millsight.core.errors import ConfigError, MillsightError

STOP_POLL_S = 0.1
"""On Windows an endless wait does not see Ctrl-C."""

app = typer.Typer()

Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder for the database and evidence, in place of `data`."),
]


@app.command()
def serve(
    config: Annotated[Path | None, typer.Argument(metavar="plant.toml", show_default=False)] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Run a simulated mill, with no set-up.")] = False,
    data: Data = None,
    free_ports: Annotated[
        bool, typer.Option("--free-ports", help="Listen on any free ports. The log names them.")
    ] = False,
) -> None:
    """Run live: cameras in; PLC, alarms, store and web pages out."""
    if demo == (config is not None):
        raise ConfigError("give either plant.toml or --demo")
    with stop_requests() as stop, ExitStack() as stack:
        gc.disable()  # Until it has started: collecting among the libraries' tables would double the wait.
        stack.callback(gc.enable)
        from millsight.batch.jobs import use_one_thread

        use_one_thread()
        from millsight.cli.serving import serve_demo, serve_file

        if config:
            serve_file(config, data, free_ports, stop)
        else:
            serve_demo(data, free_ports, stop)


@app.command()
def check(
    config: Annotated[Path, typer.Argument(metavar="plant.toml", show_default=False)],
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Try every camera, PLC link and the database, and say what is wrong. Nothing is written to a PLC."""
    from millsight.cli.serving import check_file

    findings = check_file(config, data)
    if as_json:
        print_figures({found.part: {"ok": found.ok, "text": found.text} for found in findings}, as_json)
    else:
        width = max(len(found.part) for found in findings)
        for found in findings:
            print(f"{'ok    ' if found.ok else 'FAILED'}  {found.part:{width}}  {found.text}")
    if failed := [found.part for found in findings if not found.ok]:
        raise MillsightError(f"not working: {', '.join(failed)}")


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """The signals received so far: Ctrl-C, systemd's SIGTERM, or a Windows service's Ctrl-Break."""
    received: list[int] = []
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def wait_for(stop: Sized) -> None:
    while not stop:
        time.sleep(STOP_POLL_S)
