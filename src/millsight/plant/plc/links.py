"""Keeps every link running on one background thread, so that no PLC can delay a measurement."""

import asyncio
import errno
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from snap7.error import S7Error

from millsight.core.errors import ConfigError
from millsight.plant.logs import part_log
from millsight.plant.plc.iba import IbaSender
from millsight.plant.plc.link import Link
from millsight.plant.plc.live import LiveTags
from millsight.plant.plc.modbus import ModbusServer
from millsight.plant.plc.opcua_client import OpcUaClient
from millsight.plant.plc.opcua_server import OpcUaServer
from millsight.plant.plc.s7 import S7Client
from millsight.plant.plc.settings import PlcSettings
from millsight.plant.plc.tags import Block

LINKS: dict[str, Callable[..., Link]] = {
    "modbus": ModbusServer,
    "opcua": OpcUaServer,
    "opcua_client": OpcUaClient,
    "s7": S7Client,
    "iba": IbaSender,
}
SERVERS = ("modbus", "opcua")
CYCLE_S = 0.02
"""How often signals are read and ages sent. A new result is sent at once."""
ANSWER_S = 1.0
CONNECT_S = 5.0
RETRY_S = 0.5
CHECK_HEARTBEAT_S = 2.0
CONNECTING = "connecting"


class Links:
    """`with Links(settings, tags):` runs every link that is set up, and reopens any that fails."""

    def __init__(self, settings: PlcSettings, tags: LiveTags) -> None:
        self._settings, self._tags = settings, tags
        self.ports: dict[str, int] = {}
        self._problems: dict[str, str | None] = dict.fromkeys(settings.links, CONNECTING)
        self._published: dict[str, set[Block]] = {name: set() for name in settings.links}
        self._wakers = {name: asyncio.Event() for name in settings.links}
        self._stopping = asyncio.Event()
        self._listening = threading.Event()
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._run, name="plc-links", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._listening.wait()
        for name in self._settings.links:
            if name in SERVERS and name not in self.ports:
                self.__exit__()
                raise ConfigError(f"plc.{name}: {self._problems[name]}")
        self._tags.on_publish = self._announce
        return self

    def __exit__(self, *_: object) -> None:
        """Leave every result marked `no_data`, in the PLCs too, and stop."""
        self._tags.on_publish = lambda block: None
        self._tags.withdraw()
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def problems(self) -> dict[str, str | None]:
        """What is wrong with each link, or None."""
        problems = dict(self._problems)
        if source := self._settings.signals.source:
            problems[source] = problems[source] or self._tags.signal_problem()
        return problems

    def _announce(self, block: Block) -> None:
        self._loop.call_soon_threadsafe(self._wake, block)

    def _wake(self, block: Block) -> None:
        for name, waker in self._wakers.items():
            self._published[name].add(block)
            waker.set()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._keep_all())

    async def _keep_all(self) -> None:
        # Servers first: building one stalls the loop, and a client would take that for a silent PLC.
        names = self._settings.links
        tasks = [asyncio.create_task(self._keep(name)) for name in names if name in SERVERS]
        while any(self._problems.get(name) == CONNECTING for name in SERVERS):
            await asyncio.sleep(CYCLE_S)
        tasks += [asyncio.create_task(self._keep(name)) for name in names if name not in SERVERS]
        self._listening.set()
        await self._stopping.wait()
        if tasks:
            await asyncio.wait(tasks, timeout=2 * ANSWER_S)

    async def _keep(self, name: str) -> None:
        while not self._stopping.is_set():
            link = _new_link(name, self._settings, self._tags)
            try:
                if port := await _open(name, link):
                    self.ports[name] = port
                await self._exchange(name, link)
            except Exception as error:  # Whatever a library raises, the cure is a fresh link.
                self._report(name, _describe(name, self._settings, error))
            finally:
                self._tags.forget_signals(link.signalled)
                await _close(link)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), RETRY_S)

    async def _exchange(self, name: str, link: Link) -> None:
        """Run cycles until the stop, and one more. After a time-out no later answer can be trusted."""
        while True:
            last, next_cycle = self._stopping.is_set(), self._loop.time() + CYCLE_S
            self._published[name].clear()
            async with asyncio.timeout(None if name in SERVERS else ANSWER_S):
                await link.write_results(self._tags.blocks)
                await link.read_signals()
                self._report(name, None)
                if last:
                    return
                timer = self._loop.call_at(next_cycle, self._wakers[name].set)
                while self._loop.time() < next_cycle and (blocks := await self._news(name)):
                    await link.write_results(blocks)
                timer.cancel()

    async def _news(self, name: str) -> list[Block]:
        """Wait to be woken, and return the blocks published since the link last wrote."""
        await self._wakers[name].wait()
        self._wakers[name].clear()
        blocks = sorted(self._published[name], key=lambda block: block.byte)
        self._published[name].clear()
        return blocks

    def _report(self, name: str, problem: str | None) -> None:
        if problem != self._problems[name]:
            part_log(f"plc.{name}").log(logging.WARNING if problem else logging.INFO, "%s", problem or "up")
        self._problems[name] = problem


def check_links(settings: PlcSettings, tags: LiveTags) -> dict[str, str | None]:
    """Try each link once, without writing to a PLC, and say what is wrong with it, or None."""

    async def check(name: str) -> str | None:
        link = _new_link(name, settings, tags)
        try:
            await _open(name, link)
            deadline = time.monotonic() + CHECK_HEARTBEAT_S + settings.signals.timeout_s
            while link.signalled:
                async with asyncio.timeout(CONNECT_S):
                    await link.read_signals()
                if not (problem := tags.signal_problem()) or time.monotonic() > deadline:
                    return problem
                await asyncio.sleep(CYCLE_S)
        except Exception as error:
            return _describe(name, settings, error)
        finally:
            await _close(link)
        return None

    async def check_all() -> dict[str, str | None]:
        servers = {name: await check(name) for name in settings.links if name in SERVERS}
        clients = [name for name in settings.links if name not in SERVERS]
        return servers | dict(zip(clients, await asyncio.gather(*map(check, clients)), strict=True))

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(check_all())


def _new_link(name: str, settings: PlcSettings, tags: LiveTags) -> Link:
    for library in ("asyncua", "pymodbus", "snap7"):  # They log each retry; we log each change.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    signalled = tags.signalled if name == settings.signals.source else []
    return LINKS[name](tags, signalled, getattr(settings, name))


async def _open(name: str, link: Link) -> int | None:
    async with asyncio.timeout(None if name in SERVERS else CONNECT_S):
        return await link.open()


async def _close(link: Link) -> None:
    with suppress(Exception):
        async with asyncio.timeout(ANSWER_S):
            await link.close()


def _describe(name: str, settings: PlcSettings, error: BaseException) -> str:
    while isinstance(error, S7Error) and error.__context__:  # The socket's error says it better.
        error = error.__context__
    cause = str(error) or type(error).__name__
    if isinstance(error, TimeoutError):
        cause = "no answer in time"
    elif isinstance(error, OSError) and error.errno and error.errno in errno.errorcode:
        cause = os.strerror(error.errno)
    if name in SERVERS:
        return cause
    table = getattr(settings, name)
    return f"{table.url if name == 'opcua_client' else f'{table.host}:{table.port}'}: {cause}"
