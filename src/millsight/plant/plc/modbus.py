"""The Modbus TCP server: results in input registers, signals in holding registers."""

import asyncio
import ipaddress
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from millsight.plant.logs import part_log
from millsight.plant.plc.link import Link, require_free
from millsight.plant.plc.settings import ModbusSettings
from millsight.plant.plc.tags import BLOCK_REGISTERS, Block

READ_HOLDING, READ_INPUT = 3, 4
WRITES = (6, 16)
MAX_SILENCE_S = 600.0
"""A pulled cable leaves its connection open, and pymodbus takes no more than 100."""


def to_registers(data: bytes | bytearray) -> list[int]:
    return list(struct.unpack(f">{len(data) // 2}H", data))


def from_registers(registers: Sequence[int]) -> bytes:
    return struct.pack(f">{len(registers)}H", *registers)


@dataclass
class ModbusServer(Link):
    """Results are worked out as each request comes, so there is nothing to push."""

    settings: ModbusSettings
    _server: ModbusTcpServer | None = field(default=None, init=False)

    async def open(self) -> int:
        self._blocks = {block.register: block for block in self.tags.blocks}
        self._holding = {block: [0] * BLOCK_REGISTERS for block in self.signalled}
        memory = [
            SimData(register, BLOCK_REGISTERS, datatype=DataType.REGISTERS)
            for register in self._blocks or [0]
        ]
        require_free(self.settings.host, self.settings.port)
        self._server = _GuardedServer(SimDevice(0, memory, action=self._serve), self.settings)
        await self._server.serve_forever(background=True)
        listener: Any = self._server.transport
        return listener.sockets[0].getsockname()[1]

    async def close(self) -> None:
        if self._server:
            await self._server.shutdown()

    async def _serve(
        self, function: int, first: int, address: int, count: int, memory: list[int], written: Any
    ) -> ExcCodes | None:
        """Fill pymodbus's memory, which starts at register `first`, for one request."""
        if function not in (READ_HOLDING, READ_INPUT, *WRITES):
            return ExcCodes.ILLEGAL_FUNCTION
        for start in range(address - address % BLOCK_REGISTERS, address + count, BLOCK_REGISTERS):
            block = self._blocks.get(start)
            if block is None or (function != READ_INPUT and block not in self._holding):
                return ExcCodes.ILLEGAL_ADDRESS
            if function == READ_INPUT:
                registers = to_registers(self.tags.packed([block]).ljust(2 * BLOCK_REGISTERS, b"\0"))
            else:
                self._take(block, dict(enumerate(written or (), address - start)))
                registers = self._holding[block]
            memory[start - first : start - first + BLOCK_REGISTERS] = registers
        return None

    def _take(self, block: Block, written: dict[int, int]) -> None:
        """Pass on only the signals written: a register that the PLC never set is not a zero."""
        holding = self._holding[block]
        holding[:] = [written.get(number, old) for number, old in enumerate(holding)]
        data, offsets = from_registers(holding), block.kind.signals.offsets
        touched = [
            tag
            for tag in block.signals
            if any(0 <= 2 * number - offsets[tag] < tag.size for number in written)
        ]
        self.tags.receive(block, {tag.name: tag.unpack(data, offsets[tag]) for tag in touched})


class _GuardedServer(ModbusTcpServer):
    def __init__(self, device: SimDevice, settings: ModbusSettings) -> None:
        super().__init__(device, address=(settings.host, settings.port), max_silence=MAX_SILENCE_S)
        self._allowed_peers = settings.allowed_peers
        self._last_refused: object = None

    def callback_new_connection(self) -> ServerRequestHandler:
        return _GuardedConnection(self, None, None, None)

    def admits(self, host: str) -> bool:
        peer = ipaddress.ip_address(host)
        if not self._allowed_peers or any(peer in network for network in self._allowed_peers):
            return True
        if peer != self._last_refused:
            part_log("plc.modbus").warning("refused %s, which is not in allowed_peers", peer)
        self._last_refused = peer
        return False


class _GuardedConnection(ServerRequestHandler):
    server: _GuardedServer

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self.server.admits(transport.get_extra_info("peername")[0]):
            super().connection_made(transport)
        else:
            transport.close()
