"""Passwords and sessions."""

import hashlib
import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fastapi import HTTPException

from millsight.web.settings import User

log = logging.getLogger(__name__)

IDLE_S = 12 * 3600
"""A session ends after this long unused. A pulpit's never does."""
MAX_FAILURES = 5
LOCKED_S = 30.0


class Logins:
    """A session is an empty file, so that a pulpit stays logged in across a restart.

    Its name is a hash of the cookie and the user's password: a new password ends the old sessions.
    """

    def __init__(self, users: Sequence[User], folder: Path) -> None:
        self.users = users
        self._folder = folder
        self._failures: dict[str, list[float]] = {}

    def check_password(self, name: str, password: str, peer: str) -> User | None:
        now_s = time.monotonic()
        self._failures = {key: times for key, times in self._failures.items() if now_s - times[-1] < LOCKED_S}
        if len(self._failures.get(peer, ())) >= MAX_FAILURES:
            raise HTTPException(429, f"too many wrong passwords: wait {LOCKED_S:.0f} seconds")
        for user in self.users:
            wanted = _digest(user.name, user.password.get_secret_value())
            if secrets.compare_digest(_digest(name, password), wanted):
                return user
        self._failures.setdefault(peer, []).append(now_s)
        log.warning("a wrong name or password from %s", peer)
        return None

    def begin(self, user: User) -> str:
        """A new session's cookie."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for session in self._folder.iterdir():
            if _idle_s(session) > IDLE_S:
                session.unlink()
        token = secrets.token_urlsafe()
        self._session(user, token).touch()
        return token

    def resume(self, token: str) -> User | None:
        for user in self.users:
            with suppress(FileNotFoundError):
                session = self._session(user, token)
                if (idle_s := _idle_s(session)) < IDLE_S:
                    if idle_s > 60:
                        session.touch()
                    return user
        return None

    def end(self, token: str) -> None:
        for user in self.users:
            self._session(user, token).unlink(missing_ok=True)

    def _session(self, user: User, token: str) -> Path:
        return self._folder / _digest(token, user.name, user.password.get_secret_value())


def _idle_s(session: Path) -> float:
    return time.time() - session.stat().st_mtime


def _digest(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()
