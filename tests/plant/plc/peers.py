"""The other end of each link, on loopback, and a cable that can be pulled."""

import asyncio
import socket
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress

import snap7
from asyncua import Server, ua
from asyncua.common.callback import CallbackType

from millsight.control.steering import Advice, AdviceStatus
from millsight.control.strip import Assessment
from millsight.formats.config import parse_settings
from millsight.plant.plc.links import Links
from millsight.plant.plc.live import LiveTags
from millsight.plant.plc.settings import PlcSettings
from millsight.strip.results import Measurement, Status

HOST = "127.0.0.1"
NOT_STEERING = Assessment(Advice(AdviceStatus.OFF))


def until(condition):
    """The first true answer."""
    deadline = time.monotonic() + 30
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return answer


def plant(strips=("F1", "F2"), slab_cameras=("top",), **tables):
    """Settings and tags, with no server but those that `tables` names."""
    off = {"modbus": {"enabled": False}, "opcua": {"enabled": False}}
    settings = parse_settings(off | tables, PlcSettings, "plc")
    return settings, LiveTags(settings.signals, strips, {"scarfer": slab_cameras} if slab_cameras else {})


@contextmanager
def running(**tables):
    settings, tags = plant(**tables)
    with Links(settings, tags) as links:
        yield links, tags


def publish(tags, name, error_mm, valid_for_s=60.0, assessment=NOT_STEERING):
    status = Status.OBSCURED if error_mm is None else Status.OK
    tags.publish_strip(name, Measurement(0.0, status, error_mm), assessment, time.monotonic(), valid_for_s)


class S7Plc:
    """A PLC with a data block of signals, DB1, and one of results, DB2."""

    def __init__(self, size=256):
        self.port, self._size = 0, size
        self.start()

    def start(self):
        self.signals, self.results = bytearray(self._size), bytearray(self._size)
        self._server = snap7.Server(log=False)
        self._server.register_area(snap7.SrvArea.DB, 1, self.signals)
        self._server.register_area(snap7.SrvArea.DB, 2, self.results)
        self._server.port = self.port
        self._server.start_to(HOST)
        self.port = self._server.server_socket.getsockname()[1]

    def stop(self):
        self._server.stop()


class OpcUaPlc:
    """A PLC with nodes named as an S7-1500 names them. It keeps what clients write."""

    def __init__(self, variables):
        self.port, self.written = 0, deque(maxlen=1000)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._call(self._build(variables))
        self.start()

    def start(self):
        self._server.set_endpoint(f"opc.tcp://{HOST}:{self.port}")
        self._call(self._server.start())
        self.port = self._server.bserver.port

    def stop(self):
        self._call(self._server.stop())

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def get(self, path):
        return self._server.read_attribute_value(self._id(path)).to_python()

    def set(self, path, value, quality=ua.StatusCodes.Good):
        shown = ua.DataValue(ua.Variant(value, self._types[path]), ua.StatusCode(quality))
        self._call(self._server.write_attribute_value(self._id(path), shown))

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def _id(self, path):
        block, _, tag = path.rpartition(".")
        return ua.NodeId(f'"Millsight"."{block}"."{tag}"', 3)

    async def _build(self, variables):
        self._server = Server()
        await self._server.init()
        self._server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        self._types = {path: ua.VariantType[name] for path, name in variables.items()}
        for path, kind in self._types.items():
            first = ua.Variant(ua.get_default_value(kind), kind)
            node = await self._server.nodes.objects.add_variable_with_id(
                self._id(path), ua.QualifiedName(path), first
            )
            await node.set_writable("locked" not in path)
        self._server.subscribe_server_callback(CallbackType.PostWrite, self._wrote)

    def _wrote(self, event, _):
        if event.is_external:
            self.written += event.request_params.NodesToWrite


def result_variables(tags):
    return {block.path(tag): tag.type.opcua for block in tags.blocks for tag in block.kind.results.tags}


class Cable:
    """Carries TCP to a port. While it is pulled, data waits, and neither end is told."""

    def __init__(self, port):
        self.plugged = threading.Event()
        self.plugged.set()
        self.connections = 0
        self._far_port, self._sockets = port, [socket.create_server((HOST, 0))]
        self.port = self._sockets[0].getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.plugged.set()
        for end in self._sockets:
            with end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._sockets[0].accept()
                far = socket.create_connection((HOST, self._far_port))
                self._sockets += [near, far]
                self.connections += 1
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                self.plugged.wait()
                sink.sendall(data)
            self.plugged.wait()
            sink.shutdown(socket.SHUT_WR)
