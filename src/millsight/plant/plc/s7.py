"""The Siemens S7 client: signals from one data block, results into another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from snap7 import AsyncClient
from snap7.error import S7ProtocolError

from millsight.plant.plc.link import Link, LinkError
from millsight.plant.plc.settings import S7Settings
from millsight.plant.plc.tags import BLOCK_BYTES, Block

REQUEST_OVERHEAD_BYTES = 35


@dataclass
class S7Client(Link):
    settings: S7Settings
    _client: AsyncClient = field(default_factory=AsyncClient, init=False)

    async def open(self) -> None:
        settings = self.settings
        await self._client.connect(settings.host, settings.rack, settings.slot, settings.port)
        for number, blocks in (
            (settings.signals_db, self.signalled),
            (settings.results_db, self.tags.blocks),
        ):
            if number and blocks:
                size = blocks[-1].byte + BLOCK_BYTES
                try:
                    await self._client.db_read(number, 0, size)
                except S7ProtocolError as error:
                    raise LinkError(
                        f"DB{number} needs {size} bytes, standard block access and PUT/GET permitted: {error}"
                    ) from None

    async def read_signals(self) -> None:
        if not self.settings.signals_db:
            return
        for run in self._runs(self.signalled):
            data = await self._client.db_read(self.settings.signals_db, run[0].byte, len(run) * BLOCK_BYTES)
            for block in run:
                self.tags.receive(block, block.kind.signals.unpack(bytes(data[block.byte - run[0].byte :])))

    async def write_results(self, blocks: Sequence[Block]) -> None:
        if self.settings.results_db:
            for run in self._runs(blocks):
                await self._client.db_write(self.settings.results_db, run[0].byte, self.tags.packed(run))

    async def close(self) -> None:
        await self._client.disconnect()

    def _runs(self, blocks: Sequence[Block]) -> Iterator[list[Block]]:
        """Neighbouring blocks that fit in one request, so that no value is parted from its status."""
        most = (self._client.pdu_length - REQUEST_OVERHEAD_BYTES) // BLOCK_BYTES
        run: list[Block] = []
        for block in blocks:
            if run and (len(run) == most or block.byte != run[-1].byte + BLOCK_BYTES):
                yield run
                run = []
            run.append(block)
        if run:
            yield run
