import math
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plc_map
from millsight.control.alarms import AlarmKind
from millsight.control.steering import Advice, AdviceStatus, StandSignals
from millsight.control.strip import Assessment
from millsight.core.errors import ConfigError
from millsight.plant.plc import live
from millsight.plant.plc.tags import BLOCK_BYTES, SLAB_CAMERA, SLAB_LINE, STRIP, SlabCameraStatus
from millsight.strip.results import Measurement, Status
from tests.plant.plc.peers import NOT_STEERING, plant

ROLLING = {"strip_present": True, "descaler": False, "centering": False}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def signalled(**signals):
    tags = plant(modbus={}, signals={"source": "modbus", **signals})[1]
    return tags, tags.by_name["F1"]


def head(tags):
    """heartbeat, status, error_mm and age_ms of the first strip camera."""
    return struct.unpack_from(">HHfH", tags.packed(tags.blocks))


def test_the_documented_map_is_current():
    page = (Path(__file__).parents[3] / "docs" / "plc.md").read_text(encoding="utf-8")
    assert plc_map.run() in page, "run: python -m benchmarks plc_map"


@pytest.mark.parametrize("kind", [STRIP, SLAB_LINE, SLAB_CAMERA], ids=lambda kind: kind.title)
def test_every_layout_fits_its_block_and_no_name_is_used_twice(kind):
    assert max(kind.results.size, kind.signals.size) <= BLOCK_BYTES
    names = [tag.name for tag in (*kind.results.tags, *kind.signals.tags)]
    assert len(set(names)) == len(names)


def test_before_the_first_frame_there_is_no_value_and_the_age_is_the_highest():
    heartbeat, status, error_mm, age_ms = head(plant()[1])
    assert (heartbeat, status, age_ms) == (0, 0, 65535) and math.isnan(error_mm)


def test_a_value_ages_and_is_then_withdrawn_while_its_alarms_stay(clock):
    tags = plant()[1]
    alarmed = Assessment(Advice(AdviceStatus.OK, 0.25), 0.5, frozenset({AlarmKind.GUIDE_NEAR}))
    tags.publish_strip("F1", Measurement(0, Status.OK, -12.5), alarmed, clock.now)
    clock.now += 0.125
    assert head(tags) == (1, 1, -12.5, 125)
    clock.now += 0.0625
    left = tags.results(tags.by_name["F1"])
    assert left == {"heartbeat": 1, "status": 0, "age_ms": 187, "alarms": 0b100, "advice_status": 2}


@pytest.mark.parametrize(
    ("status", "beats"), [(Status.OBSCURED, 1), (Status.NO_STRIP, 1), (Status.FROZEN, 0), (Status.NO_DATA, 0)]
)
def test_the_heartbeat_counts_only_new_pictures(clock, status, beats):
    tags = plant()[1]
    tags.publish_strip("F1", Measurement(0, status), NOT_STEERING, clock.now)
    assert head(tags)[:2] == (beats, status.number)


def test_the_heartbeat_wraps():
    tags = plant()[1]
    for _ in range(65538):
        tags.publish_slab_camera("scarfer", "top", SlabCameraStatus.OK, 1)
    assert tags.results(tags.by_name["scarfer.top"])["heartbeat"] == 2


@given(st.text(st.characters(exclude_categories=())))
def test_any_slab_name_leaves_the_verdict_and_the_next_block_in_place(name):
    tags = plant()[1]
    tags.publish_slab("scarfer", name, "grind", 70_000, 12.5)
    data = tags.packed(tags.blocks)
    assert len(data) == 4 * 64
    assert struct.unpack_from(">HHfHH", data, 128) == (1, 2, 12.5, 0, 65535)


def test_signals_count_only_while_the_plcs_heartbeat_changes(clock):
    tags, block = signalled()
    tags.receive(block, {"plc_heartbeat": 7, **ROLLING})
    assert tags.strip_signals("F1") == StandSignals(stale=True)
    tags.receive(block, {"plc_heartbeat": 8})
    assert tags.strip_signals("F1") == StandSignals(**ROLLING)
    assert tags.strip_signals("F2").stale and tags.slab_signals("scarfer").stale
    clock.now += 0.6
    tags.receive(block, {"plc_heartbeat": 8, **ROLLING})
    assert tags.strip_signals("F1") == StandSignals(stale=True)
    assert "F1.plc_heartbeat is not changing" in tags.signal_problem()


def test_what_a_plc_sends_between_strips_is_no_value():
    blanks = {
        "width_mm": 0.0,
        "force_mn": -0.1,
        "exit_thickness_mm": 0.0,
        "coil_id": "  ",
        "tilt_mm": math.nan,
    }
    tags, block = signalled(strip=[*blanks, "speed_m_s"])
    for beat in (1, 2):
        tags.receive(block, {"plc_heartbeat": beat, "speed_m_s": -3.0, **blanks})
    assert tags.strip_signals("F1") == StandSignals(speed_m_s=-3.0)


def test_without_a_source_signals_are_absent_and_not_stale():
    assert plant()[1].strip_signals("F1") == StandSignals()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"strips": ["F1", "scarfer"]}, "two cameras or lines are named scarfer"),
        ({"strips": [f"F{number}" for number in range(201)]}, "room for 200"),
        ({"modbus": {"host": "0.0.0.0"}}, "needs allowed_peers"),
        ({"modbus": {"host": "0.0.0.0", "allowed_peers": ["0.0.0.0/0"]}}, "not every address"),
        ({"opcua": {"host": "0.0.0.0"}}, "beyond loopback, OPC UA needs certificates and a user"),
        ({"opcua": {"user": "plc", "password": "x"}}, "set certificate, private_key, trusted_certificates"),
        ({"opcua_client": {"url": "opc.tcp://plc:4840", "write_results": True}}, "beyond loopback"),
        ({"opcua_client": {"url": "plc:4840"}}, "should be like opc.tcp://plc:4840"),
        ({"opcua_client": {"url": "opc.tcp://127.0.0.1:4840"}}, "has no work"),
        ({"s7": {"host": "plc", "signals_db": 1, "results_db": 1}}, "must differ"),
        ({"s7": {"host": "plc", "signals_db": 1}}, "go together"),
        ({"signals": {"source": "s7"}}, "not set up in"),
        ({"signals": {"strip": ["descaler"]}}, "name the source"),
        ({"signals": {"source": "modbus", "strip": ["descaling"]}}, "no signal 'descaling'"),
    ],
)
def test_unsafe_or_useless_settings_are_refused(tables, message):
    with pytest.raises(ConfigError, match=message):
        plant(**tables)


def test_a_password_in_a_url_is_refused_and_not_repeated():
    with pytest.raises(ConfigError, match="their own keys") as refusal:
        plant(opcua_client={"url": "opc.tcp://plc:hunter2@plc:4840"})
    assert "hunter2" not in str(refusal.value)
