"""What a method of seeing the strip gives the gauge, and the regions that it looks at."""

from dataclasses import dataclass
from typing import Protocol

from millsight.core.geometry import Box, Picture, Side
from millsight.strip.results import CameraState, Status
from millsight.strip.settings import StripSettings


@dataclass(frozen=True)
class Region:
    """A box that holds an edge, and the side of that edge on which the steel lies."""

    box: Box
    strip_side: Side

    @property
    def size(self) -> tuple[int, int]:
        """(length along the edge, depth across it), in pixels."""
        width, height = self.box.width, self.box.height
        return (width, height) if self.strip_side.horizontal else (height, width)

    def upright(self, picture: Picture) -> Picture:
        """A view of the region, turned so that the edge runs left to right with the steel below."""
        crop = self.box.crop(picture)
        if not self.strip_side.horizontal:
            crop = crop.swapaxes(0, 1)
        return crop[::-1] if self.flipped else crop

    def edge(self, row: float, slope: float = 0.0) -> Edge:
        """The edge that crosses the middle of the upright view at `row`, in the picture's terms."""
        box = self.box
        start, end = (box.y, box.bottom) if self.strip_side.horizontal else (box.x, box.right)
        return Edge(end - 1 - row, -slope) if self.flipped else Edge(start + row, slope)

    def point(self, edge_px: float, along_px: float = 0.0) -> tuple[float, float]:
        """(x, y) of the row or column `edge_px`, `along_px` from the region's middle."""
        x, y = self.box.centre
        return (x + along_px, edge_px) if self.strip_side.horizontal else (edge_px, y + along_px)

    @property
    def flipped(self) -> bool:
        """Whether the upright view's rows run against the picture's."""
        return self.strip_side in (Side.TOP, Side.LEFT)


def edge_regions(settings: StripSettings) -> list[Region]:
    """The edge's region and, if it is in view, the far edge's."""
    far = [Region(settings.far_edge_roi, settings.strip_side.opposite)] if settings.far_edge_roi else []
    return [Region(settings.edge_roi, settings.strip_side), *far]


@dataclass(frozen=True)
class Edge:
    """A straight edge in the picture. Pixel centres are whole numbers, so it may lie at n + 0.5."""

    position_px: float
    """Its row or column at the middle of its region."""
    slope: float = 0.0
    sigma_px: float | None = None
    """None if the method has no uncertainty."""
    faint: bool = False
    """Too faint to stand alone: it counts only if the frames before it lead there."""
    share: float = 1.0
    """Of the region's length along which it was seen."""


@dataclass(frozen=True)
class Pose:
    """How the fixed scene has shifted and turned in the picture, from any origin that stays put."""

    shift_x_px: float = 0.0
    """At the middle of `edge_roi`."""
    shift_y_px: float = 0.0
    turn_rad: float = 0.0
    sigma_px: float = 0.0
    """Of the shift across the edge."""
    camera: CameraState = CameraState.STEADY


@dataclass(frozen=True)
class Hints:
    """What the gauge knows of a frame from elsewhere."""

    strip_present: bool = False
    """The mill's signal says so."""
    tracked: bool = False
    """The edge's path will be there to check a faint edge against."""
    pose: Pose | None = None
    """Given for a frame that does not stand alone."""


NO_HINTS = Hints()


class Method(Protocol):
    """A way to find the edge and the camera's pose. Either may answer with a status instead."""

    def find_edge(self, frame: Picture, region: Region, hints: Hints = NO_HINTS) -> Edge | Status: ...

    def find_pose(self, frame: Picture, time_s: float) -> Pose | Status:
        """Called only if the settings have a `reference_roi`."""

    def see_empty(self, frame: Picture, pose: Pose) -> None:
        """Take a frame that is said to have no strip."""

    def prepare(self) -> None:
        """Do now what would otherwise delay the next frame."""
