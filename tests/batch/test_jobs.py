import itertools
import os
from contextlib import closing
from functools import partial

import psutil
import pytest

from millsight.batch.jobs import AHEAD_PER_WORKER, Workers, run
from millsight.core.errors import ConfigError
from tests.batch.chores import attempts, chore


def results(folder, items, jobs):
    return [str(result) for result in run(partial(chore, folder), items, Workers(jobs), "Chores")]


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_and_warnings_come_in_order_and_a_bad_input_does_not_stop_the_rest(tmp_path, caplog, jobs):
    items = [f"n{number}" for number in range(40)]
    expected = ["unreadable: cut short", "CHATTY", *map(str.upper, items)]
    assert results(tmp_path, ["unreadable", "chatty", *items], jobs) == expected
    assert (attempts(tmp_path, "n7") == [os.getpid()]) == (jobs == 1)
    assert caplog.messages.count("chatty has an outage") == 1


def test_a_dead_workers_items_are_done_again_and_only_the_cause_is_blamed(tmp_path):
    a, once, b, poison, c = results(tmp_path, ["a", "dies-once", "b", "poison", "c"], 2)
    assert (a, once, b, c) == ("A", "DIES-ONCE", "B", "C")
    assert poison.startswith("poison: its worker process died each time")


def test_a_wrong_setting_stops_the_run_and_its_busy_workers(tmp_path):
    with pytest.raises(ConfigError, match="wrong setting"):
        results(tmp_path, ["misconfigured", "slow"], 2)
    assert not any(map(psutil.pid_exists, attempts(tmp_path, "misconfigured") + attempts(tmp_path, "slow")))


def test_only_a_few_items_are_taken_ahead(tmp_path):
    numbers = itertools.count()
    with closing(run(partial(chore, tmp_path), map(str, numbers), Workers(2), "Chores")) as endless:
        assert next(endless) == "0"
    assert next(numbers) <= 2 * AHEAD_PER_WORKER + 1
