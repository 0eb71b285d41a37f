"""`millsight strip setup`."""

from pathlib import Path
from typing import Annotated

import typer

from millsight.cli.strip_options import Fps, StripModel, load_model

app = typer.Typer()


@app.command()
def setup(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="A recording, or a folder of stills.")],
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
    import signal
    import tempfile
    import threading
    import webbrowser

    from millsight.formats.video import open_recording
    from millsight.web.benches.recording import RecordingBench
    from millsight.web.recording_app import recording_app
    from millsight.web.server import serving
    from millsight.web.settings import WebSettings

    recording = open_recording(video, fps)
    bench = RecordingBench(recording, config, load_model(model), signals)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(recording_app(bench, Path(scratch)), WebSettings(port=port)) as address,
    ):
        print(f"Set the camera up at {address}/ and then press Ctrl+C here.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while not stop.wait(0.2):  # On Windows an endless wait does not see Ctrl+C.
            pass
