"""The pages and the JSON API of a running plant."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from millsight.plant.service import Plant
from millsight.store.trials import Trials
from millsight.web.api.commissioning import commissioning_routes
from millsight.web.api.history import history_routes
from millsight.web.api.live import live_routes
from millsight.web.api.models import model_routes
from millsight.web.api.slabs import slab_routes
from millsight.web.benches.live import LiveBench
from millsight.web.logins import Logins
from millsight.web.settings import WebSettings
from millsight.web.site import new_site

PAGES = {
    "/": "pulpit",
    "/slabs": "slabs",
    "/models": "models",
    "/history": "history",
    "/setup": "setup",
    "/tags": "tags",
    "/api": "api",
}


def plant_app(plant: Plant, settings: WebSettings) -> FastAPI:
    store = plant.store
    logins = Logins(settings.users, store.folder / "sessions") if settings.users else None
    trials = Trials(store)
    benches = {name: LiveBench(station) for name, station in plant.strips.items()}
    app = new_site(PAGES, logins, on_stop=trials.close)
    app.include_router(live_routes(plant))
    app.include_router(history_routes(store))
    app.include_router(slab_routes(store))
    app.include_router(model_routes(plant, trials))
    app.include_router(commissioning_routes(benches, store.log_change))

    @app.get("/healthz", tags=["Operation"])
    async def health(request: Request) -> Response:
        """200 if every part works, else 503. It needs no login, but names the problems only with one."""
        now = plant.health()
        problems = now.problems if request.state.user or not logins else {}
        return JSONResponse({"ok": now.ok, "problems": problems}, 200 if now.ok else 503)

    @app.get("/metrics", tags=["Operation"], response_class=Response)
    def metrics() -> Response:
        """Counters and gauges for Prometheus."""
        return Response(generate_latest(plant.registry), media_type=CONTENT_TYPE_LATEST)

    return app
