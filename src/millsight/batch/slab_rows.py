"""What `slab inspect` writes, and where."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from millsight.core.errors import InputError
from millsight.slab.results import FrameVerdict

TABLES: dict[str, dict[str, type]] = {
    "frames": {"image": str, "verdict": str, "score": float, "reason": str},
    "faults": {"image": str, "kind": str, "score": float, "x": int, "y": int, "width": int, "height": int},
    "slabs": {"slab": str, "verdict": str, "faults": int, "uninspected_mm": float}
    | {"length_mm": float, "reason": str, "report": str},
}
SIZE_COLUMNS: dict[str, type] = {"length_mm": float, "width_mm": float}
GRINDING_COLUMNS: dict[str, type] = (
    SIZE_COLUMNS
    | {"from_head_mm": float, "from_edge_mm": float, "across_mm": float}
    | {"slab": str, "face": str, "edge": str, "crop": str}
)
UNREADABLE = "unreadable"
OWN_PICTURE = re.compile(r"(^|/)(overlays/.+\.\w{3,4}\.jpg|crops/[^/]+/fault_\d+\.png)$")


@dataclass
class Rows:
    """What one frame, or one slab, adds to each of `TABLES`."""

    frames: list[tuple[str, str, float | None, str | None]] = field(default_factory=list)
    faults: list[tuple[Any, ...]] = field(default_factory=list)
    slabs: list[tuple[Any, ...]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Places:
    """Two absolute paths, which every worker must be able to reach."""

    images: Path
    out: Path

    def name(self, frame: Path) -> str:
        return frame.relative_to(self.images).as_posix()

    @property
    def journal(self) -> Path:
        return self.out / ".resume"

    def overlay(self, frame: Path) -> Path:
        """It keeps the frame's own suffix, as `a.png` and `a.bmp` may lie side by side."""
        return self.out / "overlays" / f"{self.name(frame)}.jpg"

    def crops(self, slab: str) -> Path:
        return self.out / "crops" / slab

    def report(self, slab: str) -> Path:
        return self.out / "reports" / f"{slab}.html"


def unread(places: Places, frames: Iterable[Path], error: InputError) -> Rows:
    rows = [(places.name(path), FrameVerdict.NOT_INSPECTED.value, None, UNREADABLE) for path in frames]
    return Rows(frames=list(rows), problems=[str(error)])
