"""The files that `plant.toml` names, read and checked."""

from pathlib import Path

from millsight.batch.strip_replay import Footage, Replay
from millsight.control.strip import StripControl
from millsight.core.errors import ConfigError
from millsight.formats.config import read_settings
from millsight.formats.models import SHIPPED, Model, read_model
from millsight.formats.signals.log import SignalLog
from millsight.plant.cameras.opening import Feed
from millsight.plant.cameras.settings import FolderSource, RecordingSource
from millsight.plant.plc.live import LiveTags
from millsight.plant.settings import PlantSettings, SlabLineSettings, StripCameraSettings
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.slab.settings import LineFile, LineSettings
from millsight.strip.gauge import StripGauge
from millsight.strip.settings import CameraFile, StripSettings


def strip_settings(camera: StripCameraSettings) -> StripSettings | None:
    """None until the camera has been commissioned."""
    return read_settings(camera.config, CameraFile).strip if camera.config.exists() else None


def strip_model(camera: StripCameraSettings, provider: str) -> Model:
    return read_model(camera.model or SHIPPED / "strip.zip", provider)


def strip_control(camera: StripCameraSettings, settings: StripSettings, model: Model) -> StripControl:
    """The camera's alarms and steering. Refuses settings with which they or the gauge could not work."""
    StripGauge(settings, model)
    return StripControl(settings, camera.alarms, camera.steering)


def as_replayed(
    camera: StripCameraSettings, settings: StripSettings
) -> tuple[StripSettings, SignalLog | None]:
    """For a recording, the settings and signals with which `strip measure` would measure it."""
    if isinstance(source := camera.source, RecordingSource):
        if source.path.is_dir() and not source.fps:
            raise ConfigError(f"{source}: stills have no pace of their own; set fps")
        replay = Replay(Footage(source.path, source.signals, fps=source.fps), settings)
        return replay.settings, replay.log
    return settings, None


def line_settings(line: SlabLineSettings) -> LineSettings:
    settings = read_settings(line.config, LineFile).slab
    names = [camera.name for camera in settings.cameras]
    if line.sources and set(line.sources) != set(names):
        raise ConfigError(f"slab_line.sources must name the cameras of {line.config}: {', '.join(names)}")
    return settings


def slab_model_path(line: SlabLineSettings) -> Path:
    return line.model or SHIPPED / "slab.zip"


def slab_threshold(model: Model, settings: LineSettings, threshold: float | None) -> float:
    """The threshold that would apply. Refuses a model or a threshold that the inspector cannot use."""
    return SlabInspector(open_detector(model), settings, threshold).threshold


def slab_feeds(line: SlabLineSettings, settings: LineSettings) -> dict[str, Feed]:
    names = [camera.name for camera in settings.cameras]
    reading = settings.bit_depth, line.frame_period_s, settings.numbered_frames
    if line.folder:
        folder = FolderSource(kind="folder", path=line.folder)
        return {name: Feed(folder, *reading, name) for name in names}
    return {name: Feed(line.sources[name], *reading) for name in names}


def live_tags(plant: PlantSettings) -> LiveTags:
    line = plant.slab_line
    lines = {line.name: [camera.name for camera in line_settings(line).cameras]} if line else {}
    signals = plant.plc.signals
    if line and line.folder:  # Its folders name the slabs.
        signals = signals.model_copy(update={"slab": ()})
    return LiveTags(signals, [camera.name for camera in plant.strip_camera], lines)
