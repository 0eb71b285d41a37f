"""The files under `evidence/` in the data folder. Every name in it is ours, never a user's or a PLC's."""

import hashlib
import logging
import re
import shutil
import uuid
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from millsight.core.geometry import Box, Picture
from millsight.formats.files import MEGABYTE, atomic
from millsight.formats.images import encode_image

log = logging.getLogger(__name__)

EVIDENCE = "evidence"
FRAMES, CROPS, CLIPS, REVIEWED = "frames", "crops", "clips", "reviewed"
HEADROOM_MB = 100
"""No frame is saved into the last of the disk, which the database needs more."""

_FRAME_NAME = re.compile(r"(\d+)_(\d+)x(\d+)\.jpg")


@dataclass(frozen=True)
class StoredFrame:
    path: Path
    box: Box
    """Its place in the camera's joined picture."""

    def within(self, part: Box) -> Box:
        """A box of the joined picture, in this frame's own pixels."""
        return replace(part, y=part.y - self.box.y)


@dataclass(frozen=True)
class SlabPictures:
    """One slab's frames and crops. A picture that cannot be saved never stops an inspection."""

    data_folder: Path
    key: str

    @classmethod
    def begin(cls, data_folder: Path) -> SlabPictures:
        return cls(data_folder, uuid.uuid4().hex)

    @property
    def frames_folder(self) -> Path:
        return self.data_folder / EVIDENCE / FRAMES / self.key

    def add_frame(self, camera: str, first_row: int, picture: Picture, jpeg: bytes | None = None) -> None:
        """`jpeg` is the camera's own file of `picture`, which saves encoding it and loses nothing."""
        rows, columns = picture.shape[:2]
        if shutil.disk_usage(self.data_folder).free > HEADROOM_MB * MEGABYTE:
            _save(self.frames_folder / camera / f"{first_row:08}_{columns}x{rows}.jpg", picture, jpeg)

    def frames(self, camera: str) -> list[StoredFrame]:
        """From the head to the tail. Empty once retention has removed them."""
        return [
            StoredFrame(path, Box(0, *map(int, name.groups())))
            for path in sorted((self.frames_folder / camera).glob("*.jpg"))
            if (name := _FRAME_NAME.fullmatch(path.name))
        ]

    def add_crop(self, number: int, picture: Picture) -> None:
        _save(self.crop_path(number), picture)

    def crop_path(self, number: int) -> Path:
        return self.data_folder / EVIDENCE / CROPS / self.key / f"{number}.jpg"

    def keep(self) -> None:
        """Tell retention that these pictures are labelled. A file, as it must know without the database."""
        marks = self.data_folder / EVIDENCE / REVIEWED
        marks.mkdir(parents=True, exist_ok=True)
        (marks / self.key).touch()


def reviewed_keys(data_folder: Path) -> set[str]:
    return {mark.name for mark in (data_folder / EVIDENCE / REVIEWED).glob("*")}


@dataclass(frozen=True)
class Clip:
    """The seconds around an alarm: a zip of JPEG pictures, each named by its Unix time in milliseconds."""

    data_folder: Path
    alarm_id: str

    @property
    def path(self) -> Path:
        return (
            self.data_folder
            / EVIDENCE
            / CLIPS
            / f"{hashlib.sha256(self.alarm_id.encode()).hexdigest()[:32]}.zip"
        )

    def save(self, pictures: Sequence[tuple[float, bytes]]) -> None:
        named = {f"{round(1000 * at_s)}.jpg": jpeg for at_s, jpeg in pictures}
        try:
            with atomic(self.path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
                for name, jpeg in named.items():
                    archive.writestr(name, jpeg)
        except OSError as error:
            log.warning("an alarm's clip is not saved: %s", error)

    def times_ms(self) -> list[int]:
        """Empty if there is no clip."""
        with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(self.path) as archive:
            return [int(Path(name).stem) for name in archive.namelist()]
        return []

    def jpeg(self, time_ms: int) -> bytes | None:
        with suppress(FileNotFoundError, zipfile.BadZipFile, KeyError), zipfile.ZipFile(self.path) as archive:
            return archive.read(f"{time_ms}.jpg")
        return None


def _save(path: Path, picture: Picture, jpeg: bytes | None = None) -> None:
    try:
        with atomic(path) as temporary:
            temporary.write_bytes(jpeg or encode_image(picture, ".jpg"))
    except OSError as error:
        log.warning("a slab's picture is not saved: %s", error)
