"""The fixed telegram for an ibaPDA recorder: every block's results, end to end."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from millsight.plant.plc.link import Link, LinkError
from millsight.plant.plc.settings import IbaSettings
from millsight.plant.plc.tags import BLOCK_BYTES, Block

MAX_BYTES = {"udp": 4096, "tcp": 16384}
"""The longest telegram that ibaPDA's generic modules take."""
REFUSAL_S = 0.1
"""UDP has no answer, but a host with nothing on the port says so within this time."""


@dataclass
class IbaSender(Link):
    settings: IbaSettings
    _socket: socket.socket | None = field(default=None, init=False)

    async def open(self) -> None:
        settings, loop = self.settings, asyncio.get_running_loop()
        if len(self.tags.blocks) > (most := MAX_BYTES[settings.protocol] // BLOCK_BYTES):
            raise LinkError(f"a {settings.protocol} telegram holds at most {most} cameras and lines")
        kind = socket.SOCK_DGRAM if settings.protocol == "udp" else socket.SOCK_STREAM
        family, *_, address = (await loop.getaddrinfo(settings.host, settings.port, type=kind))[0]
        self._socket = socket.socket(family, kind)
        self._socket.setblocking(False)
        await loop.sock_connect(self._socket, address)
        if settings.protocol == "tcp":
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # A recorder that stops reading must fail the link, not get old telegrams later.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MAX_BYTES["tcp"])
            return
        await self.write_results(self.tags.blocks)
        with suppress(TimeoutError):
            await asyncio.wait_for(loop.sock_recv(self._socket, 1), REFUSAL_S)

    async def write_results(self, blocks: Sequence[Block]) -> None:
        assert self._socket
        await asyncio.get_running_loop().sock_sendall(self._socket, self.tags.packed(self.tags.blocks))

    async def close(self) -> None:
        if self._socket:
            self._socket.close()
