"""Trying a strip camera's settings on its pictures, and saving them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from millsight.core.errors import MillsightError
from millsight.core.settings import Settings
from millsight.core.signals import Signals
from millsight.formats.config import parse_settings, settings_toml
from millsight.report.strip_overlay import lines
from millsight.store.database import NotFound
from millsight.strip.calibration import middle_mm_per_px, perspective_from_points, scale_from_roll
from millsight.strip.results import Measurement
from millsight.strip.settings import CameraFile, Point, StripSettings
from millsight.web.access import Who
from millsight.web.api.axis import Axis
from millsight.web.api.transfer import Jpeg
from millsight.web.benches.bench import Bench, with_setpoint


class Roll(Settings):
    diameter_mm: float
    diameter_px: float


class Draft(Settings):
    """Settings as the page has them."""

    strip: dict[str, Any]
    """The `[strip]` table of `camera.toml`."""
    roll: Roll | None = None
    """Gives `mm_per_px`."""
    centred_px: float | None = None
    """The edge of a centred strip, as a setpoint for trials. It is not saved."""

    def checked(self) -> StripSettings:
        scale = {"mm_per_px": round(scale_from_roll(**dict(self.roll)), 5)} if self.roll else {}
        settings = parse_settings(self.strip | scale, StripSettings, "settings")
        if settings.perspective:
            perspective_from_points(**dict(settings.perspective))
        return settings

    def for_trial(self) -> StripSettings:
        return self.checked() if self.centred_px is None else with_setpoint(self.checked(), self.centred_px)


@dataclass(frozen=True)
class BenchState:
    live: bool
    loading: bool
    """A recording is still being read, or a live camera is sending no pictures."""
    first: int | None
    """The number of the first picture that can be asked for."""
    last: int | None
    strip: dict[str, Any] | None
    """The saved `[strip]` table."""
    log_name: str | None
    columns: list[str] | None
    """Of the signal log."""


@dataclass(frozen=True)
class Trial:
    measurement: Measurement
    reason: str
    lines: Mapping[str, list[Point]]
    """The edge and the setpoint, in the picture."""
    axis: Axis
    mm_per_px: float
    """In the middle of `edge_roi`."""
    signals: Signals | None
    signals_problem: str | None


@dataclass(frozen=True)
class Saved:
    path: str
    toml: str


def commissioning_routes(benches: Mapping[str, Bench], log_change: Callable[[str, str], None]) -> APIRouter:
    routes = APIRouter(prefix="/api/setup", tags=["Commissioning"])

    def bench_of(camera: str) -> Bench:
        if camera not in benches:
            raise NotFound("there is no such strip camera")
        return benches[camera]

    @routes.get("")
    def cameras() -> list[str]:
        """The strip cameras' names."""
        return list(benches)

    @routes.get("/{camera}")
    def state(camera: str, newest: bool = True) -> BenchState:
        """The saved settings and the range of pictures. `newest` adds a live camera's newest."""
        bench = bench_of(camera)
        if newest:
            bench.refresh()
        loading, numbers = bench.loading, [still.number for still in bench.stills()]
        settings = bench.settings
        saved = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True) if settings else None
        span = min(numbers, default=None), max(numbers, default=None)
        return BenchState(bench.live, loading, *span, saved, bench.log_name, bench.columns)

    @routes.get("/{camera}/pictures/{number}", response_class=Jpeg)
    def picture(camera: str, number: int) -> Jpeg:
        """One picture."""
        return Jpeg(bench_of(camera).still(number).jpeg)

    @routes.post("/{camera}/pictures/{number}/trial")
    def trial(camera: str, number: int, draft: Draft) -> Trial:
        """Measure one picture with settings that are not saved."""
        bench, settings = bench_of(camera), draft.for_trial()
        still, signals, problem = bench.still(number), None, None
        try:
            signals = bench.signals(still, settings.signals)
        except MillsightError as error:
            problem = str(error)
        result = bench.measure(still, settings, signals)
        drawn, scale = lines(settings, result), middle_mm_per_px(settings)
        return Trial(result, result.status.reason, drawn, Axis.of(settings), scale, signals, problem)

    @routes.post("/{camera}/pictures/{number}/setpoint")
    def setpoint(camera: str, number: int, draft: Draft) -> float:
        """The `setpoint_px` that holds if the strip is centred in this picture. Nothing is saved."""
        bench = bench_of(camera)
        return round(bench.edge_at_rest_px(bench.still(number), draft.checked()), 2)

    @routes.put("/{camera}")
    def save(camera: str, draft: Draft, who: Who) -> Saved:
        """Check the settings and save them as the camera's TOML file. A live camera uses them at once."""
        bench, settings = bench_of(camera), draft.checked()
        before = bench.settings.model_dump(mode="json") if bench.settings else {}
        path = bench.save(settings)
        now = settings.model_dump(mode="json")
        changed = [f"{key} = {json.dumps(value)}" for key, value in now.items() if value != before.get(key)]
        log_change(who, f"Camera {camera}: saved {path.name} with {', '.join(changed) or 'no change'}")
        return Saved(str(path), settings_toml(CameraFile(strip=settings)))

    return routes
