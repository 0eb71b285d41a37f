"""Serving an application from a thread."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from millsight.core.errors import ConfigError
from millsight.web.settings import WebSettings

STOP_S = 1
"""How long a slow browser may hold up a stop."""


@contextmanager
def serving(app: FastAPI, settings: WebSettings) -> Iterator[str]:
    """Serve until the block ends. Gives the address, which already accepts connections."""
    config = _config(app, settings)
    with _listen(settings) as listener:
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"{'https' if config.ssl else 'http'}://{host}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def check_web(settings: WebSettings) -> None:
    """Raise a ConfigError if the pages could not be served."""
    _config(FastAPI(), settings)
    _listen(settings).close()


def _config(app: FastAPI, settings: WebSettings) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.private_key,
        ssl_keyfile_password="-",  # Or a locked key would prompt for one.
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=STOP_S,
    )
    try:
        config.load()
    except OSError as error:
        why = (
            "they must be a matching, unlocked PEM pair"
            if isinstance(error, ssl.SSLError)
            else error.strerror
        )
        raise ConfigError(
            f"[web] cannot use {settings.certificate} and {settings.private_key}: {why}"
        ) from None
    return config


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        why = str(error.strerror).partition(" (")[0]
        raise ConfigError(
            f"the pages cannot be served on {settings.host} port {settings.port}: {why}"
        ) from None
    # Connections inherit this. Without it each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
