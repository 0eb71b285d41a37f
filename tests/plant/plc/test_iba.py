import math
import socket
import struct

from millsight.plant.plc.links import check_links
from tests.plant.plc.peers import HOST, plant, publish, running, until


def second_camera(telegram):
    assert len(telegram) == 4 * 64
    return struct.unpack_from(">HHf", telegram, 64)


def test_udp_telegrams_go_on_after_the_camera_stops():
    with socket.socket(type=socket.SOCK_DGRAM) as recorder:
        recorder.bind((HOST, 0))
        recorder.settimeout(30)
        with running(iba={"host": HOST, "port": recorder.getsockname()[1]}) as (_, tags):
            publish(tags, "F2", -12.5)
            until(lambda: second_camera(recorder.recv(9999)) == (1, 1, -12.5))
            tags.withdraw()
            until(lambda: second_camera(recorder.recv(9999))[:2] == (1, 0))
            assert math.isnan(second_camera(recorder.recv(9999))[2])


def test_a_restarted_tcp_recorder_gets_whole_telegrams_again():
    with socket.create_server((HOST, 0)) as recorder:
        recorder.settimeout(30)
        with running(iba={"host": HOST, "port": recorder.getsockname()[1], "protocol": "tcp"}) as (_, tags):
            publish(tags, "F2", 7.0)
            for _ in range(2):
                with recorder.accept()[0] as connection, connection.makefile("rb") as stream:
                    until(lambda: second_camera(stream.read(256)) == (1, 1, 7.0))


def test_check_says_when_no_recorder_listens_or_the_telegram_is_too_long():
    with socket.socket(type=socket.SOCK_DGRAM) as recorder:
        recorder.bind((HOST, 0))
        iba = {"host": HOST, "port": recorder.getsockname()[1]}
        assert check_links(*plant(iba=iba)) == {"iba": None}
        many = [f"F{number}" for number in range(63)]
        assert "at most 64" in check_links(*plant(strips=many, iba=iba))["iba"]
        recorder.connect(recorder.getsockname())  # It keeps the port, and takes nobody else's telegrams.
        assert "refused" in check_links(*plant(iba=iba))["iba"]
