"""The `[web]` table of `plant.toml`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from millsight.core.settings import Settings
from millsight.plant.plc.settings import Host, Port, is_loopback

MIN_PASSWORD_LENGTH = 8


class User(Settings):
    name: str = Field(pattern=r"^[^:]+$")
    password: SecretStr
    role: Literal["viewer", "editor"] = "viewer"
    """A viewer changes nothing, and so acknowledges no alarm."""

    @model_validator(mode="after")
    def _long_enough(self) -> Self:
        # Not a field's constraint, whose message would quote the password.
        if len(self.password) < MIN_PASSWORD_LENGTH:
            raise ValueError(f"a password needs {MIN_PASSWORD_LENGTH} characters or more")
        return self


class WebSettings(Settings):
    """Where the pages are served, and to whom."""

    host: Host = "127.0.0.1"
    port: Port = 8080
    """0 picks a free one."""
    users: tuple[User, ...] = ()
    """With any, everyone must log in. Beyond loopback there must be one."""
    certificate: Path | None = None
    """PEM. With `private_key`, the pages are served over TLS only."""
    private_key: Path | None = None

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not (self.users or is_loopback(self.host)):
            raise ValueError(
                "beyond loopback the pages need a login: add [[web.users]] with name and password"
            )
        if len({user.name for user in self.users}) < len(self.users):
            raise ValueError("two users have the same name")
        if (self.certificate is None) != (self.private_key is None):
            raise ValueError("TLS needs both certificate and private_key")
        return self
