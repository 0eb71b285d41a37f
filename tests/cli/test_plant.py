"""`millsight serve` and `millsight check`, as a user runs them."""

import ipaddress
import json
import re
import shutil
import signal
import socket
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from asyncua import ua
from asyncua.sync import Client
from pymodbus.client import ModbusTcpClient

from millsight.plant import probe
from millsight.store.settings import StoreSettings
from millsight.store.store import Store
from tests.plant.mill import write_plant
from tests.plant.rig import Camera, Service, free_port, until

QUIET_PORTS = "[plc.opcua]\nenabled = false\n[web]\nport = 0"


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What the demo showed up to its first slab verdict, when it was killed outright."""
    folder = tmp_path_factory.mktemp("demo")
    seen = SimpleNamespace(data=folder / "data", calls=folder / "calls")
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    under = ("strace", "-f", "--seccomp-bpf", "-e", calls, "-o", seen.calls) if shutil.which("strace") else ()
    with Service(folder, "--demo", "--free-ports", "--data", seen.data, under=under) as service:
        main = psutil.Process(service.process.pid)
        main = main.children()[0] if under else main
        try:
            with ModbusTcpClient("127.0.0.1", port=service.ports["modbus"]) as plc:

                def measuring():
                    registers = plc.read_input_registers(0, count=5).registers
                    return registers[1] == 1 and registers

                registers = until(measuring)
                seen.modbus_mm = plc.convert_from_registers(registers[2:4], plc.DATATYPE.FLOAT32)
                seen.age_ms = registers[4]
            with Client(f"opc.tcp://127.0.0.1:{service.ports['opcua']}", timeout=60) as client:
                node = client.get_node(ua.NodeId.from_string("ns=2;s=F1.error_mm"))
                seen.opcua = until(lambda: (got := node.read_data_value(False)).StatusCode.is_good() and got)
            seen.page = service.web.get("/")
            seen.slab = until(lambda: service.web.get("/api/state").json()["slabs"], 0.2)[0]
            seen.frames, seen.log = service.count("frames_total", camera="F1"), service.log()
        finally:
            seen.children = main.children()
            main.kill()
        until(lambda: all(map(gone, seen.children)))
    return seen


def test_the_demo_measures_over_rtsp_and_answers_over_modbus_opc_ua_and_http(demo):
    assert abs(demo.modbus_mm) < 50
    assert demo.age_ms <= 150
    assert abs(demo.opcua.Value.Value) < 50
    assert "Millsight" in demo.page.text
    assert demo.frames > 30
    assert {"time", "level", "part", "message"} <= demo.log[0].keys()
    assert not [line for line in demo.log if line["level"] == "error"]


def test_after_kill_9_no_process_stays_and_the_store_has_the_reported_verdict(demo):
    assert len(demo.children) == 6
    with Store(demo.data, StoreSettings()) as store:
        assert store.flush(60)
    with closing(sqlite3.connect(demo.data / "millsight.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert (demo.slab["slab"], demo.slab["verdict"]) in database.execute(
            "SELECT slab, verdict FROM slabs"
        )
        assert database.execute("SELECT count(*) FROM measurements WHERE status = 'ok'").fetchone()[0] > 0


def test_the_demo_opens_no_connection_beyond_loopback(demo):
    if not demo.calls.exists():
        pytest.skip("strace is not on PATH")
    calls = demo.calls.read_text()
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"[^}]*}', calls)
    assert len(addresses) >= 6
    assert [address for address in addresses if not ipaddress.ip_address(address).is_loopback] == []
    assert "htons(53)" not in calls


def test_the_demo_keeps_out_of_a_plants_data(tmp_path, millsight):
    (tmp_path / "millsight.db").touch()
    done = millsight("serve", "--demo", "--data", tmp_path)
    assert done.status == 2
    assert "give it a new folder" in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["millsight.db"]


def test_a_camera_that_is_away_is_reported_and_found_later_and_sigterm_stops_cleanly(tmp_path):
    with Camera() as camera:
        camera.dead = True
        path = write_plant(tmp_path, {"F1": camera.url.replace("//", "//admin:s3cret@")}, more=QUIET_PORTS)
        with Service(tmp_path, path) as service:
            until(lambda: "Connection refused" in service.problems()["F1"])
            assert service.web.get("/healthz").status_code == 503
            assert service.count("up", part="F1") == 0
            camera.dead = False
            until(lambda: service.web.get("/healthz").status_code == 200)
            assert "s3cret" not in service.web.get("/api/state").text
            children, before_s = psutil.Process(service.process.pid).children(), time.time()
            frames = service.count("frames_total")
            until(lambda: service.count("frames_total") > frames + 2)
            service.process.send_signal(signal.SIGTERM)
            assert service.process.wait(60) == 0
    assert all(map(gone, children))
    assert service.log()[-1]["message"] == "stopped"
    assert "s3cret" not in json.dumps(service.log())
    with closing(sqlite3.connect(tmp_path / "millsight-data/millsight.db")) as database:
        assert database.execute("SELECT max(at_s) FROM measurements").fetchone()[0] > before_s


def test_check_says_what_works_and_what_is_wrong_and_stores_nothing(tmp_path, millsight, monkeypatch):
    monkeypatch.setattr(probe, "LOOK_S", 0.7)
    away = f"127.0.0.1:{free_port()}"
    with Camera() as camera, socket.create_server(("127.0.0.1", 0)) as taken:
        more = f"[plc.opcua]\nport = {taken.getsockname()[1]}\n[web]\nport = 0\n"
        more += f'[store]\nurl = "postgresql://u:s3cret@{away}/d"'
        path = write_plant(tmp_path, {"F1": camera.url, "F2": f"rtsp://admin:s3cret@{away}/a"}, more=more)
        path.write_text(path.read_text().replace('"F1"\n', '"F1"\nstale_after_s = 30\n'))
        done = millsight("check", path)
    lines = {line.split()[1]: line for line in done.out.splitlines()}
    assert re.fullmatch(r"ok +F1 +704x480, .* frames a second.*", lines["F1"])
    assert re.fullmatch(rf"FAILED +F2 +rtsp://{away}/a: Connection refused", lines["F2"])
    assert "already in use" in lines["plc.opcua"]
    assert lines["plc.modbus"].startswith("ok")
    assert (done.status, done.err) == (1, "millsight: not working: F2, store.database, plc.opcua\n")
    assert "s3cret" not in done.out
    assert not (tmp_path / "millsight-data").exists()


CAMERA = '[[strip_camera]]\nname = "F1"\nconfig = "camera.toml"\nsource = '
FOLDER = '{ kind = "folder", path = "." }\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no camera"),
        (CAMERA + '"rtsp://admin:s3cret@127.0.0.1/a"', 'should be like { kind = "rtsp"'),
        (
            CAMERA + '{ kind = "rtps", url = "rtsp://admin:s3cret@127.0.0.1/a" }',
            "the kinds are rtsp, capture",
        ),
        (CAMERA + '{ kind = "rtsp", url = "admin:s3cret@127.0.0.1/a" }', "should start with rtsp://"),
        (CAMERA + '{ kind = "rtsp", uri = "rtsp://admin:s3cret@127.0.0.1/a" }', "did you mean url"),
        (CAMERA.replace("[[", "[").replace("]]", "]") + FOLDER, r"\[\[strip_camera\]\]"),
        (CAMERA.replace("F1", "Stand 1") + FOLDER, "letters, digits"),
        ((CAMERA + FOLDER) * 2, "two cameras or lines are named F1"),
        ('[slab_line]\nconfig = "line.toml"', "either sources or folder"),
        ('[slab_line]\nconfig = "line.toml"\nfolder = "."', "line.toml: no such file"),
    ],
)
def test_a_wrong_file_gets_one_line_without_its_passwords(tmp_path, millsight, text, message):
    (tmp_path / "plant.toml").write_text(text)
    done = millsight("check", tmp_path / "plant.toml")
    assert done.status == 2
    assert re.fullmatch(f"millsight: .*{message}.*\n", done.err)
    assert "s3cret" not in done.err
