"""A quality engineer's decisions about slabs."""

import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from millsight.core.errors import InputError
from millsight.slab.results import Patch
from millsight.slab.settings import Face, LineCamera, LineSettings
from millsight.store.database import NotFound
from millsight.store.evidence import SlabPictures
from millsight.store.history import Slab
from millsight.store.schema import faults, setups, slabs
from millsight.store.store import Store

Decision = Literal["confirmed", "rejected"]


@dataclass(frozen=True)
class Area:
    """A rectangle on one face: along the slab from its head, and across the line."""

    face: Face
    along_mm: float
    across_mm: float
    length_mm: float
    width_mm: float

    def overlap_mm2(self, other: Area | Patch) -> float:
        along = min(self.along_mm + self.length_mm, other.along_mm + other.length_mm)
        across = min(self.across_mm + self.width_mm, other.across_mm + other.width_mm)
        along -= max(self.along_mm, other.along_mm)
        across -= max(self.across_mm, other.across_mm)
        return max(along, 0) * max(across, 0) if self.face == other.face else 0


@dataclass(frozen=True)
class Fault(Area):
    number: int
    """From 1. Minor marks, which no page lists, have negative numbers."""
    origin: Literal["found", "near_miss", "minor", "added"]
    """A near miss scored a little below the threshold, and a minor mark less. `added` was drawn in review."""
    kind: str
    score: float | None
    edge: str | None
    from_head_mm: float | None
    from_edge_mm: float | None
    camera: str
    decision: Decision | None
    decided_s: float | None
    decided_by: str | None

    @property
    def undecided(self) -> bool:
        return self.origin == "found" and self.decision is None


@dataclass(frozen=True)
class SlabMap(Slab):
    """A slab with all that its map shows."""

    model_digest: str
    line: LineSettings
    reasons: tuple[str, ...]
    seen: tuple[Patch, ...]
    uninspected: tuple[Patch, ...]
    marks: tuple[Fault, ...]

    def camera(self, name: str) -> LineCamera:
        return next(camera for camera in self.line.cameras if camera.name == name)

    def best_view(self, area: Area) -> Patch:
        """The patch of the camera that saw most of `area`."""
        patch = max(self.seen, key=area.overlap_mm2, default=None)
        if patch is None or not area.overlap_mm2(patch):
            raise InputError("no camera saw steel there")
        return patch


_SLAB_MAP = TypeAdapter(SlabMap)


def slab_map(store: Store, key: str) -> SlabMap:
    if found := _slab_maps(store, slabs.c.id == key):
        return found[0]
    raise NotFound("there is no such slab")


def labelled_slabs(store: Store) -> list[SlabMap]:
    """Every slab that is reviewed, or has a decision."""
    decided = select(faults.c.slab_id).where(faults.c.decision.is_not(None))
    return _slab_maps(store, slabs.c.id.in_(decided.union(select(slabs.c.id).where(slabs.c.reviewed_s > 0))))


def note_export(store: Store, keys: Collection[str]) -> None:
    first_time = update(slabs).where(slabs.c.id == bindparam("key"), slabs.c.exported_s.is_(None))
    with store.database.transaction() as connection:
        connection.execute(first_time.values(exported_s=time.time()), [{"key": key} for key in keys])


def decide(store: Store, key: str, number: int, decision: Decision | None, who: str) -> None:
    """Confirm or reject a fault, or take that back. Deciding its last fault ends a slab's review."""
    slab = slab_map(store, key)
    if number < 1 or all(fault.number != number for fault in slab.marks):
        raise NotFound("there is no such fault")
    this = update(faults).where(faults.c.slab_id == key, faults.c.number == number)
    with store.database.transaction() as connection:
        connection.execute(this.values(decision=decision, decided_s=time.time(), decided_by=who))
        _settle(connection, slab, who)
    _record(store, slab, who, f"fault {number} {decision or 'undecided'}")


def add_fault(store: Store, key: str, area: Area, kind: str, who: str) -> None:
    """Add a fault that the model missed."""
    slab = slab_map(store, key)
    listed = faults.c.slab_id == key, faults.c.number > 0
    number = select(func.coalesce(func.max(faults.c.number), 0) + 1).where(*listed)
    row = vars(area) | {"slab_id": key, "number": number.scalar_subquery(), "origin": "added", "kind": kind}
    row |= {"camera": slab.best_view(area).camera, "decision": "confirmed"}
    with store.database.transaction() as connection:
        connection.execute(insert(faults).values(**row, decided_s=time.time(), decided_by=who))
        _settle(connection, slab, who)
    _record(store, slab, who, f"added a missed fault ({kind}) at {area.along_mm:.0f} mm")


def finish(store: Store, key: str, who: str) -> None:
    """State that a slab has no faults but the confirmed ones."""
    slab = slab_map(store, key)
    if any(fault.undecided for fault in slab.marks):
        raise InputError("confirm or reject each of this slab's faults first")
    with store.database.transaction() as connection:
        _settle(connection, slab, who)
    _record(store, slab, who, "reviewed")


def _settle(connection: Connection, slab: SlabMap, who: str) -> None:
    undecided = select(faults).where(
        faults.c.slab_id == slab.id, faults.c.origin == "found", faults.c.decision.is_(None)
    )
    at_s, by = (None, None) if connection.scalar(select(undecided.exists())) else (time.time(), who)
    connection.execute(update(slabs).where(slabs.c.id == slab.id).values(reviewed_s=at_s, reviewed_by=by))


def _record(store: Store, slab: SlabMap, who: str, what: str) -> None:
    store.log_change(who, f"Slab {slab.slab}: {what}")
    SlabPictures(store.folder, slab.id).keep()


def _slab_maps(store: Store, chosen: ColumnElement[bool]) -> list[SlabMap]:
    marks = defaultdict(list)
    query = select(slabs, setups.c.model_digest, setups.c.settings.label("line"))
    query = query.join(setups, setups.c.id == slabs.c.setup_id).where(chosen).order_by(slabs.c.at_s.desc())
    with store.database.transaction() as connection:
        for fault in connection.execute(select(faults).join(slabs).where(chosen).order_by(faults.c.number)):
            marks[fault.slab_id].append(fault._asdict())
        return [
            _SLAB_MAP.validate_python(row._asdict() | row.layout | {"marks": marks[row.id]})
            for row in connection.execute(query)
        ]
