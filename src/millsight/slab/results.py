"""What the slab inspector says about one frame, and about a whole slab."""

from dataclasses import dataclass, field
from enum import StrEnum

from millsight.core.geometry import Box, Picture, Side
from millsight.slab.boundary import Boundary
from millsight.slab.settings import Face


class ScarfingKind(StrEnum):
    """The paper's three faults. A model may name any other kinds that its labels did."""

    START = "start"
    MIDDLE = "middle"
    EDGE = "edge"


class FrameVerdict(StrEnum):
    FAULT = "fault"
    CLEAN = "clean"
    NOT_INSPECTED = "not_inspected"


class SlabVerdict(StrEnum):
    PASS = "pass"
    GRIND = "grind"
    INCOMPLETE = "incomplete"
    """Some steel was not seen. Faults found in the rest are still listed."""


@dataclass(frozen=True)
class Candidate:
    """A place that may be a fault. It is one if its score is at or above the threshold."""

    box: Box
    """In the frame's own pixels."""
    kind: str
    score: float
    """Above 0; higher is worse."""

    def moved(self, rows: int) -> Candidate:
        return Candidate(self.box.moved(0, rows), self.kind, self.score)


@dataclass(frozen=True)
class FrameResult:
    """One frame's result."""

    verdict: FrameVerdict
    score: float | None = None
    """Of the worst candidate, or 0 if there is none. None if the detector did not run."""
    faults: tuple[Candidate, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    """All of them, worst first, so that another threshold can be applied."""
    reason: str | None = None
    """Why some or all of the frame was not inspected."""
    boundary: Boundary | None = None
    first_row: int = 0
    """Within a slab, how many of that camera's rows came before this frame, gaps included."""


@dataclass(frozen=True)
class SlabFault:
    """One line of the grinding list. Distances are to the nearest side of the fault's box."""

    face: Face
    edge: Side | None
    """The nearer of the slab's edges that were in view: left or right."""
    kind: str
    score: float
    from_head_mm: float | None
    """None if the head was not seen."""
    from_edge_mm: float | None
    length_mm: float
    width_mm: float
    along_mm: float
    """From the head, or from the first steel seen. With `across_mm`, the corner of its box on the map."""
    across_mm: float
    """Across the line, as `position_mm` is."""
    camera: str
    """The camera that saw most of it."""
    box: Box
    """In that camera's frames laid end to end from the start of the slab, gaps included."""
    crop: Picture = field(compare=False, repr=False)


@dataclass(frozen=True)
class Patch:
    """A rectangle on one face, in the terms of `SlabFault.along_mm` and `across_mm`."""

    face: Face
    camera: str
    box: Box
    """As `SlabFault.box`."""
    along_mm: float
    across_mm: float
    length_mm: float
    width_mm: float

    @property
    def right_mm(self) -> float:
        return self.across_mm + self.width_mm

    @property
    def end_mm(self) -> float:
        return self.along_mm + self.length_mm


@dataclass(frozen=True)
class SlabResult:
    """One slab's result."""

    slab: str
    verdict: SlabVerdict
    faults: tuple[SlabFault, ...]
    """The grinding list, by face and from the head."""
    near_misses: tuple[SlabFault, ...]
    """The worst candidates below the threshold."""
    uninspected_mm: float | None
    """The length that some camera is known to have missed. None if steel was missed, of unknown length."""
    reasons: tuple[str, ...]
    """Why it is incomplete."""
    length_mm: float | None
    """None if no camera saw both the head and the tail."""
    seen: tuple[Patch, ...]
    """The steel in each camera's view."""
    uninspected: tuple[Patch, ...]
    head_rows: dict[str, float]
    """For each camera that saw steel, the row of `SlabFault.box` at which `along_mm` is 0."""
    threshold: float
