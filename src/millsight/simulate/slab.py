"""Whole slabs under line-scan cameras, with exact truth. Any frame can be rendered on its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from millsight.core.geometry import Box, Picture
from millsight.evaluate.slab import TrueFault
from millsight.simulate import slab_marks
from millsight.simulate.slab_marks import REACH_PX, Mark
from millsight.simulate.slab_outline import Outline
from millsight.simulate.slab_surface import FRAME, MM_PER_PX, PX_PER_MM, Surface
from millsight.slab.results import ScarfingKind
from millsight.slab.settings import Face, LineCamera, LineSettings

CAMERA_PITCH_MM = 920
"""A camera sees 1024 mm, so neighbours overlap by 104 mm."""

CAMERA_NAMES = {1: ["centre"], 2: ["left", "right"], 3: ["left", "centre", "right"]}
WIDTHS_MM = {1: (740, 820), 2: (1200, 1700), 3: (1950, 2200)}

FAULTS_A_SLAB = {ScarfingKind.START: 0.3, ScarfingKind.MIDDLE: 0.5, ScarfingKind.EDGE: 1.2}
"""On average. The paper says only that edge faults are the most frequent."""

SHORTEST_MM = 500
PLACING_TRIES = 200


@dataclass(frozen=True)
class PlacedFault:
    """A fault on the slab. Its box is in pixels across the line and along from the head."""

    face: Face
    kind: ScarfingKind
    box: Box
    mark: Mark


@dataclass(frozen=True)
class _Optics:
    lead_px: int
    """Rows of background before the head."""
    exposure: float
    vignette: float


def simulated_line(cameras: int = 2, faces: Sequence[Face] = tuple(Face)) -> LineSettings:
    """A line with 1 to 3 cameras a face. Those under the slab see it mirrored."""
    return LineSettings(
        cameras=tuple(
            LineCamera(
                name=f"{face}-{name}",
                face=face,
                position_mm=n * CAMERA_PITCH_MM,
                mm_per_px=MM_PER_PX,
                mirrored=face is Face.BOTTOM,
                frame_rows=FRAME.height,
            )
            for face in faces
            for n, name in enumerate(CAMERA_NAMES[cameras])
        )
    )


class Slab:
    """One slab. `faults` says how many of each kind it has; by default that is drawn at random.

    `edge_marks` is the number of harmless marks on each edge in a frame's length.
    """

    def __init__(
        self,
        seed: int,
        faults: Mapping[str, int] | None = None,
        length_mm: float = 10_000,
        cameras: int = 2,
        faces: Sequence[Face] = tuple(Face),
        edge_marks: int = 1,
    ) -> None:
        rng = np.random.default_rng(seed)
        self._seed, self._edge_marks = seed, edge_marks
        self.line = simulated_line(cameras, faces)
        self._cameras = {camera.name: camera for camera in self.line.cameras}
        self._optics = {
            name: _Optics(int(rng.integers(120, 900)), rng.uniform(0.88, 1.12), rng.uniform(0, 0.22))
            for name in self._cameras
        }
        view_px = (cameras - 1) * CAMERA_PITCH_MM * PX_PER_MM + FRAME.width
        width_px = PX_PER_MM * rng.uniform(*WIDTHS_MM[cameras])
        left_px = (view_px - width_px) * rng.uniform(0.45, 0.55)
        self.outline = Outline(rng, left_px, width_px, round(length_mm * PX_PER_MM))
        self._guides = [
            (Box(int(x), 0, int(rng.integers(30, 100)), FRAME.height), int(rng.integers(30, 130)))
            for x in (rng.uniform(0, left_px - 340), rng.uniform(left_px + width_px + 240, view_px - 100))
        ]
        self._surfaces = {face: Surface(rng) for face in faces}
        self._marks_per_px = rng.uniform(6, 24) / FRAME.area
        self.faults: list[PlacedFault] = []
        counts = {k: rng.poisson(mean) for k, mean in FAULTS_A_SLAB.items()} if faults is None else faults
        for kind, count in counts.items():
            for _ in range(count):
                self._place_at_random(rng, ScarfingKind(kind))

    @property
    def frame_count(self) -> int:
        """Frames from each camera. The first has background before the head, and the last after the tail."""
        lead_px = max(optics.lead_px for optics in self._optics.values())
        return (lead_px + self.outline.length_px + 120) // FRAME.height + 1

    def window(self, camera: str, n: int) -> Box:
        """What frame `n` of a camera shows, in the terms of `PlacedFault.box`."""
        column = round(self._cameras[camera].position_mm * PX_PER_MM)
        return FRAME.moved(column, n * FRAME.height - self._optics[camera].lead_px)

    def make_fault(self, kind: ScarfingKind, face: Face, column: float, row: float, seed: int) -> PlacedFault:
        """A fault to append to `faults`. An edge fault goes to the nearer edge, a start fault to the head."""
        rng = np.random.default_rng(seed)
        if kind is ScarfingKind.EDGE:
            side = min(self.outline.edges, key=lambda side: abs(self.outline.edges[side](row) - column))
            mark = slab_marks.edge_fault(rng, self.outline, side, row)
        elif kind is ScarfingKind.MIDDLE:
            mark = slab_marks.middle_fault(rng, column, row)
        else:
            mark = slab_marks.start_fault(rng, self.outline, column)
        box = Box(*cv2.boundingRect(np.asarray(mark.mask, np.uint8))).moved(mark.box.x, mark.box.y)
        return PlacedFault(face, kind, box, mark)

    def render(self, camera: str, n: int) -> tuple[Picture, tuple[TrueFault, ...]]:
        """Frame `n` of a camera, and the faults or parts of faults in it."""
        return self.render_window(camera, self.window(camera, n))

    def render_window(self, camera: str, window: Box) -> tuple[Picture, tuple[TrueFault, ...]]:
        settings, optics = self._cameras[camera], self._optics[camera]
        surface = self._surfaces[settings.face]
        faults = [fault for fault in self.faults if fault.face is settings.face]
        picture = surface.render(window, optics.exposure, optics.vignette)
        for mark in (*self._look_alikes(settings.face, window), *(fault.mark for fault in faults)):
            mark.draw(picture, window)
        self.outline.draw(picture, window, [f.box for f in faults if f.kind is ScarfingKind.START])
        for guide, level in self._guides:
            guide.moved(-window.x, 0).crop(picture)[:] = level
        surface.add_sensor_noise(picture, np.random.default_rng([self._seed, window.x, window.bottom + 1000]))
        truth = (_part_seen(fault, window, settings.mirrored) for fault in faults)
        return cv2.flip(picture, 1) if settings.mirrored else picture, tuple(filter(None, truth))

    def _place_at_random(self, rng: np.random.Generator, kind: ScarfingKind) -> None:
        for _ in range(PLACING_TRIES):
            face = list(self._surfaces)[rng.integers(len(self._surfaces))]
            row = rng.uniform(240, self.outline.length_px - 720)
            left, right = (float(edge(row)) for edge in self.outline.edges.values())
            fault = self.make_fault(
                kind, face, rng.uniform(left + 600, right - 600), row, int(rng.integers(2**32))
            )
            near = fault.box.grown(40 * PX_PER_MM)
            if not any(other.face is face and other.box.intersection(near) for other in self.faults):
                self.faults.append(fault)
                return
        raise ValueError("the slab has no room for so many faults")

    def _look_alikes(self, face: Face, window: Box) -> Iterator[Mark]:
        """Each band of rows has its own seed, so a mark is the same in every frame that shows it."""
        near = window.grown(REACH_PX)
        for band in range(max(near.y // FRAME.height, 0), near.bottom // FRAME.height + 1):
            rng = np.random.default_rng([self._seed, list(Face).index(face), band])
            left, right = (float(edge(band * FRAME.height)) for edge in self.outline.edges.values())
            anywhere = rng.uniform(
                left, right, rng.poisson(self._marks_per_px * (right - left) * FRAME.height)
            )
            from_left, from_right = rng.uniform(0, 80, (2, self._edge_marks))
            for column in (*anywhere, *(left + from_left), *(right - from_right)):
                row, seed = (band + rng.random()) * FRAME.height, rng.integers(2**32)
                if near.x <= column < near.right and near.y <= row < near.bottom:
                    yield slab_marks.look_alike(np.random.default_rng(seed), column, row)


def single_frame(seed: int, kind: str | None = None) -> tuple[Picture, tuple[TrueFault, ...]]:
    """One frame of a slab of its own, with one whole fault of `kind`, or clean.

    Most show a left or a right edge; some show both, or neither. Clean frames show the head three
    times as often as on a real slab, so that a head does not by itself give a start fault away.
    """
    rng = np.random.default_rng([seed, 1])
    cameras = int(rng.choice([1, 2, 3], p=[0.08, 0.72, 0.2]))
    slab = Slab(seed, {kind: 1} if kind else {}, cameras=cameras, faces=[Face.TOP])
    if not kind:
        camera = slab.line.cameras[rng.integers(cameras)].name
        head, tail = slab.window(camera, 0).y, slab.outline.length_px - int(rng.integers(150, 900))
        row = rng.choice(
            [head, tail, int(rng.integers(100, slab.outline.length_px - 1100))], p=[0.075, 0.025, 0.9]
        )
    else:
        box = slab.faults[0].box
        camera = max(slab.line.cameras, key=lambda c: _margin_px(slab.window(c.name, 0), box)).name
        row = rng.integers(box.bottom - FRAME.height + 8, box.y - (120 if kind == ScarfingKind.START else 8))
    return slab.render_window(camera, FRAME.moved(slab.window(camera, 0).x, int(row)))


def _margin_px(window: Box, box: Box) -> int:
    return min(box.x - window.x, window.right - box.right)


def _part_seen(fault: PlacedFault, window: Box, mirrored: bool) -> TrueFault | None:
    shared = fault.box.intersection(window)
    if shared is None:
        return None
    mask = shared.moved(-fault.mark.box.x, -fault.mark.box.y).crop(np.asarray(fault.mark.mask, np.uint8))
    tight = Box(*cv2.boundingRect(mask))
    if not tight.area:
        return None
    box, mask = tight.moved(shared.x - window.x, shared.y - window.y), tight.crop(mask) > 0
    if mirrored:
        box, mask = Box(window.width - box.right, box.y, box.width, box.height), mask[:, ::-1]
    return TrueFault(box, fault.kind, mask)
