"""The scale of a strip camera, from things of known size in its picture."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from millsight.core.errors import ConfigError
from millsight.strip.method import Edge, Pose, edge_regions
from millsight.strip.scale import Scale
from millsight.strip.settings import Perspective, Point, StripSettings

# Below this, picking each side a pixel wrong spoils the scale by a tenth.
MIN_ROLL_PX = 20
# Three points are as good as on a line if their triangle's height is this share of its longest side.
MIN_TRIANGLE_HEIGHT = 0.02


def scale_from_roll(diameter_mm: float, diameter_px: float) -> float:
    """Millimetres a pixel, from a table roll's diameter in the mill and in the picture."""
    if not 0 < diameter_mm < math.inf:
        raise ConfigError("the roll's diameter must be above 0 mm")
    if not MIN_ROLL_PX <= diameter_px < math.inf:
        raise ConfigError(f"the roll must be at least {MIN_ROLL_PX} px across, not {diameter_px:.3g}")
    return diameter_mm / diameter_px


def perspective_from_points(picture_px: Sequence[Point], plane_mm: Sequence[Point]) -> Perspective:
    """The perspective that four points give, if a camera could see them so."""
    if not len(picture_px) == len(plane_mm) == 4 or not np.isfinite([picture_px, plane_mm]).all():
        raise ConfigError("perspective needs four points, each in the picture and in the mill")
    same_turns = _turns(picture_px, "picture") == _turns(plane_mm, "mill")
    if same_turns.any() != same_turns.all():
        raise ConfigError("the four points are not in the same order in the picture and in the mill")
    return Perspective.model_validate({"picture_px": picture_px, "plane_mm": plane_mm})


def check_perspective(settings: StripSettings) -> None:
    """Refuse a perspective that cannot give the right millimetres in the regions of the edges."""
    if settings.perspective is None:
        return
    perspective_from_points(settings.perspective.picture_px, settings.perspective.plane_mm)
    scale, regions = Scale(settings), edge_regions(settings)
    corners = [(x, y) for r in regions for x in (r.box.x, r.box.right) for y in (r.box.y, r.box.bottom)]
    weights = (
        np.array([(*point, 1) for point in (*corners, *settings.perspective.picture_px)]) @ scale.matrix[2]
    )
    if weights.min() * weights.max() <= 0:
        raise ConfigError("the perspective has its horizon in the edge's region: spread the points around it")
    x, y = settings.edge_roi.centre
    ahead = (x + 1, y) if settings.strip_side.horizontal else (x, y + 1)
    along_mm, across_mm = np.abs(np.subtract(scale.to_plane(*ahead), scale.to_plane(x, y)))
    if across_mm > along_mm:
        raise ConfigError("the perspective has the strip running across: give millimetres along, then across")


def middle_mm_per_px(settings: StripSettings) -> float:
    """The scale across the strip in the middle of `edge_roi`, however it was given."""
    check_perspective(settings)
    x, y = settings.edge_roi.centre
    return Scale(settings).line(Edge(y if settings.strip_side.horizontal else x), Pose()).mm_per_px


def _turns(points: Sequence[Point], place: str) -> np.ndarray:
    """Whether each three of the points run clockwise. A view keeps all of these, or mirrors all."""
    turns = []
    for a, b, c in itertools.combinations(np.array(points, float), 3):
        twice_area = np.linalg.det([b - a, c - a])
        if (
            abs(twice_area)
            <= MIN_TRIANGLE_HEIGHT * max(map(math.dist, (a, b, c), (b, c, a), strict=True)) ** 2
        ):
            raise ConfigError(f"three of the four points are on a line in the {place}: spread them out")
        turns.append(twice_area > 0)
    return np.array(turns)
