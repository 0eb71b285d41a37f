"""From a source's settings to its frames."""

from dataclasses import dataclass
from pathlib import Path

from millsight.plant.cameras.folder import Reading, folder_frames, slab_folder_frames
from millsight.plant.cameras.frames import Frames
from millsight.plant.cameras.settings import FolderSource, GenicamSource, RecordingSource, Source


@dataclass(frozen=True)
class Feed:
    """A source, and how it is to be read. It can be sent to another process."""

    source: Source
    bit_depth: int | None = None
    period_s: float | None = None
    """A slab camera's frame period. With it every frame counts; without it only the newest does."""
    numbered: bool = True
    slab_camera: str | None = None
    """Set if the source is a folder laid out as `<slab>/<camera>/`."""
    finished: Path | None = None
    """A folder with a file named for each slab that already has its verdict."""

    def open(self) -> Frames:
        reading = Reading(self.period_s is not None, self.bit_depth, self.numbered)
        # Each kind imports its own library, so that a camera's process holds no other.
        match self.source:
            case FolderSource() if self.slab_camera:
                return slab_folder_frames(self.source, self.slab_camera, self.finished, reading)
            case FolderSource():
                return folder_frames(self.source, reading)
            case GenicamSource():
                from millsight.plant.cameras.genicam import genicam_frames

                return genicam_frames(self.source)
            case RecordingSource():
                from millsight.plant.cameras.recording import recording_frames

                return recording_frames(self.source, self.bit_depth)
            case _:
                from millsight.plant.cameras.stream import stream_frames

                return stream_frames(self.source, self.period_s)
