"""`millsight strip calibrate`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from millsight.cli.options import CameraConfig, Json, print_figures
from millsight.core.errors import ConfigError, InputError

app = typer.Typer()


@app.command()
def calibrate(
    source: Annotated[
        Path, typer.Argument(metavar="VIDEO|IMAGE", help="The camera's view of the empty table.")
    ],
    config: CameraConfig,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The picture to check.")] = Path(
        "calibration.png"
    ),
    roll_mm: Annotated[float | None, typer.Option(help="A table roll's diameter.")] = None,
    roll: Annotated[
        str | None,
        typer.Option(metavar="X1,Y1,X2,Y2", help="Points straight across the roll, one on each side."),
    ] = None,
    roll_px: Annotated[float | None, typer.Option(help="Or the roll's diameter in pixels.")] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,ALONG,ACROSS",
            help="Four times: a point in the picture, and in mm along and across the rolling direction.",
        ),
    ] = None,
    at: Annotated[float, typer.Option(metavar="S", min=0, help="The moment of the video to draw on.")] = 0.0,
    write: Annotated[bool, typer.Option("--write", help="Put the scale into camera.toml.")] = False,
    as_json: Json = False,
) -> None:
    """Work out the scale from a roll's diameter, or the perspective from four known points.

    With neither, draw the scale that camera.toml has.
    """
    from pydantic import RootModel

    from millsight.formats.config import parse_settings, read_settings, write_settings
    from millsight.formats.images import write_image
    from millsight.formats.video import open_recording
    from millsight.report.strip_calibration import draw_calibration
    from millsight.strip.calibration import middle_mm_per_px
    from millsight.strip.settings import CameraFile

    scale, marks = _scale(roll_mm, roll, roll_px, point)
    # The file need not have a scale yet, so it is checked only once it has.
    values = read_settings(config, RootModel[dict[str, Any]]).root
    if scale and isinstance(values.get("strip"), dict):
        values["strip"] |= {"mm_per_px": None, "perspective": None} | scale
    camera = parse_settings(values, CameraFile, str(config))
    settings = camera.strip
    mm_per_px = middle_mm_per_px(settings)

    recording = open_recording(source, bit_depth=settings.bit_depth)
    settings.check_fits(recording.width, recording.height)
    marks = list(settings.perspective.picture_px) if settings.perspective else marks
    for x, y in marks:
        if not (0 <= x <= recording.width and 0 <= y <= recording.height):
            raise ConfigError(f"({x:g}, {y:g}) is outside the {recording.width}x{recording.height} picture")
    pictures = (
        frame.picture for frame in recording if frame.picture is not None and (frame.time_s or 0) >= at
    )
    if (picture := next(pictures, None)) is None:
        raise InputError(f"{source}: it ends before --at {at:g} s")
    write_image(out, draw_calibration(picture, settings, marks), [config, *recording.files])
    if write:
        write_settings(config, camera)
    perspective = {"perspective": settings.perspective.model_dump()} if settings.perspective else {}
    figures = {"mm_per_px": mm_per_px, **perspective, "picture": str(out), "written": write}
    print_figures(figures, as_json)


def _scale(
    roll_mm: float | None, roll: str | None, roll_px: float | None, points: list[str] | None
) -> tuple[dict[str, Any], list[tuple[float, float]]]:
    """The setting that the options give, and the sides of the roll if they were given."""
    from millsight.strip.calibration import perspective_from_points, scale_from_roll

    if roll_mm is None and roll is None and roll_px is None:
        if not points:
            return {}, []
        picture_px, plane_mm = zip(*(_two_points("--point", text) for text in points), strict=True)
        return {"perspective": perspective_from_points(picture_px, plane_mm)}, []
    if points or roll_mm is None or (roll is None) == (roll_px is None):
        raise ConfigError("give --roll-mm with either --roll or --roll-px, or give --point four times")
    sides = [] if roll is None else list(_two_points("--roll", roll))
    return {"mm_per_px": scale_from_roll(roll_mm, math.dist(*sides) if roll_px is None else roll_px)}, sides


def _two_points(option: str, text: str) -> tuple[tuple[float, float], tuple[float, float]]:
    try:
        a, b, c, d = map(float, text.split(","))
    except ValueError:
        raise ConfigError(f"{option} takes four numbers with commas between them, not {text!r}") from None
    return (a, b), (c, d)
