"""`plant.toml`, less its `[web]` table."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, PositiveFloat, field_validator, model_validator

from millsight.control.alarms import AlarmSettings
from millsight.control.steering import SteeringSettings
from millsight.core.settings import Settings
from millsight.formats.config import read_settings
from millsight.formats.models import CPU
from millsight.plant.cameras.settings import RecordingSource, Source
from millsight.plant.plc.live import STRIP_VALID_S
from millsight.plant.plc.settings import PlcSettings
from millsight.store.settings import StoreSettings


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise ValueError("a name goes into PLC tags, so it has up to 40 letters, digits, _ and -")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]


class StripCameraSettings(Settings):
    """One `[[strip_camera]]`. Its place in the file gives its PLC registers."""

    name: Name
    source: Source
    config: Path
    """Its `camera.toml`. Until that exists the camera only shows pictures, for the commissioning page."""
    model: Path | None = None
    """By default, the one that comes with Millsight."""
    stale_after_s: PositiveFloat = STRIP_VALID_S
    """How long after its frame a result stands. A camera slower than 10 frames a second needs more."""
    alarms: AlarmSettings = AlarmSettings()
    steering: SteeringSettings = SteeringSettings()


class SlabLineSettings(Settings):
    """The `[slab_line]`: the cameras that together see a slab."""

    name: Name = "slabs"
    config: Path
    """Its `line.toml`."""
    model: Path | None = None
    """By default, the one that comes with Millsight."""
    threshold: PositiveFloat | None = None
    """By default, the model's."""
    sources: dict[str, Source] = Field(default_factory=dict)
    """By the cameras' names in `line.toml`."""
    folder: Path | None = None
    """In place of `sources`, a watched folder laid out as `<slab>/<camera>/`."""
    frame_period_s: PositiveFloat = 0.5
    """The longest time between a camera's frames while a slab passes."""
    end_after_s: PositiveFloat = 3.0
    """Without PLC signals, a slab ends when no frame has come for this long."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.sources) == bool(self.folder):
            raise ValueError("give either sources or folder")
        if any(isinstance(source, RecordingSource) and source.signals for source in self.sources.values()):
            raise ValueError("only a strip camera's recording can have signals")
        if self.end_after_s < 2 * self.frame_period_s:
            raise ValueError("end_after_s must be at least twice frame_period_s")
        return self


class PlantSettings(Settings):
    """Every camera, link and store of one service."""

    data: Path = Path("millsight-data")
    """The folder for the database and the evidence."""
    provider: str = CPU
    """ONNX Runtime's execution provider."""
    strip_camera: tuple[StripCameraSettings, ...] = ()
    slab_line: SlabLineSettings | None = None
    plc: PlcSettings = PlcSettings()
    store: StoreSettings = StoreSettings()

    @field_validator("strip_camera", mode="before")
    @classmethod
    def _listed(cls, cameras: Any) -> Any:
        if isinstance(cameras, dict):
            raise ValueError("start each camera with double brackets: [[strip_camera]]")
        return cameras

    @model_validator(mode="after")
    def _has_cameras(self) -> Self:
        if not self.strip_camera and not self.slab_line:
            raise ValueError("there is no camera: add a [[strip_camera]] or a [slab_line]")
        return self


def read_plant[P: PlantSettings](path: Path, cls: type[P]) -> P:
    """The file, with its relative paths starting at its own folder."""
    plant: P = _anchored(read_settings(path, cls), path.absolute().parent)
    return plant


def _anchored(value: Any, folder: Path) -> Any:
    match value:
        case Path():
            return folder / value.expanduser()
        case BaseModel():
            return value.model_copy(update=_anchored(dict(value), folder))
        case dict():
            return {key: _anchored(item, folder) for key, item in value.items()}
        case list() | tuple():
            return type(value)(_anchored(item, folder) for item in value)
    return value
