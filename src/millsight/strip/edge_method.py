"""Our method: the edge network for the strip, and registration of the fixed scene for the camera."""

from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.strip.edge import binned, find_edge
from millsight.strip.method import NO_HINTS, Edge, Hints, Pose, Region
from millsight.strip.results import Status
from millsight.strip.settings import StripSettings
from millsight.strip.shake import ShakeTracker


class EdgeMethod:
    def __init__(self, settings: StripSettings, model: Model) -> None:
        model.session("edge")  # So that a damaged model is refused now, not at the first frame.
        self._model = model
        self._tracker = ShakeTracker(settings)

    def find_edge(self, frame: Picture, region: Region, hints: Hints = NO_HINTS) -> Edge | Status:
        return find_edge(self._model, binned(frame, region), region, hints)

    def find_pose(self, frame: Picture, time_s: float) -> Pose | Status:
        return self._tracker.find_pose(frame, time_s)

    def prepare(self) -> None:
        self._tracker.prepare()
