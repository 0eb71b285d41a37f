"""`millsight strip setup`."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from millsight.cli.plant import stop_requests, wait_for
from millsight.cli.strip_options import Fps, StripModel, load_model
from millsight.core.errors import ConfigError

app = typer.Typer()


@app.command()
def setup(
    video: Annotated[
        str,
        typer.Argument(
            metavar="VIDEO", help="A recording, a folder of stills, or a camera's rtsp:// address."
        ),
    ],
    config: Annotated[
        Path,
        typer.Option(
            "--config",
            "--out",
            metavar="camera.toml",
            help="The file to save, and to start from if it exists.",
        ),
    ] = Path("camera.toml"),
    signals: Annotated[Path | None, typer.Option(metavar="LOG", help="The recording's signal log.")] = None,
    model: StripModel = None,
    fps: Fps = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback; 0 picks a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the default browser.")] = True,
) -> None:
    """Set up a camera on a page: regions, scale, sides and signals."""
    import tempfile
    import webbrowser

    from millsight.web.settings import WebSettings

    web = WebSettings(port=port)
    if "://" in video and (signals or fps):
        raise ConfigError("--signals and --fps are for a recording, not for a live camera")
    with stop_requests() as stop, tempfile.TemporaryDirectory() as scratch:
        if "://" in video:
            from millsight.cli.serving import serving_camera

            page = serving_camera(video, config, model, Path(scratch), web)
        else:
            from millsight.formats.video import open_recording
            from millsight.web.benches.recording import RecordingBench
            from millsight.web.recording_app import recording_app
            from millsight.web.server import serving

            bench = RecordingBench(open_recording(Path(video), fps), config, load_model(model), signals)
            page = serving(recording_app(bench, Path(scratch)), web)
        with page as address:
            print(f"Set the camera up at {address} and then press Ctrl+C here.", flush=True)
            if browser:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            wait_for(stop)
