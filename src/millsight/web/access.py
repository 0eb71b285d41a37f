"""Who may ask what. Every request passes through `Gate`, so no route can forget to check."""

import base64
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from millsight.formats.files import MEGABYTE
from millsight.plant.plc.settings import is_loopback
from millsight.web.logins import Logins
from millsight.web.settings import User

COOKIE = "millsight_session"
COOKIE_S = 400 * 86400
"""As long as browsers allow: the server ends sessions."""
SESSION = "/api/session"
PUBLIC = ("/login", "/healthz", SESSION)
MAX_BODY_MB = 1
MAX_FILE_MB = 500
"""For the routes whose path ends in `/file`."""
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
LASTING = {"Cache-Control": "max-age=31536000, immutable"}
"""For the pages' own files, whose address changes with their contents."""


class Gate:
    """Sets `request.state.user`: who is logged in, or None."""

    def __init__(self, app: ASGIApp, logins: Logins | None) -> None:
        self._app = app
        self._logins = logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
                if scope["path"].startswith("/static/") and message["status"] == 200:
                    MutableHeaders(scope=message).update(LASTING)
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, answer = Request(scope), self._app
        try:
            self._admit(request)
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code)
            if refusal.status_code == 401 and "text/html" in request.headers.get("accept", ""):
                wanted = f"{scope['path']}?{request.url.query}"
                answer = RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
        await answer(scope, receive, send_guarded)

    def _admit(self, request: Request) -> None:
        path, changing = request.scope["path"], request.method not in ("GET", "HEAD")
        if changing or path.startswith("/api/"):
            _check_same_site(request)
        if changing:
            _check_size(request, MAX_FILE_MB if path.endswith("/file") else MAX_BODY_MB)
        request.state.user = user = _identify(request, self._logins) if self._logins else None
        if self._logins is None:
            # A hostile page can point its own name at loopback, and is then the same site as us.
            if not is_loopback(request.url.hostname or ""):
                raise HTTPException(403, "without a login, use localhost or 127.0.0.1 as the address")
        elif path in PUBLIC or path.startswith("/static/"):
            return
        elif user is None:
            raise HTTPException(401, "log in first")
        elif changing and user.role != "editor":
            raise HTTPException(403, "only an editor may change things")


def _check_same_site(request: Request) -> None:
    """Browsers say where a request comes from. A program says nothing, and carries no one else's cookie."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    elsewhere = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    if site not in ("same-origin", "none") if site else elsewhere:
        raise HTTPException(403, "requests from other sites are refused")


def _check_size(request: Request, limit_mb: int) -> None:
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "give the Content-Length")
    if int(request.headers.get("content-length", 0)) > limit_mb * MEGABYTE:
        raise HTTPException(413, f"the request is past the limit of {limit_mb} MB")


def _identify(request: Request, logins: Logins) -> User | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, password = base64.b64decode(credentials).decode().partition(":")
            return logins.check_password(name, password, _peer(request))
    return logins.resume(request.cookies.get(COOKIE, ""))


def _peer(request: Request) -> str:
    return request.client.host if request.client else ""


async def _who(request: Request) -> str:
    return request.state.user.name if request.state.user else f"local user at {_peer(request)}"


Who = Annotated[str, Depends(_who)]
"""The name under which a change is logged."""


def session_routes(logins: Logins) -> APIRouter:
    routes = APIRouter(tags=["Access"])

    @routes.post(SESSION, status_code=204)
    async def log_in(
        name: Annotated[str, Body()], password: Annotated[str, Body()], request: Request, response: Response
    ) -> None:
        """Set the session cookie. Programs may send HTTP Basic with each request instead."""
        if not (user := logins.check_password(name, password, _peer(request))):
            raise HTTPException(401, "wrong name or password")
        secure = request.url.scheme == "https"
        response.set_cookie(
            COOKIE, logins.begin(user), COOKIE_S, secure=secure, httponly=True, samesite="lax"
        )

    @routes.delete(SESSION, status_code=204)
    async def log_out(request: Request, response: Response) -> None:
        """End the session."""
        logins.end(request.cookies.get(COOKIE, ""))
        response.delete_cookie(COOKIE)

    return routes
