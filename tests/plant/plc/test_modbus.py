import math
import socket
import struct
from contextlib import contextmanager

import pytest
from pymodbus.client import ModbusTcpClient

from millsight.control.steering import StandSignals
from millsight.core.errors import ConfigError
from millsight.plant.plc.links import check_links
from millsight.plant.plc.stand_in import StandInPlc
from millsight.plant.plc.tags import SlabCameraStatus
from tests.plant.plc.peers import HOST, plant, publish, running, until

ILLEGAL_FUNCTION, ILLEGAL_ADDRESS = 1, 2


@contextmanager
def connected(**tables):
    with (
        running(**{"modbus": {"port": 0}, **tables}) as (links, tags),
        ModbusTcpClient(HOST, port=links.ports["modbus"], retries=0, timeout=30) as client,
    ):
        yield links, tags, client


def real(client, registers):
    return client.convert_from_registers(registers, client.DATATYPE.FLOAT32)


def test_each_camera_has_its_hundred_input_registers():
    with connected() as (_, tags, client):
        publish(tags, "F2", -12.5)
        tags.publish_slab("scarfer", "S-17", "grind", 3, 0.0)
        tags.publish_slab_camera("scarfer", "top", SlabCameraStatus.OK, 60)
        both = client.read_input_registers(0, count=105).registers
        assert both[:2] == [0, 0] and math.isnan(real(client, both[2:4]))
        assert both[100:104] == [1, 1, 0xC148, 0x0000] and both[104] < 65535
        line = client.read_input_registers(20000, count=8, device_id=255).registers
        assert (line[:2], line[5], struct.pack(">2H", *line[6:])) == ([1, 2], 3, b"S-17")
        assert client.read_input_registers(40000, count=2).registers == [1, 1]


def test_a_camera_that_stops_reads_as_no_data_and_spares_the_others():
    with connected() as (_, tags, client):
        publish(tags, "F1", 4.0, valid_for_s=0.05)
        publish(tags, "F2", 8.0)
        until(lambda: client.read_input_registers(1).registers == [0])
        assert math.isnan(real(client, client.read_input_registers(2, count=2).registers))
        assert real(client, client.read_input_registers(102, count=2).registers) == 8.0


def test_what_is_not_on_the_map_is_an_error_and_never_a_zero():
    with connected() as (_, _, client):
        assert client.read_input_registers(200, count=4).exception_code == ILLEGAL_ADDRESS
        assert client.read_input_registers(190, count=20).exception_code == ILLEGAL_ADDRESS
        assert client.read_holding_registers(0, count=4).exception_code == ILLEGAL_ADDRESS
        assert client.write_registers(0, [1, 1]).exception_code == ILLEGAL_ADDRESS
        assert client.read_coils(0).exception_code == ILLEGAL_FUNCTION


def test_signals_written_one_register_at_a_time_arrive_whole():
    signals = {"source": "modbus", "strip": ["descaler", "width_mm", "coil_id"], "timeout_s": 60}
    with connected(signals=signals) as (links, tags, client):
        for beat in (1, 2):
            client.write_register(100, beat)
        assert tags.strip_signals("F2").stale
        assert "no value for descaler, width_mm, coil_id of F2" in links.problems()["modbus"]
        width = client.convert_to_registers(1234.5, client.DATATYPE.FLOAT32)
        for register, value in {102: 1, 104: width[0], 105: width[1], 110: 0x4337, 111: 0x3700}.items():
            client.write_register(register, value)
        assert tags.strip_signals("F2") == StandSignals(descaler=True, width_mm=1234.5, coil_id="C77")
        assert client.read_holding_registers(104, count=2).registers == width


def test_a_halted_plc_makes_the_signals_stale_and_a_restarted_one_is_heard_again():
    with running(modbus={"port": 0}, signals={"source": "modbus"}) as (links, tags):
        with StandInPlc(tags, links.ports["modbus"]) as plc:
            plc.send("scarfer", slab_present=True, slab_id="S1")
            until(lambda: tags.slab_signals("scarfer").slab_id == "S1")
            plc.halted = True
            until(lambda: tags.slab_signals("scarfer").stale)
        with StandInPlc(tags, links.ports["modbus"]) as plc:
            plc.send("F1", strip_present=True)
            until(lambda: tags.strip_signals("F1").strip_present and links.problems() == {"modbus": None})


def test_only_allowed_peers_are_served(caplog):
    with (
        running(modbus={"port": 0, "allowed_peers": ["192.0.2.0/24"]}) as (links, _),
        socket.create_connection((HOST, links.ports["modbus"]), 30) as outsider,
    ):
        assert outsider.recv(1) == b""
        assert "refused 127.0.0.1" in caplog.text
    with connected(modbus={"port": 0, "allowed_peers": [HOST]}) as (_, _, client):
        assert client.read_input_registers(0).registers == [0]


def test_a_client_of_another_protocol_disturbs_nobody():
    with connected() as (links, _, client):
        with socket.create_connection((HOST, links.ports["modbus"])) as browser:
            browser.sendall(b"GET / HTTP/1.1\r\nHost: mill\r\n\r\n")
            assert client.read_input_registers(0).registers == [0]
        assert links.problems() == {"modbus": None}


@pytest.mark.parametrize("server", ["modbus", "opcua"])
def test_a_port_in_use_stops_the_start_and_is_named(server):
    with socket.create_server((HOST, 0)) as taken:
        tables = {server: {"port": taken.getsockname()[1]}}
        message = f"cannot listen on 127.0.0.1:{taken.getsockname()[1]}"
        assert message in check_links(*plant(**tables))[server]
        with pytest.raises(ConfigError, match=message), running(**tables):
            pass
