"""What every protocol provides."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass

from millsight.core.errors import MillsightError
from millsight.plant.plc.live import LiveTags
from millsight.plant.plc.tags import Block


class LinkError(MillsightError):
    """The other end is not as the settings say."""


def require_free(host: str, port: int) -> None:
    """Say why a server cannot listen here. pymodbus hides the cause, and on Windows it shares the port."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise LinkError(f"cannot listen on {host}:{port}: {cause}") from None


@dataclass
class Link:
    """One connection, or one listening server. A link that has failed is closed and never reused."""

    tags: LiveTags
    signalled: Sequence[Block]
    """The blocks whose signals come over this link."""

    async def open(self) -> int | None:
        """Connect and check the other end, or listen and return the port. Changes nothing in a PLC."""
        raise NotImplementedError

    async def read_signals(self) -> None:
        """Pass the PLC's signals to `tags`."""

    async def write_results(self, blocks: Sequence[Block]) -> None:
        """Send the present results of at least these blocks, if the settings ask for that."""

    async def close(self) -> None:
        """Release whatever `open` took, even if it failed half way."""
        raise NotImplementedError
