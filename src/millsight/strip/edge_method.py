"""Our method: the edge network for the strip, and registration of the fixed scene for the camera."""

from itertools import count

from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.strip.edge import binned, emptiness, find_edge
from millsight.strip.empty_table import EmptyTable
from millsight.strip.method import NO_HINTS, Edge, Hints, Pose, Region, edge_regions
from millsight.strip.results import Status
from millsight.strip.settings import StripSettings
from millsight.strip.shake import ShakeTracker

EMPTY_EVERY = 4
"""One in this many frames without a strip is looked at."""
LOOKS_EMPTY, MAY_BE_EMPTY = 0.5, 0.2
"""The network's belief that makes a frame the empty table: on its own word, and if it is said to be empty.

A signal may be early or late, so it needs some. But a table that looks like a strip is most worth knowing.
"""


class EdgeMethod:
    def __init__(self, settings: StripSettings, model: Model) -> None:
        model.session("edge")  # So that a damaged model is refused now, not at the first frame.
        self._model = model
        self._tracker = ShakeTracker(settings)
        pivot = settings.edge_roi.centre
        self.tables = {region: EmptyTable(region, pivot) for region in edge_regions(settings)}
        self._empty_frames = count()

    def find_edge(self, frame: Picture, region: Region, hints: Hints = NO_HINTS) -> Edge | Status:
        picture = binned(frame, region)
        if hints.pose is None:
            return find_edge(self._model, picture, region, hints)
        table = self.tables[region]
        edge = find_edge(self._model, picture, region, hints, table.at(hints.pose))
        if isinstance(edge, Edge):
            table.see_beside(picture, hints.pose, edge)
        elif edge is Status.NO_STRIP and not hints.strip_present:
            self.see_empty(frame, hints.pose, LOOKS_EMPTY)
        return edge

    def find_pose(self, frame: Picture, time_s: float) -> Pose | Status:
        pose = self._tracker.find_pose(frame, time_s)
        if pose is Status.CAMERA_MOVED:
            for table in self.tables.values():
                table.forget()
        return pose

    def see_empty(self, frame: Picture, pose: Pose, belief: float = MAY_BE_EMPTY) -> None:
        if next(self._empty_frames) % EMPTY_EVERY:
            return
        for region, table in self.tables.items():
            picture = binned(frame, region)
            if emptiness(self._model, picture) >= belief:
                table.see(picture, pose)

    def prepare(self) -> None:
        self._tracker.prepare()
