"""Whether a frame looks like those that a model was trained on: its scale, exposure and texture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from millsight.core.settings import Settings
from millsight.slab.view import View

PATCH_PX = 64
PATCHES = (3, 8)
"""The look of a frame is the median over a grid of patches, so that a fault does not change it."""
OCTAVES = 4
ROUNDING = 0.15
"""Grey levels of roughness that 8-bit rounding alone gives."""
LEAST_STEEL = 0.3
"""A narrow strip that is less of the frame than this is head, tail or rim, which look like nothing else."""

SCALE_MARGIN, WIDTH_MARGIN, EXPOSURE_MARGIN = 1.3, 1.5, 1.6
"""Factors beyond the training frames that are still judged. Training varies its frames about so much."""
TEXTURES_KEPT = 600
LEAST_REACH = 0.3
REACH = 2.0
"""How far a texture may be from all known ones: so many times what 95% of those are from other groups'."""

Texture = Annotated[tuple[float, ...], Field(min_length=2 * OCTAVES, max_length=2 * OCTAVES)]


@dataclass(frozen=True)
class Look:
    width_px: int
    level: float
    texture: NDArray[np.float32]
    """The logarithm of the roughness along and across, in each octave from the finest."""


def look(view: View) -> Look | None:
    """How the steel in a view looks. None if there is too little of it to tell."""
    steel = view.boundary.box.crop(view.picture) if view.boundary else view.picture
    side = min(PATCH_PX, *(length // PATCHES[0] for length in steel.shape)) >> OCTAVES << OCTAVES
    if not side or (
        min(steel.shape) < 4 * PATCH_PX and min(np.divide(steel.shape, view.picture.shape)) < LEAST_STEEL
    ):
        return None
    rows, columns = (
        ((np.arange(count) + 0.5) / count * (length - side)).astype(int)
        for count, length in zip(PATCHES, steel.shape, strict=True)
    )
    stack = np.concatenate(
        [steel[y : y + side, x : x + side] for y in rows for x in columns], dtype=np.float32
    )
    levels = stack.reshape(-1, side * side).mean(1) + 1
    steps = []
    for _ in range(OCTAVES):
        patches = stack.reshape(len(levels), -1, stack.shape[1])
        for step in patches[:, 1:] - patches[:, :-1], patches[..., 1:] - patches[..., :-1]:
            steps.append(np.einsum("prc->p", np.abs(step, out=step)) / step[0].size)
        stack = cv2.resize(stack, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    level, *roughness = map(median, [levels.tolist(), *((np.array(steps) + ROUNDING) / levels).tolist()])
    return Look(view.picture.shape[1], level, np.log(roughness, dtype=np.float32))


def _place(textures: NDArray[np.float32]) -> NDArray[np.float32]:
    """Textures as points: their pattern, then their strength, which would otherwise count eight times."""
    strength = textures.mean(-1, keepdims=True)
    return np.concatenate([textures - strength, strength], -1)


class Familiar(Settings):
    """What the training frames looked like."""

    mm_per_px: PositiveFloat | None
    widths_px: tuple[int, int]
    levels: tuple[float, float]
    textures: tuple[Texture, ...] = Field(min_length=1)
    reach: PositiveFloat

    @classmethod
    def of(cls, looks: Sequence[tuple[str, Look]], mm_per_px: float | None) -> Familiar:
        """From each frame's group and look."""
        kept = looks[:: len(looks) // TEXTURES_KEPT + 1]
        textures, groups = np.array([each.texture for _, each in kept], float), np.array([g for g, _ in kept])
        points = _place(textures)
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        strangeness = np.where(groups[:, None] == groups, apart.max(), apart).min(1)
        widths, levels = [each.width_px for _, each in looks], [each.level for _, each in looks]
        return cls(
            mm_per_px=mm_per_px,
            widths_px=(min(widths), max(widths)),
            levels=(min(levels), max(levels)),
            textures=textures.round(2).tolist(),
            reach=max(REACH * float(np.quantile(strangeness, 0.95)), LEAST_REACH),
        )

    @cached_property
    def _points(self) -> NDArray[np.float32]:
        return _place(np.array(self.textures, np.float32))

    def difference(self, view: View) -> str | None:
        """How a view differs from the training frames, if by too much."""
        width_px = view.picture.shape[1]
        if self.mm_per_px and view.mm_per_px:
            if _beyond(view.mm_per_px, self.mm_per_px, self.mm_per_px, SCALE_MARGIN):
                return f"scale ({view.mm_per_px:g} mm a pixel; trained at {self.mm_per_px:g})"
        elif _beyond(width_px, *self.widths_px, WIDTH_MARGIN):
            trained_px = min(self.widths_px, key=lambda trained: abs(trained - width_px))
            return f"scale ({width_px} pixels wide; trained on {trained_px})"
        if (seen := look(view)) is None:
            return None
        if _beyond(seen.level, *self.levels, EXPOSURE_MARGIN):
            return f"exposure ({'darker' if seen.level < self.levels[0] else 'brighter'} than in training)"
        offsets = _place(seen.texture) - self._points
        nearest = offsets[np.einsum("ij,ij->i", offsets, offsets).argmin()]
        if np.linalg.norm(nearest) <= self.reach:
            return None
        if abs(nearest[-1]) > np.linalg.norm(nearest[:-1]):
            return f"texture ({'rougher' if nearest[-1] > 0 else 'smoother'} than in training)"
        return "texture (another grain, scale or focus than in training)"


def _beyond(value: float, least: float, most: float, margin: float) -> bool:
    return not least / margin <= value <= most * margin
