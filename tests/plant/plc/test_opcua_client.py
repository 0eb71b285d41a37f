import itertools
import math
from contextlib import closing

import pytest
from asyncua import ua

from millsight.plant.plc.links import check_links
from tests.plant.plc.peers import HOST, Cable, OpcUaPlc, plant, publish, result_variables, running, until

ONE_CAMERA = {"strips": ["F1"], "slab_cameras": ()}
BEATS = itertools.count()


@pytest.fixture(scope="module")
def plc():
    """Its types are not all the ones that we would choose."""
    ours = result_variables(plant(**ONE_CAMERA)[1]) | {"F1.error_mm": "Double", "F1.status": "Int32"}
    theirs = {"F1.plc_heartbeat": "Int16", "F1.descaler": "Boolean", "F1.width_mm": "Int32"}
    with closing(OpcUaPlc(ours | theirs | {"F1.locked": "Float", "F1.name": "String"})) as plc:
        yield plc


def tables(port, timeout_s=600, **client):
    signals = {"source": "opcua_client", "strip": ["descaler", "width_mm"], "timeout_s": timeout_s}
    return {"opcua_client": {"url": f"opc.tcp://{HOST}:{port}", **client}, "signals": signals, **ONE_CAMERA}


def beating(plc, tags, width_mm):
    """Run one cycle of the PLC's program, and say whether its signals have arrived."""
    plc.set("F1.width_mm", width_mm)
    plc.set("F1.plc_heartbeat", next(BEATS))
    return tags.strip_signals("F1").width_mm == width_mm


def test_by_default_signals_are_read_and_nothing_is_written(plc):
    plc.written.clear()
    with running(**tables(plc.port)) as (_, tags):
        publish(tags, "F1", 5.0)
        until(lambda: beating(plc, tags, 1250))
    assert not plc.written


def test_a_signal_of_bad_quality_stops_the_measurement(plc):
    with running(**tables(plc.port)) as (links, tags):
        until(lambda: beating(plc, tags, 1250))
        plc.set("F1.descaler", False, ua.StatusCodes.BadSensorFailure)
        until(lambda: "no value for descaler" in (links.problems()["opcua_client"] or ""))
        assert tags.strip_signals("F1").stale
        plc.set("F1.descaler", True)
        until(lambda: tags.strip_signals("F1").descaler)


def test_writes_have_the_nodes_own_types_and_no_timestamps(plc):
    with running(**tables(plc.port, write_results=True)) as (_, tags):
        publish(tags, "F1", -12.5)
        until(lambda: (plc.get("F1.error_mm"), plc.get("F1.status")) == (-12.5, 1))
    assert plc.get("F1.status") == 0 and math.isnan(plc.get("F1.error_mm"))
    values = [write.Value for write in plc.written]
    assert {value.Value.VariantType.name for value in values} == {"Double", "Float", "Int32", "UInt16"}
    assert {(value.SourceTimestamp, value.ServerTimestamp) for value in values} == {(None, None)}


def test_signals_and_results_flow_again_after_the_plc_restarts(plc):
    with running(**tables(plc.port, write_results=True)) as (links, tags):
        publish(tags, "F1", 4.0)
        until(lambda: beating(plc, tags, 1250))
        plc.stop()
        until(lambda: links.problems()["opcua_client"] and tags.strip_signals("F1").stale)
        plc.set("F1.error_mm", 0.0)
        plc.start()
        until(lambda: beating(plc, tags, 1500) and plc.get("F1.error_mm") == 4.0)


def test_results_that_the_plc_has_cleared_are_written_again(plc):
    with running(**tables(plc.port, write_results=True)) as (_, tags):
        publish(tags, "F1", 4.0)
        until(lambda: plc.get("F1.error_mm") == 4.0)
        plc.set("F1.error_mm", 0.0)
        until(lambda: plc.get("F1.error_mm") == 4.0)


def test_a_silent_plc_is_given_up_for_a_fresh_client(plc):
    with closing(Cable(plc.port)) as cable, running(**tables(cable.port)) as (links, tags):
        until(lambda: beating(plc, tags, 1250))
        cable.plugged.clear()
        until(lambda: "no answer in time" in (links.problems()["opcua_client"] or ""))
        until(lambda: tags.strip_signals("F1").stale)
        cable.plugged.set()
        until(lambda: beating(plc, tags, 1500))
        assert cable.connections > 1


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({}, "F1.plc_heartbeat is not changing"),
        ({"F1.descaler": "ns=3;s=missing"}, "ns=3;s=missing, for F1.descaler"),
        ({"F1.descaler": "DB1.DBX0.0"}, "DB1.DBX0.0, for F1.descaler"),
        ({"F1.descalar": "ns=3;s=a"}, "F1.descalar, which is not a tag"),
        ({"F1.width_mm": 'ns=3;s="Millsight"."F1"."name"'}, "is String, and F1.width_mm needs Float"),
        ({"F1.error_mm": 'ns=3;s="Millsight"."F1"."locked"'}, "is not writable"),
        ({"F1.error_mm": 'ns=3;s="Millsight"."F1"."advice_mm"'}, "share one node"),
        ({"F1.age_ms": 'ns=3;s="Millsight"."F1"."width_mm"'}, "share one node"),
    ],
)
def test_check_names_what_is_wrong_and_writes_nothing(plc, nodes, message):
    plc.written.clear()
    found = check_links(*plant(**tables(plc.port, 0.05, nodes=nodes, write_results=True)))
    assert message in found["opcua_client"]
    assert not plc.written
