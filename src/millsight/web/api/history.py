"""Passes, alarms and changes from the store."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, get_args, get_type_hints

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from millsight.core.errors import InputError
from millsight.store import history, schema
from millsight.store.database import NotFound
from millsight.store.evidence import Clip
from millsight.store.history import END_OF_TIME_S, Alarm, Change, Record, Search, Setup, TrendPoint
from millsight.store.store import Store
from millsight.store.strip_log import MAX_PASS_S, VALUES, Pass
from millsight.strip.settings import StripSettings
from millsight.web.api.axis import Axis
from millsight.web.api.transfer import Csv, Jpeg, csv_download

MAX_SPAN_S = 2 * MAX_PASS_S
ALARM_DELAY_S = 0.1
"""An alarm is stamped a moment after the frame that raised it."""

Time = Annotated[float, Query(ge=0, le=END_OF_TIME_S, description="Unix seconds")]
Limit = Annotated[int, Query(ge=1, le=1000)]


async def _search(text: str = "", since_s: Time = 0, until_s: Time = END_OF_TIME_S) -> Search:
    return Search(text, since_s, until_s)


async def _span(since_s: Time, until_s: Time) -> tuple[float, float]:
    if not 0.001 <= until_s - since_s <= MAX_SPAN_S:
        raise InputError(f"until_s must be after since_s, by at most {MAX_SPAN_S:.0f} seconds")
    return since_s, until_s


Searching = Annotated[Search, Depends(_search)]
Span = Annotated[tuple[float, float], Depends(_span)]


@dataclass(frozen=True)
class AlarmReplay:
    alarm: Alarm
    clip_ms: list[int]
    """The Unix time of each picture of its clip. Empty if it has none."""
    axis: Axis | None
    """None for a slab's alarm."""


@dataclass(frozen=True)
class PassReplay:
    pass_: Annotated[Pass, Field(serialization_alias="pass")]
    alarms: list[Alarm]
    axis: Axis | None


def history_routes(store: Store) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["History"])
    database = store.database

    def axis(setup_id: str | None) -> Axis | None:
        with suppress(NotFound):
            return Axis.of(StripSettings(**history.get(database, Setup, setup_id or "").settings))
        return None

    @routes.get("/passes")
    def passes(search: Searching, limit: Limit = 100) -> list[Pass]:
        """Passes, newest first. `text` is part of a coil's or camera's name."""
        return history.find(database, Pass, search, limit)

    @routes.get("/alarms")
    def alarms(search: Searching, limit: Limit = 100) -> list[Alarm]:
        """Alarms, newest first. `text` is part of the coil, slab, camera or message."""
        return history.find(database, Alarm, search, limit)

    @routes.get("/changes")
    def changes(search: Searching, limit: Limit = 100) -> list[Change]:
        """Who changed what and when, newest first."""
        return history.find(database, Change, search, limit)

    @routes.get("/passes.csv", response_class=Csv)
    def passes_csv(search: Searching) -> Csv:
        """The passes that match, as a table."""
        return export(store, "passes.csv", Pass, search)

    @routes.get("/alarms.csv", response_class=Csv)
    def alarms_csv(search: Searching) -> Csv:
        """The alarms that match, as a table."""
        return export(store, "alarms.csv", Alarm, search)

    @routes.get("/changes.csv", response_class=Csv)
    def changes_csv(search: Searching) -> Csv:
        """The changes that match, as a table."""
        return export(store, "changes.csv", Change, search)

    @routes.get("/passes/{pass_id}")
    def one_pass(pass_id: str) -> PassReplay:
        """A pass, the alarms raised during it, and the limits that applied."""
        found = history.get(database, Pass, pass_id)
        during = Search("", found.at_s, found.end_s + ALARM_DELAY_S)
        raised = history.find(database, Alarm, during, 100, schema.alarms.c.source == found.camera)
        return PassReplay(found, raised, axis(found.setup_id))

    @routes.get("/alarms/{alarm_id}")
    def alarm(alarm_id: str) -> AlarmReplay:
        """An alarm, the times of its clip's pictures, and the limits that applied."""
        found = history.get(database, Alarm, alarm_id)
        return AlarmReplay(found, Clip(store.folder, alarm_id).times_ms(), axis(found.setup_id))

    @routes.get("/alarms/{alarm_id}/clip/{time_ms}", response_class=Jpeg)
    def clip_picture(alarm_id: str, time_ms: int) -> Jpeg:
        """One picture of an alarm's clip."""
        if jpeg := Clip(store.folder, alarm_id).jpeg(time_ms):
            return Jpeg(jpeg)
        raise NotFound("there is no such picture")

    @routes.get("/setups/{setup_id}")
    def setup(setup_id: str) -> Setup:
        """The release, model and settings that produced a pass, an alarm or a slab's verdict."""
        return history.get(database, Setup, setup_id)

    @routes.get("/strips/{camera}/trend")
    def trend(camera: str, span: Span, steps: Limit = 600) -> list[TrendPoint]:
        """The lowest and highest `error_mm` in each step of a span of up to two hours."""
        return history.trend(database, camera, *span, steps)

    @routes.get("/strips/{camera}/measurements.csv", response_class=Csv)
    def measurements_csv(camera: str, span: Span) -> Csv:
        """Every stored measurement in a span of up to two hours."""
        columns = {"camera": str, "at_s": float, **dict.fromkeys(VALUES, float), "status": str}
        return _timed_csv("measurements.csv", columns, history.measurements(database, camera, *span))

    return routes


def export(store: Store, name: str, record: type[Record], search: Search, *conditions: Any) -> Csv:
    """The records that match, oldest first."""
    columns = {column: _kind(hint) for column, hint in get_type_hints(record).items()}
    return _timed_csv(name, columns, history.every(store.database, record, search, *conditions))


def _kind(hint: Any) -> type:
    return next((kind for kind in (int, float) if kind in (hint, *get_args(hint))), str)


def _timed_csv(name: str, columns: dict[str, type], rows: Iterable[Any]) -> Csv:
    """With the server's local time as the first column."""
    return csv_download(name, {"time": str} | columns, ((_local_time(row.at_s), *row) for row in rows))


def _local_time(at_s: float) -> str:
    return datetime.fromtimestamp(at_s).astimezone().isoformat(" ", "milliseconds")
