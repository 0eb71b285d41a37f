"""One running plant, to which things are done that happen in a mill. Its PLC watches over Modbus."""

import math
import os
import shutil
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from millsight.control.alarms import AlarmKind
from millsight.plant import process
from millsight.plant.plc.tags import VERDICTS, SlabCameraStatus
from millsight.plant.service import Plant
from millsight.plant.settings import PlantSettings, read_plant
from millsight.store import history
from millsight.strip.results import Status
from tests.plant.mill import SlabCameras, centre, reading, short_slab, stand_in_plc, write_plant
from tests.plant.rig import Camera, RtspServer, clip, frozen_clip, until

LINKS = """
[plc.opcua]
enabled = false
[plc.signals]
source = "modbus"
strip = ["strip_present", "centering", "coil_id"]
timeout_s = 2
"""
LEFT, RIGHT = "top-left", "top-right"


@pytest.fixture(scope="module")
def running(tmp_path_factory, request):
    """F1 goes through mediamtx and the results into PostgreSQL, where those are installed."""
    folder, more, postgres = tmp_path_factory.mktemp("plant"), LINKS, None
    if shutil.which("initdb"):
        postgres = request.getfixturevalue("postgres_server")
        postgres.start()
        postgres.new_database()
        more += f'[store]\nurl = "{postgres.url}"'
    with ExitStack() as stack:
        url = stack.enter_context(RtspServer(folder)).url("F1") if shutil.which("mediamtx") else None
        first, second = stack.enter_context(Camera(url)), stack.enter_context(Camera())
        strips = {"F1": first.url, "F2": second.url}
        path = write_plant(folder, strips, short_slab(), "frame_period_s = 0.2\nend_after_s = 60", more)
        plant = stack.enter_context(Plant(read_plant(path, PlantSettings)))
        plc = stack.enter_context(stand_in_plc(path, plant.links.ports["modbus"]))
        centre(plc, "F1", "F2")
        slabs = SlabCameras(folder, short_slab())
        yield SimpleNamespace(plant=plant, plc=plc, camera=first, slabs=slabs, postgres=postgres)


@pytest.fixture
def mill(running):
    """Healthy before and after each test, in which F2 must go on undisturbed."""
    other = running.plant.strips["F2"].process
    pid = other.pid
    until(lambda: running.plant.health().ok)
    yield running
    until(lambda: running.plant.health().ok)
    assert reading(running.plc, "F2", Status.OK)["error_mm"] == pytest.approx(0, abs=3)
    assert other.pid == pid


def goes_on(plc, name):
    beat = plc.read(name)["heartbeat"]
    return until(lambda: plc.read(name)["heartbeat"] > beat + 3)


def alarms(mill, source):
    return {alarm.kind for alarm in mill.plant.alarms() if alarm.source == source and not alarm.cleared}


def stored_measurements(mill, since_s):
    assert mill.plant.store.flush(60)
    return list(history.measurements(mill.plant.store.database, "F1", since_s, time.time()))


def test_an_offset_reaches_the_plc_the_alarms_and_the_store(mill):
    since_s, mill.camera.clip = time.time(), clip(70)
    values = until(lambda: (values := mill.plc.read("F1"))["error_mm"] > 35 and values)
    assert values["error_mm"] == pytest.approx(70, abs=3)
    assert values["alarms"] & 0b11 == 0b11
    until(lambda: AlarmKind.OFF_CENTRE_ALARM in alarms(mill, "F1"))
    until(lambda: any(abs((row.error_mm or 0) - 70) < 3 for row in stored_measurements(mill, since_s)))
    mill.camera.clip = clip()
    until(lambda: AlarmKind.OFF_CENTRE_ALARM not in alarms(mill, "F1"))


@pytest.mark.parametrize("failure", ["dead", "hung"])
def test_a_camera_that_stops_is_invalid_and_comes_back_with_its_setpoint(mill, failure):
    setattr(mill.camera, failure, True)
    while (values := mill.plc.read("F1"))["age_ms"] < 200:
        assert values["status"] == Status.NO_DATA.number or values["age_ms"] <= 150
        time.sleep(0.01)
    assert values["status"] == Status.NO_DATA.number
    assert math.isnan(values["error_mm"])
    until(lambda: "rtsp://" in mill.plant.health().problems.get("F1", ""))
    until(lambda: AlarmKind.BLIND in alarms(mill, "F1"))
    beat = mill.plc.read("F1")["heartbeat"]
    assert goes_on(mill.plc, "F2")
    assert mill.plc.read("F1")["heartbeat"] == beat
    setattr(mill.camera, failure, False)
    assert reading(mill.plc, "F1", Status.OK)["error_mm"] == pytest.approx(0, abs=3)


def test_a_frozen_picture_is_not_healthy_though_frames_keep_coming(mill):
    mill.camera.clip = frozen_clip()
    assert math.isnan(reading(mill.plc, "F1", Status.FROZEN)["error_mm"])
    until(lambda: mill.plant.health().problems.get("F1") == "The picture is frozen")
    goes_on(mill.plc, "F2")
    goes_on(mill.plc, "F2")
    beat = mill.plc.read("F1")["heartbeat"]
    for _ in range(5):  # Past a key frame, which is coded anew.
        goes_on(mill.plc, "F2")
    assert mill.plc.read("F1")["heartbeat"] == beat
    mill.camera.clip = clip()
    reading(mill.plc, "F1", Status.OK)


def test_a_process_that_hangs_in_a_driver_is_replaced_and_holds_no_setpoint(mill, monkeypatch):
    camera = mill.plant.strips["F1"].process
    hung = psutil.Process(camera.pid)
    hung.suspend()
    reading(mill.plc, "F1", Status.NO_DATA)
    goes_on(mill.plc, "F2")
    monkeypatch.setattr(camera, "_deadline", camera._deadline - process.HUNG_AFTER_S)
    assert math.isnan(reading(mill.plc, "F1", Status.NO_SETPOINT)["error_mm"])
    assert not hung.is_running()
    assert mill.plant.registry.get_sample_value("millsight_restarts_total", {"camera": "F1"}) == 1
    centre(mill.plc, "F1")


def test_a_halted_plc_stops_the_measurement_until_it_runs_again(mill):
    mill.plc.halted = True
    assert math.isnan(reading(mill.plc, "F1", Status.NO_SIGNALS)["error_mm"])
    reading(mill.plc, f"slabs.{LEFT}", SlabCameraStatus.NO_SIGNALS)
    assert "not changing" in mill.plant.health().problems["plc.modbus"]
    mill.plc.halted = False
    assert reading(mill.plc, "F1", Status.OK)["error_mm"] == pytest.approx(0, abs=3)


def test_the_plc_gets_values_while_the_database_restarts_and_none_is_lost(mill):
    if not mill.postgres:
        pytest.skip("PostgreSQL's initdb and pg_ctl are not on PATH")
    mill.postgres.stop()
    until(lambda: "store.database" in mill.plant.health().problems)
    since_s = time.time()
    goes_on(mill.plc, "F1")
    reading(mill.plc, "F1", Status.OK)
    measured = {at_s for at_s, seen in mill.plant.strips["F1"].trend(60) if at_s > since_s and seen.edge_px}
    mill.postgres.start()
    assert measured
    until(lambda: measured <= {row.at_s for row in stored_measurements(mill, since_s)})


def roll(mill, name, before_frame=lambda n: ()):
    """Pass a slab, and return the PLC's reading of its verdict. `before_frame` names cameras that lose it."""
    plc, verdicts = mill.plc, mill.plc.read("slabs")["slabs"]
    plc.send("slabs", slab_present=True, slab_id=name)
    reading(plc, f"slabs.{LEFT}", SlabCameraStatus.NO_DATA)  # A slab is there, and no frame has come.
    for n in range(short_slab().frame_count):
        losing = before_frame(n)
        for camera in (LEFT, RIGHT):
            if camera in losing:
                mill.slabs.lose(camera)
                continue
            beat = plc.read(f"slabs.{camera}")["heartbeat"]
            mill.slabs.write(camera, n)
            if n < short_slab().frame_count - 1:
                until(lambda camera=camera, beat=beat: plc.read(f"slabs.{camera}")["heartbeat"] > beat, 0.01)
        if n == short_slab().frame_count - 2:
            plc.send("slabs", slab_present=False)  # The last frame comes after the signal has fallen.
    values = until(lambda: (values := plc.read("slabs"))["slabs"] > verdicts and values)
    assert (values["slabs"], values["verdict_slab_id"]) == (verdicts + 1, name)
    return values | {"verdict": VERDICTS[values["verdict"]]}


def test_a_slab_gets_one_verdict_though_its_signal_flickers(mill):
    def flicker(n):
        if n == 2:
            mill.plc.send("slabs", slab_present=False)
            reading(mill.plc, f"slabs.{LEFT}", SlabCameraStatus.NO_SLAB)
            mill.plc.send("slabs", slab_present=True)
        return ()

    values = roll(mill, "S1", flicker)
    assert values["verdict"] != "incomplete"
    assert values["uninspected_mm"] == 0
    assert mill.plant.store.flush(60)
    key = until(mill.plant.slabs)[0].key
    assert history.get(mill.plant.store.database, history.Slab, key).slab == "S1"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives each thread a priority")
def test_a_slab_camera_gives_way_to_a_strip_and_captures_before_it_inspects(mill):
    strip, slab = mill.plant.strips["F1"].process.pid, mill.plant.slab_line.cameras[LEFT].process.pid
    of_strip, inspecting = (os.getpriority(os.PRIO_PROCESS, pid) for pid in (strip, slab))
    threads = [os.getpriority(os.PRIO_PROCESS, thread.id) for thread in psutil.Process(slab).threads()]
    assert any(of_strip < niceness < inspecting for niceness in threads)


def test_a_lost_frame_makes_the_slab_incomplete(mill):
    values = roll(mill, "S2", lambda n: [RIGHT] if n == 1 else [])
    assert values["verdict"] == "incomplete"
    assert values["uninspected_mm"] == pytest.approx(250, abs=1)
    dropped = "millsight_dropped_frames_total", {"camera": f"slabs.{RIGHT}"}
    assert mill.plant.registry.get_sample_value(*dropped) == 1


def test_a_camera_process_that_dies_under_a_slab_spoils_only_that_slab(mill):
    def kill(n):
        if n == 1:
            camera = mill.plant.slab_line.cameras[RIGHT].process
            psutil.Process(camera.pid).kill()
            until(lambda: camera.problem)
            until(lambda: not camera.problem)
        return ()

    assert roll(mill, "S3", kill)["verdict"] == "incomplete"
    until(lambda: mill.plant.health().ok)
    assert roll(mill, "S4")["uninspected_mm"] == 0
