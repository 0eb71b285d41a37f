"""What every source yields."""

import time
from collections.abc import Generator
from dataclasses import dataclass, field

from millsight.core.geometry import Picture


@dataclass(frozen=True)
class LiveFrame:
    picture: Picture
    time_s: float | None = None
    """The source's own timestamp."""
    slab: str | None = None
    """The slab that it shows, if the source knows."""
    taken_at: float = field(default_factory=time.monotonic)
    """When it was decoded, on the monotonic clock that all processes share."""
    jpeg: bytes | None = None
    """The file that it came in, if that can be stored as it is."""
    came_at: float | None = None
    """When it was ready to be read, if its source can hold it for a while."""


@dataclass(frozen=True)
class Gap:
    """Frames that did not arrive, or arrived damaged or late."""

    frames: int = 1
    slab: str | None = None
    came_at: float | None = None


Frames = Generator[LiveFrame | Gap | None]
"""A source yields None while it waits, to show that it has not hung, and raises InputError when it fails."""
