"""What the plant's application and the set-up application share: the gate, errors, pages and files."""

import hashlib
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates

from millsight.core.errors import MillsightError
from millsight.store.database import NotFound, StoreError
from millsight.store.store import RELEASE
from millsight.web.access import Gate, session_routes
from millsight.web.logins import Logins

HERE = Path(__file__).resolve().parent
STATIC = HERE / "static"

_templates = Jinja2Templates(HERE / "templates")


def new_site(
    pages: Mapping[str, str], logins: Logins | None = None, on_stop: Callable[[], None] = lambda: None
) -> FastAPI:
    """An application with `pages`: templates' names by path, in the order of the menu."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        on_stop()

    # FastAPI's own documentation pages load from a CDN.
    app = FastAPI(
        title="Millsight",
        version=RELEASE,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    app.add_middleware(Gate, logins=logins)
    static = f"/static/{_digest(STATIC)}"
    app.mount(static, StaticFiles(directory=STATIC))
    for kind in (MillsightError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    def add_page(path: str, name: str) -> None:
        modules = sorted(
            module.relative_to(STATIC).as_posix() for module in _imports(STATIC / name / "page.js")
        )

        @app.get(path, include_in_schema=False)
        async def page(request: Request) -> Response:
            menu = {} if name == "login" else pages
            values = {"menu": menu, "page": name, "static": static, "modules": modules}
            return _templates.TemplateResponse(request, f"{name}.html", values)

    for path, name in pages.items():
        add_page(path, name)
    if logins:
        add_page("/login", "login")
        app.include_router(session_routes(logins))
    return app


def _digest(folder: Path) -> str:
    """Names this version of the files, so that a browser can keep them without ever asking again."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def _imports(module: Path) -> set[Path]:
    """All that a script needs. A page names them, or the browser would find them one level at a time."""
    names = re.findall(r'^import .* from "(.+)";$', module.read_text(encoding="utf-8"), re.MULTILINE)
    direct = {(module.parent / name).resolve() for name in names}
    return direct.union(*map(_imports, direct))


async def _explain(_: Request, error: Exception) -> Response:
    """Every failure is one line under `detail`."""
    if isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()[:5])
        return JSONResponse({"detail": "; ".join(faults)}, 422)
    status = 404 if isinstance(error, NotFound) else 503 if isinstance(error, StoreError | OSError) else 422
    return JSONResponse({"detail": str(error)}, status)
