"""A slab inspector's model and options, in a form that can be sent to a worker."""

from dataclasses import dataclass, field
from functools import cached_property

from millsight.formats.models import Model
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.slab.method import Detector
from millsight.slab.settings import LineSettings


@dataclass
class Judge:
    """The arguments of `SlabInspector`. Its `repr` names everything that a result depends on."""

    model: Model = field(repr=False)
    line: LineSettings | None = None
    threshold: float | None = None
    accept_unfamiliar: bool = False
    mm_per_px: float | None = None
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        self.digest = self.model.digest

    def __reduce__(self) -> tuple[object, ...]:
        return Judge, (self.model, self.line, self.threshold, self.accept_unfamiliar, self.mm_per_px)

    def inspector(self) -> SlabInspector:
        return SlabInspector(
            self._detector, self.line, self.threshold, self.accept_unfamiliar, self.mm_per_px
        )

    @cached_property
    def _detector(self) -> Detector:
        return open_detector(self.model)
