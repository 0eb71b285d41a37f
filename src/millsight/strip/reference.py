"""A picture of the fixed scene without steam, learnt from the frames, and registration against it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Picture
from millsight.strip.backdrop import SHAKE_PX, Backdrop
from millsight.strip.patches import SAMPLES, SIZE, Floats, Matches, Patches

COARSE = 5
"""The first search runs on the backdrop reduced this many times."""
KNOCK_PX = 120
"""How far the first search reaches."""
KNOCK_ODDS = 0.7
"""A likeness beyond the reach of shake counts this much, so that steam seldom leads there, nor one
parallel line is taken for another."""
REFERENCE_PATCHES, OTHER_PATCHES, ZONES = 14, 28, 4
"""Other patches are spread over zones along the edge, since their distance apart gives the turn."""
MAX_PASSES = 10
"""One or two are usual. After a knock that has turned the camera, each reaches a few more patches."""
MIN_MATCHES = 3
MIN_MATCHING_SHARE = 0.4
"""A wrong pose matches a few straight lines, not this share of the patches."""
USUAL_SWINGS, SHAKE_MEMORY = 3.5, 0.03
MIN_CLEAR_SHARE = 0.7
"""Within those swings of the camera, this share of the patches that steam leaves clear will do as well."""
CORRECTION_MEMORY = 0.5
"""The first search sees no turn, and is biased. What the patches lately made of it is added beforehand."""
USUAL_TURN_RAD = 0.005
"""How far a camera turns as it shakes. It stands in where the patches cannot tell."""
UNPROVEN, PROVEN = 0.45, 0.5
"""Trust in a patch outside `reference_roi`: at first, and from when it is used."""
LEARNING_FRAMES = 120
"""What is learnt in these frames stays in the template for good, so that the origin cannot drift."""
MEMORY = 0.9
"""What remains of later pictures at each new one."""

_PRIOR = np.diag([1e-2, 1e-2, USUAL_TURN_RAD**-2])
_LAGS = np.arange(-KNOCK_PX // COARSE, KNOCK_PX // COARSE + 1)
_INNER_PX = COARSE * np.abs(_LAGS[1:-1])
_ODDS = np.where(np.maximum.outer(_INNER_PX, _INNER_PX) <= SHAKE_PX, 1, KNOCK_ODDS).astype(np.float32)


@dataclass(frozen=True)
class Registration:
    """Where a frame's backdrop lies against the template, in working pixels about the pivot."""

    pose: Floats
    """Shift in x, shift in y, and turn in radians."""
    sigma_px: float
    """Of the shift across the edge."""
    blur_px2: float


class Reference:
    """Starts from one picture of the backdrop, and improves with each that it registers."""

    def __init__(self, backdrop: Backdrop, picture: Picture) -> None:
        self.registered = 0
        self._backdrop = backdrop
        self._trust = np.where(backdrop.in_reference, 1.0, UNPROVEN)
        self._sums = np.zeros((2, *picture.shape), np.float32)
        self._lasting: Floats | None = None
        self._unstudied: tuple[Picture, Matches, Floats] | None = None
        self._usual_correction = np.zeros(3)
        self._usual_shift, self._swing_px2 = 0j, 4.0
        self._coarse_size = tuple(max(side // COARSE, 2) for side in backdrop.size)
        self._padded = [
            16 * cv2.getOptimalDFTSize(max(side // 16 + 1, 2)) for side in self._coarse_size[::-1]
        ]
        self._learn(picture.astype(np.float32))

    def register(self, picture: Picture) -> Registration | None:
        """None if too little of the fixed scene can be seen."""
        self.study()
        coarse = np.array([*self._coarse_shift(picture), 0.0])
        pose: Floats = coarse + self._usual_correction
        usable = self._trust[self._chosen] >= PROVEN
        for _ in range(MAX_PASSES):
            matches = self._patches.match(picture, self._motion @ pose)
            start = pose
            pose, covariance, weights = self._fit(matches, matches.weights * usable[:, None], pose)
            # Within this, every patch was near enough to where it was looked for.
            if np.abs(self._motion @ (pose - start)).max() < 0.7:
                break
        agreeing = weights[:, 0] > 0.25 * matches.weights[:, 0]
        step = complex(*pose[:2].tolist()) - self._usual_shift
        usual = abs(step) < USUAL_SWINGS * math.sqrt(self._swing_px2) + 1

        def carries(jury: NDArray[np.bool_], share: float = MIN_MATCHING_SHARE) -> bool:
            return bool(np.count_nonzero(agreeing & jury) >= share * np.count_nonzero(jury))

        if usual:
            carried = carries(usable) or carries(matches.clear & usable, MIN_CLEAR_SHARE)
        else:  # Many other patches can lie on one long line, so it takes `reference_roi` too.
            carried = carries(usable) and carries(self._backdrop.in_reference[self._chosen])
        if not carried or np.count_nonzero(agreeing) < MIN_MATCHES:
            return None
        self._usual_shift += SHAKE_MEMORY * step
        self._swing_px2 += SHAKE_MEMORY * (abs(step) ** 2 - self._swing_px2)
        self._usual_correction += CORRECTION_MEMORY * (pose - coarse - self._usual_correction)
        self.registered += 1
        self._unstudied = picture, matches, pose
        # Focus changes every patch. Steam, and a codec that smooths what steam dims, spare some.
        blurs = sorted(matches.blur_px2[agreeing].tolist())
        spared = len(blurs) // 6
        across = 1 - self._backdrop.along_axis
        sigma_px = math.sqrt(covariance[across, across])
        return Registration(pose, sigma_px, min(max(0.0, blurs[spared]), blurs[-1 - spared]))

    def study(self) -> None:
        """Learn from the last picture that was registered. Now and then this costs several frames' work."""
        if self._unstudied is None:
            return
        (picture, matches, pose), self._unstudied = self._unstudied, None
        learning = self.registered <= LEARNING_FRAMES
        if self.registered < 10 or self.registered % (4 if learning else 10) == 0:
            self._judge(matches, pose)
        if self.registered % (15 if learning else 150) == 0:
            self._learn(self._aligned(picture, pose), learning)

    def _fit(self, matches: Matches, weights: Floats, pose: Floats) -> tuple[Floats, Floats, Floats]:
        """The pose that most patches agree on, its covariance, and the weight that each had."""
        moved, weights = matches.moved_px.ravel(), weights.ravel()
        allowed = 9 / (weights + 1e-9)
        for tolerance_px in (1.5, 0.4):
            misses = (moved - self._design @ pose) ** 2
            robust = weights / (1 + misses / (allowed + tolerance_px**2)) ** 2
            weighted = self._design.T * robust
            covariance = cv2.invert(weighted @ self._design + _PRIOR)[1]
            pose = covariance @ (weighted @ moved)
        freedom = max(int(np.count_nonzero(robust)) - 3, 1)
        scatter = float(robust @ (moved - self._design @ pose) ** 2) / freedom
        return pose, covariance * max(scatter, 1), robust.reshape(-1, 2)

    def _judge(self, matches: Matches, pose: Floats) -> None:
        """Trust other patches as far as they move with `reference_roi`: rolls, guides and captions do not."""
        known = self._backdrop.in_reference[self._chosen]
        if (matches.matched & known).sum() < min(MIN_MATCHES, int(known.sum())):
            return
        pose, covariance, _ = self._fit(matches, matches.weights * known[:, None], pose)
        doubt = ((self._design @ covariance) * self._design).sum(1) + 1 / (matches.weights.ravel() + 1e-9)
        astray = (
            ((matches.moved_px.ravel() - self._design @ pose) ** 2 > 12 * doubt + 0.04).reshape(-1, 2).any(1)
        )
        trust = self._trust[self._chosen]
        judged = np.where(matches.matched & ~astray, trust + 0.12 * (1 - trust), 0.75 * trust)
        self._trust[self._chosen] = np.where(matches.clear & ~known, judged, trust)

    def _coarse_shift(self, picture: Picture) -> tuple[float, float]:
        spectrum = cv2.mulSpectrums(self._spectrum_of(self._detail(picture)), self._spectrum, 0, conjB=True)
        likeness = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)
        likeness = likeness.take(_LAGS, 0, mode="wrap").take(_LAGS, 1, mode="wrap")
        x, y = cv2.minMaxLoc(likeness[1:-1, 1:-1] * _ODDS)[3]
        shift_x = _LAGS.item(x + 1) + _peak(*likeness[y + 1, x : x + 3].tolist())
        shift_y = _LAGS.item(y + 1) + _peak(*likeness[y : y + 3, x + 1].tolist())
        return COARSE * shift_x, COARSE * shift_y

    def _coarse(self, picture: Picture) -> Floats:
        """Halving first averages the pixels that the second step would skip."""
        return cv2.resize(cv2.resize(picture, None, fx=0.5, fy=0.5), self._coarse_size).astype(np.float32)

    def _detail(self, picture: Picture) -> Floats:
        """Fine structure, limited so that each part of the scene has a like vote, dim or glaring."""
        small = self._coarse(picture)
        detail = small - cv2.blur(small, (3, 3))
        return detail / (np.abs(detail) + 3)

    def _spectrum_of(self, detail: Floats) -> Floats:
        below, right = self._padded[0] - detail.shape[0], self._padded[1] - detail.shape[1]
        return cv2.dft(cv2.copyMakeBorder(detail, 0, below, 0, right, cv2.BORDER_CONSTANT))

    def _aligned(self, picture: Picture, pose: Floats) -> Floats:
        pivot = self._backdrop.pivot
        matrix = cv2.getRotationMatrix2D(pivot, -math.degrees(pose[2]), 1)
        matrix[:, 2] += pose[:2]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            picture.astype(np.float32),
            matrix,
            self._backdrop.size,
            flags=flags,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def _learn(self, picture: Floats, lasting: bool = True) -> None:
        """Add an aligned picture to the template, weighted by how sharp it is in each place."""
        small = self._coarse(picture)
        sharpness = cv2.blur(cv2.blur((small - cv2.blur(small, (3, 3))) ** 2, (7, 7)), (7, 7))
        weight = cv2.resize(sharpness + 1e-3, self._backdrop.size)
        if not lasting:
            self._lasting = self._sums.copy() if self._lasting is None else self._lasting
            for lasted, sums in zip(self._lasting, self._sums, strict=True):
                cv2.accumulateWeighted(lasted, sums, 1 - MEMORY)
        cv2.accumulateProduct(weight, picture, self._sums[0])
        self._sums[1] += weight
        template = self._sums[0] / self._sums[1]
        self._chosen = self._choose(template)
        self._patches = Patches(template, self._backdrop.corners[self._chosen])
        x, y = (self._patches.corners + (SIZE - 1) / 2 - self._backdrop.pivot).T
        self._motion = np.array([[x**0, 0 * x, -y], [0 * x, x**0, x]]).transpose(2, 0, 1)
        self._design = (self._patches.directions.transpose(0, 2, 1) @ self._motion).reshape(-1, 3)
        votes = np.ones(self._coarse_size[::-1], np.float32)
        for patches, vote in (self._trust < UNPROVEN / 2, 0), (self._backdrop.in_reference, 3):
            for left, top in (self._backdrop.corners[patches] // COARSE).tolist():
                votes[top : top + SIZE // COARSE, left : left + SIZE // COARSE] = vote
        self._spectrum = self._spectrum_of(self._detail(template) * votes)

    def _choose(self, template: Floats) -> NDArray[np.intp]:
        """The patches with the most structure across the edge, in the reference and in each zone."""
        backdrop = self._backdrop
        axis = backdrop.along_axis
        halved = cv2.pyrDown(template)
        bends = cv2.Sobel(halved, -1, 2 * axis, 2 * (1 - axis)) ** 2
        x, y = (backdrop.corners + SIZE // 2).T // 2
        merit = np.sqrt(np.abs(cv2.blur(bends, (SAMPLES - 3, SAMPLES - 3))[y, x])) * self._trust
        zone = backdrop.corners[:, axis] * ZONES // backdrop.size[axis]
        groups = [(backdrop.in_reference, REFERENCE_PATCHES)]
        groups += [((zone == n) & ~backdrop.in_reference, OTHER_PATCHES // ZONES) for n in range(ZONES)]
        return np.concatenate(
            [np.flatnonzero(group)[np.argsort(-merit[group])[:count]] for group, count in groups]
        )


def _peak(before: float, best: float, after: float) -> float:
    """Where three values peak, from the middle one. The likeness of fine detail has a pointed peak."""
    return max(-0.5, min((after - before) / max(2 * (best - min(before, after)), 1e-9), 0.5))
