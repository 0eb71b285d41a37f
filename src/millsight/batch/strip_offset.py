"""Noticing that a signal log is out of step with its video."""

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
OVERRULED = Status.NO_STRIP, Status.DESCALING, Status.NO_SIGNALS, Status.EDGE_OUTSIDE


class OffsetCheck:
    """Collects when the picture shows strip, whatever the signals say, to compare with the log."""

    def __init__(self, gauge: StripGauge, log: SignalLog) -> None:
        self._method, self._log = gauge.method, log
        self._region = Region(gauge.settings.edge_roi, gauge.settings.strip_side)
        self._times_s: list[float] = []
        self._present: list[bool | None] = []

    def see(self, frame: Frame, measurement: Measurement) -> None:
        if frame.picture is None or frame.time_s is None or len(self._times_s) == MAX_FRAMES:
            return
        present: bool | None = True
        if measurement.edge_px is None:
            # The gauge does not look, or say what it saw, where the signals overrule the picture.
            edge = (
                self._method.find_edge(frame.picture, self._region)
                if measurement.status in OVERRULED
                else None
            )
            present = True if isinstance(edge, Edge) else False if edge is Status.NO_STRIP else None
        self._times_s.append(frame.time_s)
        self._present.append(present)

    def better_offset_s(self) -> float | None:
        """The `--signal-offset` that fits the picture, if it is not the one in use."""
        suggestion = suggest_offset(self._log, self._times_s, self._present)
        if suggestion and abs(suggestion.offset_s - self._log.offset_s) > WORTH_SAYING_S:
            return round(suggestion.offset_s, 2)
        return None
