"""Looking up passes, alarms, slabs, changes and measurements."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Integer, Row, Select, Table, case, cast, func, or_, select

from millsight.store import schema
from millsight.store.database import Database, NotFound
from millsight.store.strip_log import Pass
from millsight.strip.results import Measurement, Status

ROWS_AT_ONCE = 1000
END_OF_TIME_S = 1e11


@dataclass(frozen=True)
class Alarm:
    id: str
    source: str
    kind: str
    message: str
    subject: str | None
    at_s: float
    cleared_s: float | None
    acknowledged_s: float | None
    acknowledged_by: str | None
    setup_id: str | None


@dataclass(frozen=True)
class Slab:
    id: str
    slab: str
    at_s: float
    verdict: str
    faults: int
    uninspected_mm: float | None
    length_mm: float | None
    threshold: float
    setup_id: str
    reviewed_s: float | None
    reviewed_by: str | None
    exported_s: float | None
    """When it was first exported as labels. A model may have been trained on it since."""


@dataclass(frozen=True)
class Change:
    id: str
    at_s: float
    who: str
    what: str


@dataclass(frozen=True)
class Setup:
    id: str
    release: str
    model_digest: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Search:
    """Which records to find. Times are Unix seconds; `until_s` is the first that is left out."""

    text: str = ""
    since_s: float = 0
    until_s: float = END_OF_TIME_S


@dataclass(frozen=True)
class TrendPoint:
    """The measurements in one step of time. `low_mm` and `high_mm` are None if none had a value."""

    at_s: float
    low_mm: float | None
    high_mm: float | None
    blind: bool

    @classmethod
    def of(cls, at_s: float, measurement: Measurement) -> TrendPoint:
        return cls(at_s, measurement.error_mm, measurement.error_mm, measurement.status.blind)


type Record = Pass | Alarm | Slab | Change | Setup

TABLES: dict[type, Table] = {
    Pass: schema.passes,
    Alarm: schema.alarms,
    Slab: schema.slabs,
    Change: schema.changes,
    Setup: schema.setups,
}
SEARCHED = ("coil", "camera", "subject", "source", "message", "slab", "who", "what")


def find[R: Record](
    database: Database, record: type[R], search: Search, limit: int, *conditions: ColumnElement[bool]
) -> list[R]:
    """Newest first. The text may be any part of a name, in either case."""
    query = _matching(record, search).where(*conditions).order_by(TABLES[record].c.at_s.desc())
    with database.transaction() as connection:
        return [record(**row) for row in connection.execute(query.limit(limit)).mappings()]


def every(
    database: Database, record: type[Record], search: Search, *conditions: ColumnElement[bool]
) -> Iterator[Row[Any]]:
    """The fields of all that match, oldest first, without holding them all in memory."""
    return _streamed(database, _matching(record, search).where(*conditions).order_by(TABLES[record].c.at_s))


def get[R: Record](database: Database, record: type[R], key: str) -> R:
    with database.transaction() as connection:
        row = connection.execute(select(*_columns(record)).where(TABLES[record].c.id == key)).first()
    if row is None:
        raise NotFound(f"there is no such {record.__name__.lower()}")
    return record(**row._mapping)


def trend(database: Database, camera: str, since_s: float, until_s: float, steps: int) -> list[TrendPoint]:
    """At most `steps` points, which keep every peak. A step with no frames has no point."""
    table = schema.measurements.c
    place = (table.at_s - since_s) * (steps / (until_s - since_s))
    step = cast(place, Integer) if database.engine.name == "sqlite" else func.floor(place)
    seeing = [status.value for status in Status if not status.blind]
    blind = func.max(case((table.status.in_(seeing), 0), else_=1))
    query = (
        select(func.min(table.at_s).label("start"), func.min(table.error_mm), func.max(table.error_mm), blind)
        .where(table.camera == camera, table.at_s >= since_s, table.at_s < until_s)
        .group_by(step)
        .order_by("start")
    )
    with database.transaction() as connection:
        return [
            TrendPoint(at_s, low, high, bool(blind)) for at_s, low, high, blind in connection.execute(query)
        ]


def measurements(database: Database, camera: str, since_s: float, until_s: float) -> Iterator[Row[Any]]:
    """Oldest first."""
    table = schema.measurements
    query = select(table).where(table.c.camera == camera, table.c.at_s >= since_s, table.c.at_s < until_s)
    return _streamed(database, query.order_by(table.c.at_s))


def _streamed(database: Database, query: Select[Any]) -> Iterator[Row[Any]]:
    with database.transaction() as connection:
        yield from connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE))


def _columns[R: Record](record: type[R]) -> list[ColumnElement[Any]]:
    return [TABLES[record].c[name] for name in record.__dataclass_fields__]


def _matching[R: Record](record: type[R], search: Search) -> Select[Any]:
    table = TABLES[record]
    query = select(*_columns(record)).where(table.c.at_s >= search.since_s, table.c.at_s < search.until_s)
    if text := search.text.strip():
        names = [table.c[name] for name in SEARCHED if name in table.c]
        query = query.where(or_(*(name.icontains(text, autoescape=True) for name in names)))
    return query
