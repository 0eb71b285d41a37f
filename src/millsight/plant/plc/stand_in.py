"""A stand-in for the mill's PLC, which talks to our Modbus server as a real one would."""

import threading
from contextlib import suppress
from typing import Self

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from millsight.plant.plc.live import LiveTags
from millsight.plant.plc.modbus import from_registers, to_registers
from millsight.plant.plc.tags import PLC_HEARTBEAT, WORD_MAX, Block, Value

CYCLE_S = 0.05


class StandInPlc:
    """Inside `with`, it keeps sending its signals and its heartbeat. `tags` gives it only the map."""

    def __init__(self, tags: LiveTags, modbus_port: int) -> None:
        self.halted = False
        """While set, the heartbeat stands still, as in a PLC whose program has stopped."""
        self._blocks = tags.by_name
        self._signals: dict[Block, dict[str, Value]] = {block: {} for block in tags.signalled}
        self._heartbeat = 0
        self._client = ModbusTcpClient("127.0.0.1", port=modbus_port)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="stand-in-plc", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._client.close()

    def send(self, name: str, **signals: Value) -> None:
        """Change signals of a strip camera or slab line, and send them at once."""
        block = self._blocks[name]
        self._signals[block].update(signals)
        self._write(block)

    def read(self, name: str) -> dict[str, Value]:
        """A block's results, as the registers give them."""
        block = self._blocks[name]
        with self._lock:
            answer = self._client.read_input_registers(block.register, count=block.kind.results.size // 2)
        return block.kind.results.unpack(from_registers(answer.registers))

    def _run(self) -> None:
        while not self._stopping.is_set():
            if not self.halted:
                self._heartbeat = (self._heartbeat + 1) & WORD_MAX
            for block in self._signals:
                self._write(block)
            self._stopping.wait(CYCLE_S)

    def _write(self, block: Block) -> None:
        # A PLC carries on while the server is away, and the client connects again by itself.
        with self._lock, suppress(ModbusException, ConnectionError):
            data = block.kind.signals.pack({**self._signals[block], PLC_HEARTBEAT.name: self._heartbeat})
            self._client.write_registers(block.register, to_registers(data))
