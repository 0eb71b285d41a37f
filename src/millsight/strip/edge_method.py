"""Our method: the edge network for the strip, and registration of the fixed scene for the camera."""

import numpy as np

from millsight.core.geometry import Picture
from millsight.formats.models import Model
from millsight.strip.edge import binned, read_edge
from millsight.strip.method import Edge, Pose, Region
from millsight.strip.results import Status
from millsight.strip.settings import StripSettings
from millsight.strip.shake import ShakeTracker


class EdgeMethod:
    def __init__(self, settings: StripSettings, model: Model) -> None:
        self._session = model.session("edge")
        self._tracker = ShakeTracker(settings)

    def find_edge(self, frame: Picture, region: Region) -> Edge | Status:
        marks, beliefs = self._session.run(None, {"input": np.ascontiguousarray(binned(frame, region))[None]})
        return read_edge(marks[0], beliefs[0], region)

    def find_pose(self, frame: Picture, time_s: float) -> Pose | Status:
        return self._tracker.find_pose(frame, time_s)
