import math
from contextlib import closing

import pytest
from snap7.util import get_real, get_word, set_real, set_word

from millsight.plant.plc.links import check_links
from tests.plant.plc.peers import HOST, Cable, S7Plc, plant, publish, running, until

SIGNALS = {"source": "s7", "strip": ["strip_present", "width_mm"], "slab": []}


@pytest.fixture
def plc():
    plc = S7Plc()
    yield plc
    plc.stop()


def tables(port, signals=SIGNALS, **s7):
    return {"s7": {"host": HOST, "port": port, "signals_db": 1, **s7}, "signals": signals}


def beating(plc, tags, width_mm):
    """Run one cycle of the PLC's program, and say whether its signals have arrived."""
    for start in (0, 64):
        set_real(plc.signals, start + 8, width_mm)
        set_word(plc.signals, start, get_word(plc.signals, start) + 1)
    return tags.strip_signals("F2").width_mm == width_mm


def test_by_default_signals_are_read_and_nothing_is_written(plc):
    with running(**tables(plc.port)) as (_, tags):
        publish(tags, "F1", 5.0)
        until(lambda: beating(plc, tags, 1250.0))
    assert not any(plc.results) and not any(plc.signals[2:8] + plc.signals[12:64] + plc.signals[76:])


def test_results_are_written_and_withdrawn_at_a_stop(plc):
    with running(**tables(plc.port, results_db=2)) as (_, tags):
        tags.publish_slab("scarfer", "S-17", "incomplete", 0, 250.0)
        publish(tags, "F2", -12.5)
        until(lambda: get_real(plc.results, 68) == -12.5 and plc.results[140:145] == b"S-17\0")
        assert [get_word(plc.results, byte) for byte in (2, 64, 66, 130)] == [0, 1, 1, 3]
        publish(tags, "F1", 3.0, valid_for_s=0.05)
        until(lambda: get_word(plc.results, 0) == 1 and get_word(plc.results, 2) == 0)
    assert get_word(plc.results, 66) == 0 and math.isnan(get_real(plc.results, 68))


def test_more_cameras_than_one_request_holds_are_all_written():
    plc, names = S7Plc(64 * 40), [f"F{number}" for number in range(40)]
    with running(strips=names, slab_cameras=(), s7={"host": HOST, "port": plc.port, "results_db": 2}) as on:
        for number, name in enumerate(names):
            publish(on[1], name, number + 0.5)
        until(lambda: all(get_real(plc.results, 64 * number + 4) == number + 0.5 for number in range(40)))
    plc.stop()


def test_a_plc_that_answers_while_its_program_stands_is_stale(plc):
    with running(**tables(plc.port)) as (links, tags):
        until(lambda: beating(plc, tags, 1250.0))
        until(lambda: tags.strip_signals("F2").stale)
        until(lambda: "plc_heartbeat is not changing" in links.problems()["s7"])


def test_after_a_time_out_the_late_answer_is_not_taken_and_the_link_is_new(plc):
    patient = {**SIGNALS, "timeout_s": 600}
    with closing(Cable(plc.port)) as cable, running(**tables(cable.port, patient, results_db=2)) as on:
        links, tags = on
        until(lambda: beating(plc, tags, 1250.0))
        cable.plugged.clear()
        until(lambda: "no answer in time" in (links.problems()["s7"] or "") and cable.connections > 1)
        assert tags.strip_signals("F2").stale
        beating(plc, tags, 900.0)  # The program runs once more during the outage, and then halts.
        cable.plugged.set()
        until(lambda: "not changing" in (links.problems()["s7"] or ""))
        assert tags.strip_signals("F2").stale
        until(lambda: beating(plc, tags, 1500.0))


def test_a_restarted_plc_gets_the_results_again(plc):
    with running(**tables(plc.port, results_db=2)) as (links, tags):
        tags.publish_slab("scarfer", "S-17", "grind", 1, 0.0)
        until(lambda: beating(plc, tags, 1250.0))
        plc.stop()
        until(lambda: "refused" in (links.problems()["s7"] or ""))
        plc.start()
        until(lambda: beating(plc, tags, 1500.0) and get_word(plc.results, 130) == 2)


def test_check_names_what_is_wrong_and_writes_nothing(plc):
    def problem(**changes):
        return check_links(*plant(**tables(plc.port, {**SIGNALS, "timeout_s": 0.05}, **changes)))["s7"]

    assert "plc_heartbeat is not changing" in problem(results_db=2)
    assert "DB9 needs 256 bytes" in problem(results_db=9)
    assert (
        "DB2 needs 320 bytes"
        in check_links(
            *plant(strips=["F1", "F2", "F3"], s7={"host": HOST, "port": plc.port, "results_db": 2})
        )["s7"]
    )
    assert check_links(*plant(s7={"host": HOST, "port": plc.port, "results_db": 2})) == {"s7": None}
    assert not any(plc.results)
