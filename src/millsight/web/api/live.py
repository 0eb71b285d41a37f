"""The plant as it is now. Nothing here touches the database, and a browser is sent only what it asks for."""

import json
import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from millsight.core.errors import InputError
from millsight.plant.plc.live import TagRow
from millsight.plant.service import Plant
from millsight.plant.strip_station import StripStation
from millsight.plant.views import ActiveAlarm, RecentSlab
from millsight.report.strip_overlay import lines
from millsight.store.database import NotFound
from millsight.store.history import TrendPoint
from millsight.strip.results import Status
from millsight.web.access import Who
from millsight.web.api.axis import Axis
from millsight.web.api.transfer import Jpeg


@dataclass(frozen=True)
class StripState:
    name: str
    status: Status
    reason: str
    blind: bool
    error_mm: float | None
    uncertainty_mm: float | None
    axis: Axis | None
    """None until the camera is set up."""
    age_s: float | None
    coil_id: str | None
    width_mm: float | None
    camber_mm: float | None
    tilt_mm: float | None
    """The steering advice. Positive opens the operator side's gap."""
    advice: str
    time_to_guide_s: float | None


@dataclass(frozen=True)
class PlantState:
    at_s: float
    strips: list[StripState]
    alarms: list[ActiveAlarm]
    slabs: list[RecentSlab] | None
    """Newest first. None if the plant has no slab line."""
    problems: dict[str, str]


def live_routes(plant: Plant) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Live"])

    def station(camera: str) -> StripStation:
        if camera not in plant.strips:
            raise NotFound("there is no such strip camera")
        return plant.strips[camera]

    @routes.get("/state")
    async def state() -> PlantState:
        """Each strip camera's value or the reason for none, the alarms, the last slabs and any problems."""
        strips = [_strip_state(name, strip) for name, strip in plant.strips.items()]
        slabs = plant.slabs() if plant.slab_line else None
        return PlantState(time.time(), strips, plant.alarms(), slabs, plant.health().problems)

    @routes.get("/strips/{camera}/picture", response_class=Jpeg)
    async def picture(camera: str) -> Jpeg:
        """The newest picture. The header `X-Picture` has its age, edge and setpoint as JSON."""
        strip = station(camera)
        if not (preview := strip.preview()):
            raise NotFound("the camera has sent no picture")
        drawn = lines(strip.settings, preview.measurement) if strip.settings and preview.measurement else {}
        about = {"age_s": time.time() - preview.time, "width": preview.width, "height": preview.height}
        return Jpeg(preview.jpeg, headers={"X-Picture": json.dumps({**about, "lines": drawn}, default=float)})

    @routes.get("/strips/{camera}/recent")
    async def recent(camera: str, seconds: Annotated[float, Query(gt=0, le=120)] = 60) -> list[TrendPoint]:
        """The last seconds' measurements, one point each, from memory."""
        return [TrendPoint.of(*point) for point in station(camera).trend(seconds)]

    @routes.post("/strips/{camera}/setpoint", status_code=204)
    def take_setpoint(camera: str, who: Who) -> None:
        """State that the strip is centred now."""
        if station(camera).now().measurement.edge_px is None:
            raise InputError("the gauge sees no edge to take as the setpoint")
        station(camera).take_setpoint()
        plant.store.log_change(who, f"Camera {camera}: setpoint taken")

    @routes.post("/alarms/{alarm_id}/acknowledgement", status_code=204)
    async def acknowledge(alarm_id: str, who: Who) -> None:
        """Acknowledge an alarm. It stays in the list while its cause lasts."""
        alarm = next((alarm for alarm in plant.alarms() if alarm.id == alarm_id), None)
        if alarm is None:
            raise NotFound("there is no such alarm to acknowledge")
        plant.acknowledge(alarm_id, who)
        plant.store.log_change(who, f"Acknowledged {alarm.source}: {alarm.text}")

    @routes.get("/tags")
    async def tags() -> list[TagRow]:
        """Every PLC tag, with its value now."""
        return plant.tags.rows()

    return routes


def _strip_state(name: str, strip: StripStation) -> StripState:
    now, settings = strip.now(), strip.settings
    measurement, advice = now.measurement, now.advice
    return StripState(
        name=name,
        status=measurement.status,
        reason=measurement.status.reason if settings else "This camera is not set up yet",
        blind=measurement.status.blind,
        error_mm=measurement.error_mm,
        uncertainty_mm=measurement.uncertainty_mm,
        axis=Axis.of(settings) if settings else None,
        age_s=now.age_s,
        coil_id=now.coil_id,
        width_mm=measurement.width_mm,
        camber_mm=measurement.camber_mm,
        tilt_mm=advice.tilt_mm,
        advice=advice.status.reason,
        time_to_guide_s=now.time_to_guide_s,
    )
