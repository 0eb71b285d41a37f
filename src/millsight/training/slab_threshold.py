"""The threshold, chosen on frames that training never saw, and what they prove about false alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, logit
from scipy.stats import binom

from millsight.evaluate.slab import CONFIDENCE, Scores, reaching
from millsight.slab.network import LOGITS_A_SCORE, WEAKEST_LOGIT, score_of

FALSE_ALARM_RATE = 0.0006
"""Of frames: 0.1 false alarms on a slab of 160."""
MOST_FALSE_ALARM_RATE = 0.1
"""As far as the default gives way, where clean frames score like faulty ones."""

TAIL = 10
"""The worst clean frames, whose spacing shows how far the next ones may reach."""
LEAST_MARGIN = 0.1
ODD_GAP, ODD_SPACING = 2.5, 1.0
"""An odd frame is this many spacings above the next, and the spacing counts as at least this."""
RARE_MARK_LOGIT = 2.0
"""What the worst harmless mark in some thousands of simulated frames scores. A few frames give no hint."""
WEAK_FAULT = 0.05
"""The quantile of the faults' scores that the threshold stays under, if the clean frames let it."""
FAULT_ROOM = 2.0
"""In logits, between that quantile and a threshold that no clean frame calls for."""


def _logits(scores: ArrayLike) -> Scores:
    return np.maximum(LOGITS_A_SCORE * logit(np.minimum(scores, 1 - 1e-9)), WEAKEST_LOGIT)


def _spacing(worst: Scores) -> float:
    return float(np.mean(worst - worst[-1]))


def default_rate(frames: int) -> float:
    """The share of so many clean frames that may be flagged if they are to prove `FALSE_ALARM_RATE`.

    A threshold that met that rate exactly on them would miss it on new frames half of the time.
    """
    allowed = max(float(binom.ppf(1 - CONFIDENCE, frames, FALSE_ALARM_RATE)) - 1, 0)
    return min((allowed + 0.5) / frames, FALSE_ALARM_RATE)


def threshold_above(clean: Scores, faults: Scores, rate: float) -> float:
    """A threshold that no more than `rate` of the clean frames reach, with room for frames to come.

    A few hundred frames cannot show where one in thousands will score, so their tail is carried on as an
    exponential one, up to halfway to the weak faults, and to `RARE_MARK_LOGIT` if those leave room.
    """
    worst = np.sort(_logits(clean))[::-1][int(rate * len(clean)) :][: TAIL + 1]
    margin = spacing = _spacing(worst)
    if len(faults):
        shortfall, weak = max(1 / (rate * len(clean)), 1), np.quantile(_logits(faults), WEAK_FAULT)
        tail = min(spacing * np.log(shortfall), (weak - worst[0]) / 2)
        margin = max(tail, min(RARE_MARK_LOGIT if shortfall > 1 else 0, weak - FAULT_ROOM) - worst[0])
    return score_of(worst[0] + max(margin, LEAST_MARGIN))


def useful_threshold(clean: Scores, faulty: Scores) -> float:
    """The highest threshold that flags half of the faulty frames, unless too many clean ones reach it.

    Without faulty frames, one clean frame that stands far out is taken for a fault that nobody noticed.
    """
    if len(faulty):
        return max(float(np.median(faulty)), threshold_above(clean, faulty, MOST_FALSE_ALARM_RATE))
    return threshold_above(np.sort(clean)[:-1], faulty, rate=0) if _worst_is_odd(clean) else 1.0


def _worst_is_odd(clean: Scores) -> bool:
    if len(clean) <= TAIL:
        return False
    worst = np.sort(_logits(clean))[::-1][: TAIL + 2]
    return bool(worst[0] - worst[1] > ODD_GAP * max(_spacing(worst[1:]), ODD_SPACING))


def balanced_threshold(faults: Scores, false: Scores) -> float:
    """Without clean frames: the threshold with the best F1 of the faults found and the false boxes."""
    tried = np.unique(np.append(faults[faults > 0], 0.5))
    found = reaching(faults, tried)
    return float(tried[np.argmax(found / (len(faults) + found + reaching(false, tried) + 1e-9))])


def false_alarm_bound(clean_scores: ArrayLike, groups: Sequence[str], threshold: float) -> dict[str, Any]:
    """What held-out clean frames support at `threshold`, with 95% confidence.

    Frames of one slab or coil are alike, so the evidence is counted in groups. `bound` limits the
    share of new groups that raise any false alarm, and so the share of frames in an average group.
    """
    alarms = np.asarray(clean_scores) >= threshold
    total, alarmed = len(set(groups)), len(set(np.asarray(groups)[alarms]))
    return {
        "clean_frames": len(groups),
        "groups": total,
        "frames_flagged": int(alarms.sum()),
        "bound": float(betaincinv(alarmed + 1, total - alarmed, CONFIDENCE)) if alarmed < total else 1.0,
    }
