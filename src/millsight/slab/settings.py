"""The `[slab]` table of `line.toml`."""

import re
from enum import StrEnum
from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from millsight.core.settings import Settings


class Face(StrEnum):
    """A broad face of the slab."""

    TOP = "top"
    BOTTOM = "bottom"


class LineCamera(Settings):
    """One line-scan camera. Its rows follow each other from the slab's head to its tail."""

    name: str
    """Also the name of its folder in `IMAGES/<slab>/<camera>/`."""
    face: Face
    position_mm: float
    """Across the line, from any origin that all cameras share, to the left end of what it sees."""
    mm_per_px: float = Field(ge=0.01, le=5)
    """The scale across the slab."""
    mm_per_row: float | None = Field(default=None, ge=0.01, le=5)
    """The scale along the slab, if it is not `mm_per_px`."""
    mirrored: bool = False
    """Its first column is at the right of the line."""
    frame_rows: PositiveInt | None = None
    """Rows in a whole frame, to size one that is missing. By default, the tallest frame so far."""

    @field_validator("name")
    @classmethod
    def _fits_a_folder(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise ValueError(f"it names a folder, so use letters, digits, spaces, . _ and -, not {name!r}")
        return name

    @property
    def row_mm(self) -> float:
        return self.mm_per_row or self.mm_per_px

    def across_mm(self, column: float, frame_width: int) -> float:
        """The place across the line of the left border of `column`."""
        return self.position_mm + self.mm_per_px * (frame_width - column if self.mirrored else column)


class LineSettings(Settings):
    """The cameras that together see a slab."""

    cameras: tuple[LineCamera, ...] = Field(min_length=1)
    length_tolerance_mm: PositiveFloat = 100.0
    """If one camera sees a slab this much shorter than another does, it has lost rows."""
    numbered_frames: bool = True
    """File names count the frames, so a number left out is a missing frame. False if they hold times."""
    bit_depth: int | None = Field(default=None, ge=10, le=16)
    """How many bits of a 16-bit file the cameras fill. By default it is judged from the files."""

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        names = [camera.name.casefold() for camera in self.cameras]
        if len(set(names)) < len(names):
            raise ValueError("two cameras have the same name")
        return self


class LineFile(Settings):
    """A whole `line.toml`."""

    slab: LineSettings
