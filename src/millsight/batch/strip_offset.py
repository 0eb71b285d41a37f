"""Noticing that a signal log is out of step with its video."""

from millsight.core.geometry import Picture
from millsight.formats.signals.log import SignalLog
from millsight.formats.signals.offset import suggest_offset
from millsight.formats.video import Frame
from millsight.strip.gauge import StripGauge
from millsight.strip.method import Edge, Region
from millsight.strip.results import Measurement, Status

# Half an hour of video holds enough arrivals and departures, and memory then stays flat.
MAX_FRAMES = 54_000
# Anything less is the strip's head crossing the picture, or the log's own period.
WORTH_SAYING_S = 0.2
# A strip is in or out of view for longer than this many frames.
LOOK_EVERY = 4
OVERRULED = Status.NO_STRIP, Status.DESCALING, Status.NO_SIGNALS, Status.EDGE_OUTSIDE


class OffsetCheck:
    """Collects when the picture shows strip, whatever the signals say, to compare with the log."""

    def __init__(self, gauge: StripGauge, log: SignalLog) -> None:
        self._method, self._log = gauge.method, log
        self._region = Region(gauge.settings.edge_roi, gauge.settings.strip_side)
        self._times_s: list[float] = []
        self._present: list[bool | None] = []
        self._waiting: list[Picture] = []

    def see(self, frame: Frame, measurement: Measurement) -> None:
        if frame.picture is None or frame.time_s is None or len(self._times_s) == MAX_FRAMES:
            return
        self._times_s.append(frame.time_s)
        # The gauge does not look, or say what it saw, where the signals overrule the picture.
        if measurement.edge_px is None and measurement.status in OVERRULED:
            self._waiting.append(frame.picture)
            if len(self._waiting) == LOOK_EVERY:
                self._look()
        else:
            self._look()
            self._present.append(None if measurement.edge_px is None else True)

    def _look(self) -> None:
        """Judge the last waiting picture, and those before it only if something has changed since."""
        if self._waiting:
            *earlier, last = self._waiting
            now = self._shows_strip(last)
            changed = self._present[-1:] != [now]
            self._present += [*(self._shows_strip(picture) if changed else now for picture in earlier), now]
            self._waiting.clear()

    def _shows_strip(self, picture: Picture) -> bool | None:
        edge = self._method.find_edge(picture, self._region)
        return True if isinstance(edge, Edge) else False if edge is Status.NO_STRIP else None

    def better_offset_s(self) -> float | None:
        """The `--signal-offset` that fits the picture, if it is not the one in use."""
        self._look()
        suggestion = suggest_offset(self._log, self._times_s, self._present)
        if suggestion and abs(suggestion.offset_s - self._log.offset_s) > WORTH_SAYING_S:
            return round(suggestion.offset_s, 2)
        return None
