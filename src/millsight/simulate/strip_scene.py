"""A simulated strip camera: one seed gives one mill, which can be rendered at any moment."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Box, Picture, Side
from millsight.simulate import strip_drawing as drawing
from millsight.simulate.strip_drawing import STRIP_MARGIN_PX, Floats, blended, clouds
from millsight.strip.method import Edge, Pose, Region
from millsight.strip.settings import StripSettings

PICTURE = Box(0, 0, 704, 480)
FPS = 30
MM_PER_PX = 400 / 140
"""The published camera: a 400 mm roll is 140 pixels wide."""
BORDER_PX = 90
"""The hall is drawn this far beyond the picture, for tilt and shake."""
STRIP_LENGTH_PX = 1024
STRIP_STRETCH = 2
"""The strip is drawn at half resolution along its length, where motion blurs it anyway."""
STEAM_CELL_PX = 4

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Moment:
    """The state of the mill at one frame. Shake, drifting steam and exposure follow from the time."""

    time_s: float
    offset_mm: float = 0.0
    """How far the strip has moved from the centre, away from `strip_side`."""
    present: bool = True
    whiteout: float = 0.0
    """Steam beyond the usual: 1 hides everything."""
    drift_mm_s: float = 0.0
    """How fast the offset changes, which shows between the fields of an interlaced picture."""
    angle_deg: float = 0.0
    span: tuple[float, float] = (0.0, 1.0)
    """The part of the view, along the strip, that lies between its head and its tail."""
    knock_px: tuple[float, float] = (0.0, 0.0)
    defocus_px: float = 0.0


class Scene:
    """One mill and its camera. `settings` is what an engineer would write for it."""

    def __init__(self, seed: int, strip_side: Side | None = None, both_edges: bool = False) -> None:
        rng = np.random.default_rng(seed)
        self._seed = seed
        drawn = list(Side)[rng.choice(4, p=[0.2, 0.5, 0.15, 0.15])]
        self._side = side = strip_side or drawn
        self._length, depth = (PICTURE.width, PICTURE.height)[:: 1 if side.horizontal else -1]
        self._edge_row = depth * (0.5 if both_edges else rng.uniform(0.7, 0.8))
        self._width_px = int(depth * 0.35 if both_edges else rng.uniform(330, 450))
        self.width_mm = self._width_px * MM_PER_PX
        self.tilt_rad = math.radians(np.clip(rng.laplace(0, 1.6), -7, 7))
        self.interlaced = rng.random() < 0.25
        self.monochrome = rng.random() < 0.2
        self._to_upright = _upright_matrix(side)
        edge_roi, reference_roi, far_edge_roi = self._regions(rng, depth, both_edges)
        self.settings = StripSettings(
            mm_per_px=MM_PER_PX,
            strip_side=side,
            operator_side=side,
            edge_roi=self._in_picture(edge_roi),
            reference_roi=self._in_picture(reference_roi),
            far_edge_roi=self._in_picture(far_edge_roi) if both_edges else None,
        )
        self._draw(rng, depth, reference_roi)
        self._shake_hz = rng.uniform(0.7, 11, (3, 4))
        self._shake_phase = rng.uniform(0, 2 * np.pi, (3, 4))
        amounts = rng.uniform(0.5, 5) * np.array([rng.uniform(0.4, 1), 1, rng.uniform(0, 0.0014)])
        self._shake_size = amounts[:, None] * rng.dirichlet(np.ones(4), 3)
        self._speed_px_s = rng.uniform(300, 2500) * rng.choice([-1, 1])
        self._steam = clouds(rng, (256, 256), (rng.uniform(20, 70), rng.uniform(25, 90)), 5)
        self._steam_drift = rng.normal(0, 22, (2, 2))
        self._steam_amount, self._haze = rng.uniform(0, 1), rng.uniform(0, 0.25) * rng.random()
        self._steam_glow, self._steam_level = rng.uniform(0, 0.85), rng.uniform(90, 215)
        self._flicker, self._gamma = rng.uniform(0, 0.2), np.exp(rng.normal(0, 0.15))
        self._steam_thickness = rng.uniform(0.4, 1.1)
        self._blur_px, self._noise = rng.uniform(0.45, 1.4), rng.uniform(1, 6)

    def render(self, moment: Moment, window: Box = PICTURE) -> Picture:
        """The camera's RGB picture, or only `window` of it."""
        picture, *later = (self._light(field, window) for field in self.fields(moment))
        if later:
            odd = np.s_[1 - window.y % 2 :: 2]
            picture[odd] = later[0][odd]
        return self._sensor(picture, moment.time_s)

    def fields(self, moment: Moment) -> list[Moment]:
        """The moments that a frame shows: its own and, in the odd rows of an interlaced one, a later."""
        if not self.interlaced:
            return [moment]
        lag_s = 0.5 / FPS
        offset_mm = moment.offset_mm + moment.drift_mm_s * lag_s
        return [moment, replace(moment, time_s=moment.time_s + lag_s, offset_mm=offset_mm)]

    def edge(self, moment: Moment, box: Box | None = None) -> Edge:
        """The true edge, at the middle of `box` or of `edge_roi`."""
        to_strip = (self._hall_to_strip(moment) @ self._picture_to_hall(moment))[1]
        along, across = (0, 1) if self._side.horizontal else (1, 0)
        middle = (box or self.settings.edge_roi).centre[along]
        position = (STRIP_MARGIN_PX - 0.5 - to_strip[2] - to_strip[along] * middle) / to_strip[across]
        return Edge(float(position), float(-to_strip[along] / to_strip[across]))

    def shake(self, before: Moment, after: Moment, box: Box) -> Pose:
        """How the hall moves in the picture from one moment to another, about the middle of `box`."""
        matrix = np.linalg.inv(self._picture_to_hall(after)) @ self._picture_to_hall(before)
        shift_x, shift_y = ((matrix @ (*box.centre, 1))[:2] - box.centre).tolist()
        return Pose(shift_x, shift_y, math.atan2(matrix[1, 0], matrix[0, 0]))

    def masks(self, moment: Moment) -> dict[str, NDArray[np.bool_]]:
        """Where the classes `strip` and `reference` are, whatever hides them."""
        to_hall = np.linalg.inv(self._picture_to_hall(moment))
        corners = np.rint(16 * (np.c_[self._opening, np.ones(len(self._opening))] @ to_hall[:2].T))
        opening = np.zeros((PICTURE.height, PICTURE.width), np.uint8)
        cv2.fillPoly(opening, [corners.astype(np.int32)], (1,), shift=4)
        return {"strip": self._steel(moment, PICTURE)[1] > 0.5, "reference": opening > 0}

    def clarity(self, moment: Moment, window: Box = PICTURE) -> Floats:
        """The share of light from the table that reaches each pixel past steam and obstacles."""
        clear = 1 - self._steam_over(moment, window)[1]
        return clear * (1 - self._obstacles_over(moment, window))

    def _regions(self, rng: np.random.Generator, depth: int, both_edges: bool) -> tuple[Box, Box, Box]:
        """The edge's, the reference's and the far edge's regions, in the upright picture."""
        inset, reach = int(rng.uniform(8, 70)), int(rng.uniform(60, 72 if both_edges else 95))
        edge = Box(inset, int(self._edge_row) - reach, self._length - 2 * inset, 2 * reach)
        x, y = rng.uniform((20, 14), (self._length - 148, edge.y - 110)).astype(int).tolist()
        far = replace(edge, y=edge.y + self._width_px)
        return edge, Box(x, y, 128, 96), far.intersection(Box(0, 0, self._length, depth)) or far

    def _in_picture(self, upright: Box) -> Box:
        corners = [(upright.x, upright.y, 1), (upright.right - 1, upright.bottom - 1, 1)]
        (x0, y0), (x1, y1) = (
            np.sort(corners @ np.linalg.inv(self._to_upright)[:2].T, 0).round().astype(int).tolist()
        )
        return Box(x0, y0, x1 - x0 + 1, y1 - y0 + 1)

    def _draw(self, rng: np.random.Generator, depth: int, reference_roi: Box) -> None:
        shape = (depth + 2 * BORDER_PX, self._length + 2 * BORDER_PX)
        self.guide_mm = rng.uniform(105, 190)
        guide_row = int(BORDER_PX + self._edge_row - self.guide_mm / MM_PER_PX)
        hall = drawing.Hall(rng, shape, guide_row)
        self.rails_mm = [(BORDER_PX + self._edge_row - row) * MM_PER_PX for row in hall.rail_rows]
        """The offsets at which the strip just covers a rail."""
        x, y, _ = self._upright_to_hall(0, 0, 0) @ (*reference_roi.centre, 1)
        self._opening = hall.add_reference(replace(reference_roi, x=int(x) - 64, y=int(y) - 48))
        self._colour = drawing.heat_colour(rng, hall.level)
        if self.monochrome:  # Without colour filters a sensor sees the infrared, where hot steel is bright.
            self._colour = np.full(3, min(self._colour[0] * rng.uniform(0.9, 1.2) + 15, 255), np.float32)
        self._cold, self._lit = drawing.side_guide(rng, hall.weathered(), guide_row, self._colour, hall.level)
        self._strip = drawing.strip(rng, self._colour, self._width_px, STRIP_LENGTH_PX)
        self._obstacles, self._obstacle_colour = None, hall.paint()
        if rng.random() < 0.25:  # Cables, pipes and posts between the camera and the strip.
            self._obstacles = np.zeros(shape, np.uint8)
            for x in rng.uniform(0, shape[1], rng.integers(1, 4)):
                ends = (int(x), int(guide_row - 70)), (int(x + rng.normal(0, 70)), shape[0])
                cv2.line(self._obstacles, *ends, (255,), int(np.exp(rng.uniform(0.7, 3.9))), cv2.LINE_AA)

    def _upright_to_hall(self, shift_x: float, shift_y: float, turn_rad: float) -> Matrix:
        middle = (self._length - 1) / 2, self._edge_row
        turned = _turn(self.tilt_rad + turn_rad) @ _shift(shift_x - middle[0], shift_y - middle[1])
        return _shift(middle[0] + BORDER_PX, middle[1] + BORDER_PX) @ turned

    def _picture_to_hall(self, moment: Moment) -> Matrix:
        waves = np.sin(2 * np.pi * self._shake_hz * moment.time_s + self._shake_phase)
        shake = (self._shake_size * waves).sum(axis=1)
        return self._upright_to_hall(*shake) @ self._to_upright @ _shift(*(-px for px in moment.knock_px))

    def _hall_to_strip(self, moment: Moment) -> Matrix:
        room = STRIP_LENGTH_PX - 480
        travel = 240 + (self._speed_px_s * moment.time_s / STRIP_STRETCH) % room
        row = BORDER_PX + self._edge_row - moment.offset_mm / MM_PER_PX
        from_edge = _turn(math.radians(moment.angle_deg)) @ _shift(-BORDER_PX - (self._length - 1) / 2, -row)
        return _shift(travel, STRIP_MARGIN_PX - 0.5) @ np.diag([1 / STRIP_STRETCH, 1, 1]) @ from_edge

    def _steel(self, moment: Moment, window: Box) -> tuple[Picture, Floats]:
        layer = _view(self._strip, self._hall_to_strip(moment) @ self._picture_to_hall(moment), window)
        cover = cv2.extractChannel(layer, 3) * np.float32(moment.present / 255)
        if moment.span != (0, 1):
            start, end = (share * self._length for share in moment.span)
            along = Region(window, self._side).upright(cover)
            first = window.x if self._side.horizontal else window.y
            positions = first + np.arange(along.shape[1])
            along[:, (positions < start) | (positions > end)] = 0
        return cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), cover

    def _steam_over(self, moment: Moment, window: Box) -> tuple[Picture, Floats]:
        coarse = Box(0, 0, window.width // STEAM_CELL_PX, window.height // STEAM_CELL_PX)
        corner = np.array([window.x, window.y]) / STEAM_CELL_PX
        first, second = (
            _view(self._steam, _shift(*(corner + drift * moment.time_s + 90 * n)), coarse, cv2.BORDER_REFLECT)
            for n, drift in enumerate(self._steam_drift)
        )
        billow = 0.7 * (first + second)
        amount = self._steam_amount * (1 if moment.present else 0.4)
        density = self._haze + self._steam_thickness * np.maximum(billow - 1.5 + 1.7 * amount, 0) ** 1.5
        density += 7 * moment.whiteout**2 * np.exp(0.3 * billow)
        glow = self._steam_glow if moment.present else 0
        colour = glow * self._colour + (1 - glow) * self._steam_level
        vapour = drawing.shaded(
            drawing.flat(billow.shape, colour), 1 + 0.07 * (first - second) + 0.04 * billow
        )
        size = window.width, window.height
        return cv2.resize(vapour, size), cv2.resize((1 - np.exp(-density)).astype(np.float32), size)

    def _obstacles_over(self, moment: Moment, window: Box) -> Floats:
        if self._obstacles is None:
            return np.zeros((window.height, window.width), np.float32)
        return _view(self._obstacles, self._picture_to_hall(moment), window) * np.float32(1 / 255)

    def _light(self, moment: Moment, window: Box) -> Picture:
        """What reaches the sensor."""
        hall = self._lit if moment.present else self._cold
        picture = _view(hall, self._picture_to_hall(moment), window, cv2.BORDER_REFLECT)
        if moment.present:
            picture = blended(picture, *self._steel(moment, window))
        if self._obstacles is not None:
            obstacles = drawing.flat(picture.shape, self._obstacle_colour)
            picture = blended(picture, obstacles, self._obstacles_over(moment, window))
        picture = blended(picture, *self._steam_over(moment, window))
        return cv2.GaussianBlur(picture, (0, 0), math.hypot(self._blur_px, moment.defocus_px))

    def _sensor(self, picture: Picture, time_s: float) -> Picture:
        """Exposure that hunts, and the noise of an analog link: in each pixel, and in each line."""
        rng = np.random.default_rng([self._seed, round(abs(time_s) * 1000)])
        exposure = 1 + self._flicker * math.sin(0.9 * time_s + self._seed) * math.cos(2.3 * time_s)
        curve = 255 * np.minimum(np.arange(256) / 255 * exposure, 1) ** self._gamma
        picture = cv2.LUT(picture, curve.round().astype(np.uint8))
        if self.monochrome:
            picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        grain = (
            rng.random(picture.shape[:2], np.float32) + rng.random((len(picture), 1), np.float32) / 4 - 0.625
        )
        return cv2.add(picture, cv2.merge([grain * np.float32(3.4 * self._noise)] * 3), dtype=cv2.CV_8U)


def _view(source: Picture, matrix: Matrix, window: Box, border: int = cv2.BORDER_REPLICATE) -> Picture:
    """`source` as seen in `window`, where `matrix` takes a picture's point to a point of `source`."""
    matrix = (matrix @ _shift(window.x, window.y))[:2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(source, matrix, (window.width, window.height), flags=flags, borderMode=border)


def _upright_matrix(side: Side) -> Matrix:
    """Takes a picture's point to the upright picture's, as `Region.upright` does."""
    along, across = np.eye(3)[:2] if side.horizontal else np.eye(3)[1::-1]
    if side in (Side.TOP, Side.LEFT):
        across = (0, 0, (PICTURE.height if side.horizontal else PICTURE.width) - 1) - across
    return np.array([along, across, (0, 0, 1)])


def _shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def _turn(angle_rad: float) -> Matrix:
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
