"""What a method of finding faults is given, and what it answers."""

from dataclasses import dataclass
from typing import Protocol

from millsight.slab.results import Candidate
from millsight.slab.view import View


@dataclass(frozen=True)
class Detection:
    """What a detector found in one view."""

    candidates: tuple[Candidate, ...]
    """In the pixels of `View.picture`, including those that score well below the threshold."""
    unfamiliar: str | None = None
    """How the view differs from what the model was trained on, if too much for it to judge."""


class Detector(Protocol):
    """Scores places in a view. It keeps nothing from one view to the next."""

    @property
    def threshold(self) -> float:
        """The score that training chose, at or above which a candidate is a fault."""

    def detect(self, view: View) -> Detection: ...
