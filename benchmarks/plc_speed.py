"""From a published result to the other end of each PLC link, beside a bare round trip.

The other end runs in a process of its own. Both read one monotonic clock.
"""

import asyncio
import logging
import multiprocessing
import socket
import struct
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import snap7
from asyncua import Client, ua
from pymodbus.client import ModbusTcpClient

from benchmarks.measuring import table
from tests.plant.plc.peers import HOST, OpcUaPlc, S7Plc, plant, publish, result_variables, running

FPS, FRAMES, BARE_TRIPS = 30, 120, 200
POLL_S = 0.0002

Reader = Callable[[], float | None]
"""Waits a moment, and gives the first camera's `error_mm` as the other end has it."""


def _modbus(names: list[str], pipe: Connection) -> tuple[Reader, Callable[[], object]]:
    pipe.send({"modbus": {"port": 0}})
    client = ModbusTcpClient(HOST, port=pipe.recv()["modbus"])

    def read() -> float:
        time.sleep(POLL_S)
        return struct.unpack(">f", struct.pack(">2H", *client.read_input_registers(2, count=2).registers))[0]

    return read, lambda: client.read_coils(0)  # Refused before any of our work.


def _opcua(names: list[str], pipe: Connection) -> tuple[Reader, Callable[[], object]]:
    pipe.send({"opcua": {"port": 0}})
    wait = asyncio.new_event_loop().run_until_complete
    client = Client(f"opc.tcp://{HOST}:{pipe.recv()['opcua']}")
    wait(client.connect())
    node = client.get_node(ua.NodeId.from_string(f"ns=2;s={names[0]}.error_mm"))

    def read() -> float | None:
        time.sleep(POLL_S)
        return wait(node.read_data_value(raise_on_bad_status=False)).to_python()

    return read, lambda: wait(client.nodes.server_state.read_value())


def _opcua_client(names: list[str], pipe: Connection) -> tuple[Reader, Callable[[], object]]:
    plc = OpcUaPlc(result_variables(plant(names, ())[1]) | {"bare.value": "Float"})
    url, wait = f"opc.tcp://{HOST}:{plc.port}", asyncio.new_event_loop().run_until_complete
    client = Client(url)
    wait(client.connect())
    node = client.get_node(ua.NodeId.from_string('ns=3;s="Millsight"."bare"."value"'))
    pipe.send({"opcua_client": {"url": url, "write_results": True}})
    pipe.recv()
    return (
        lambda: time.sleep(POLL_S) or plc.get(f"{names[0]}.error_mm"),
        lambda: wait(node.write_value(1.0, ua.VariantType.Float)),
    )


def _s7(names: list[str], pipe: Connection) -> tuple[Reader, Callable[[], object]]:
    plc, client = S7Plc(64 * len(names)), snap7.Client()
    client.connect(HOST, 0, 1, plc.port)
    pipe.send({"s7": {"host": HOST, "port": plc.port, "results_db": 2}})
    pipe.recv()
    return (
        lambda: time.sleep(POLL_S) or struct.unpack_from(">f", plc.results, 4)[0],
        lambda: client.db_write(1, 0, bytearray(4)),
    )


def _iba(names: list[str], pipe: Connection) -> tuple[Reader, Callable[[], object]]:
    recorder, mirror = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
    for end in (recorder, mirror):
        end.bind((HOST, 0))
    pipe.send({"iba": {"host": HOST, "port": recorder.getsockname()[1]}})
    pipe.recv()
    return (
        lambda: struct.unpack_from(">f", recorder.recv(4096), 4)[0],
        lambda: mirror.sendto(bytes(64), mirror.getsockname()) and mirror.recv(64),
    )


LINKS = {
    "Modbus server, polled": _modbus,
    "OPC UA server, polled": _opcua,
    "OPC UA client, writing": _opcua_client,
    "S7 client, writing": _s7,
    "ibaPDA telegram, UDP": _iba,
}


def _other_end(link: str, names: list[str], pipe: Connection) -> None:
    logging.disable()
    read, bare = LINKS[link](names, pipe)
    seen: dict[Any, float] = {}
    pipe.send("ready")
    while FRAMES - 1 not in seen:
        seen.setdefault(read(), time.monotonic())
    pipe.send(seen)
    trips = [time.monotonic()] + [(bare(), time.monotonic())[1] for _ in range(BARE_TRIPS)]
    pipe.send(float(np.median(np.diff(trips))))
    pipe.recv()  # Keep the link up until this process is ended.


def _measure(link: str, cameras: int) -> tuple[object, ...]:
    names, context = [f"F{number}" for number in range(cameras)], multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    other = context.Process(target=_other_end, args=(link, names, theirs), daemon=True)
    other.start()
    with running(strips=names, slab_cameras=(), **ours.recv()) as (links, tags):
        ours.send(links.ports)
        ours.recv()
        while any(links.problems().values()):
            time.sleep(0.05)
        sent, start, cpu_start = [], time.monotonic(), time.process_time()
        for turn in range(FRAMES * cameras):
            time.sleep(max(0, start + turn / (FPS * cameras) - time.monotonic()))
            sent.append(time.monotonic())
            publish(tags, names[turn % cameras], float(turn // cameras))
        seen = ours.recv()
        load = (time.process_time() - cpu_start) / (time.monotonic() - start)
        bare_s = ours.recv()
    other.kill()
    # A value that the next one overtook is as late as that one.
    delays_ms = [
        1000 * (next(seen[later] for later in range(frame, FRAMES) if later in seen) - sent[frame * cameras])
        for frame in range(1, FRAMES)
    ]
    median, worst = np.percentile(delays_ms, (50, 99))
    return link, cameras, f"{median:.2f}", f"{worst:.2f}", f"{1000 * bare_s:.3f}", f"{load:.0%}"


def run() -> str:
    header = ("Link", "Cameras", "Median, ms", "99th percentile, ms", "Bare round trip, ms", "Of one core")
    return table(header, [_measure(link, cameras) for link in LINKS for cameras in (4, 40)])
