"""Lining a log up with a video by when the strip is in the picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from millsight.formats.signals.log import SignalLog
from millsight.formats.signals.tracks import Floats, Track

MIN_RUN_S = 0.2
"""A strip is in or out of view for longer than this; anything shorter is a misjudged frame."""
MAX_CHANGES = 8
"""The video's changes that are tried against the log's. More add time, not evidence."""
MIN_AGREEMENT = 0.85
DISTINCT_S = 1.0
"""Offsets further apart than this are rivals, not the same answer."""


@dataclass(frozen=True)
class OffsetSuggestion:
    offset_s: float
    """The log's time at the video's first frame."""
    agreement: float
    """From 0 to 1, how well `strip_present` then fits the pictures. Strip and no strip weigh alike."""
    agreement_now: float
    """The same at the log's present offset."""


def suggest_offset(
    log: SignalLog, times_s: Sequence[float], present: Sequence[bool | None]
) -> OffsetSuggestion | None:
    """The offset at which `strip_present` best matches whether each picture shows strip (None: cannot tell).

    There is no suggestion if the strip never comes or goes, if no offset fits, or if several fit alike.
    """
    track = log.tracks.get("strip_present")
    seen = np.array([state is not None for state in present], bool)
    times, states = np.asarray(times_s, float)[seen], np.array(present, float)[seen]
    if track is None or len(np.unique(states)) < 2:
        return None
    starts = np.append(0, np.flatnonzero(np.diff(states)) + 1)
    edges_s = np.concatenate([times[:1], (times[starts[1:] - 1] + times[starts[1:]]) / 2, times[-1:]])
    lasting = np.diff(edges_s) > MIN_RUN_S
    begins_s, ends_s, shown = edges_s[:-1][lasting], edges_s[1:][lasting], states[starts][lasting]
    changes = np.flatnonzero(np.diff(shown))[:MAX_CHANGES] + 1
    offsets = [track.times_s[track.values == shown[change]] - begins_s[change] for change in changes]
    if not sum(map(len, offsets)):
        return None

    offsets_s = np.append(np.concatenate(offsets), log.offset_s)
    *agreements, now = _agreement(track, begins_s, ends_s, shown, offsets_s)
    fit, offsets_s = np.array(agreements), offsets_s[:-1]
    best = int(fit.argmax())
    same = np.abs(offsets_s - offsets_s[best]) <= DISTINCT_S
    if fit[best] < MIN_AGREEMENT or (1 - fit[~same] < 2 * (1 - fit[best]) + 0.005).any():
        return None
    return OffsetSuggestion(float(np.median(offsets_s[same])), float(fit[best]), float(now))


def _agreement(track: Track, begins_s: Floats, ends_s: Floats, shown: Floats, offsets_s: Floats) -> Floats:
    """For each offset, the share of the video's time in each state that the log shares, averaged."""
    reach_s = np.ptp(
        np.append(track.times_s[1:], [begins_s[0] + offsets_s.min(), ends_s[-1] + offsets_s.max()])
    )
    knots_s = np.append(track.times_s[1:], track.times_s[-1] + reach_s)
    agreement = np.zeros(len(offsets_s))
    for state in (0, 1):
        spent_s = np.append(0, np.cumsum(np.diff(knots_s) * (track.values[1:] == state)))
        runs = list(zip(begins_s[shown == state], ends_s[shown == state], strict=True))
        total_s = sum(end - begin for begin, end in runs)
        for begin, end in runs:
            before, after = (np.interp(edge + offsets_s, knots_s, spent_s) for edge in (begin, end))
            agreement += (after - before) / total_s / 2
    return agreement
