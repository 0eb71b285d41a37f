"""A camera's `source` table in `plant.toml`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import BeforeValidator, Field, PositiveFloat, SecretStr, field_validator

from millsight.core.settings import Settings
from millsight.plant.logs import redact

_WELL_FORMED = re.compile(r"([^/?#]*@)?(\[[^/]*\]|[^:@/?#]+)(:\d+)?([/?][^#]*)?")


class RtspSource(Settings):
    """A network camera or an encoder."""

    kind: Literal["rtsp"]
    url: SecretStr
    transport: Literal["tcp", "udp"] = "tcp"
    options: dict[str, str] = Field(default_factory=dict)
    """Further FFmpeg options."""

    @field_validator("url")
    @classmethod
    def _is_rtsp(cls, url: SecretStr) -> SecretStr:
        scheme, _, rest = url.get_secret_value().strip().partition("://")
        if scheme.lower() not in ("rtsp", "rtsps"):
            raise ValueError("should start with rtsp:// or rtsps://")
        if not _WELL_FORMED.fullmatch(rest):
            # A password is typed as it is. FFmpeg would end the host's name at a / ? or # in it.
            login, at, place = rest.rpartition("@")
            rest = quote(login, safe=":%") + at + place
        return SecretStr(f"{scheme.lower()}://{rest}")

    def __str__(self) -> str:
        """The address without its login or its query, either of which may hold a password."""
        scheme, _, rest = self.url.get_secret_value().partition("://")
        return redact(f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}")


class CaptureSource(Settings):
    """A capture card, through one of FFmpeg's input devices."""

    kind: Literal["capture"]
    device: str
    """Such as `/dev/video0`, or `video=NAME` on Windows."""
    driver: str
    """Such as `v4l2`, or `dshow` on Windows."""
    options: dict[str, str] = Field(default_factory=dict)

    def __str__(self) -> str:
        return self.device


class GenicamSource(Settings):
    """A GigE Vision, USB3 Vision or frame-grabber camera, through its maker's GenTL producer."""

    kind: Literal["genicam"]
    producer: Path
    """The `.cti` file."""
    serial_number: str
    features: dict[str, bool | int | float | str] = Field(default_factory=dict)
    """Set in this order before acquisition starts."""

    def __str__(self) -> str:
        return f"GenICam camera {self.serial_number}"


class FolderSource(Settings):
    """A folder into which another program writes frames."""

    kind: Literal["folder"]
    path: Path
    settle_s: PositiveFloat = 0.05
    """A file is read once it has not changed for this long."""

    def __str__(self) -> str:
        return str(self.path)


class RecordingSource(Settings):
    """A video, or a folder of stills, replayed at its own pace."""

    kind: Literal["recording"]
    path: Path
    fps: PositiveFloat | None = None
    """Stills need it."""
    loop: bool = False
    signals: Path | None = None
    """A signal log that is replayed with a strip video, in place of the PLC's signals."""

    def __str__(self) -> str:
        return str(self.path)


def _has_kind(source: Any) -> Any:
    kinds = "rtsp", "capture", "genicam", "folder", "recording"
    if isinstance(source, Settings) or (isinstance(source, dict) and source.get("kind") in kinds):
        return source
    raise ValueError(f'should be like {{ kind = "rtsp", url = "..." }}; the kinds are {", ".join(kinds)}')


Source = Annotated[
    RtspSource | CaptureSource | GenicamSource | FolderSource | RecordingSource,
    Field(discriminator="kind"),
    BeforeValidator(_has_kind),
]
