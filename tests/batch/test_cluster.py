"""These tests share one scheduler, which the last of them kills."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from millsight.batch import cluster
from millsight.batch.jobs import Workers, run
from millsight.batch.resume import Resume
from millsight.core.errors import ConfigError, MillsightError
from tests.batch.chores import attempts, begun, chore, wait_for

ITEMS = [f"n{number}" for number in range(100)]


@pytest.fixture(scope="module")
def workers(dask):
    dask.add_worker(threads=2)
    return Workers(scheduler=dask.address)


def results(folder, items, workers, resume=None):
    return [str(result) for result in run(partial(chore, folder), items, workers, "Chores", resume)]


def test_results_and_warnings_are_those_of_a_local_run(tmp_path, workers, caplog):
    items = ["unreadable", "chatty", *ITEMS]
    assert results(tmp_path, items, workers) == results(tmp_path, items, Workers(1))
    assert caplog.messages.count("chatty has an outage") == 2


def test_an_interrupted_run_resumes(tmp_path, workers):
    resume = Resume(tmp_path / ".resume", str)
    with closing(run(partial(chore, tmp_path), ITEMS, workers, "Chores", resume)) as interrupted:
        assert [next(interrupted) for _ in range(5)] == ["N0", "N1", "N2", "N3", "N4"]
    assert results(tmp_path, ITEMS, workers, resume) == list(map(str.upper, ITEMS))
    assert [len(attempts(tmp_path, item)) for item in ITEMS[:5]] == [1] * 5


def test_a_worker_with_another_release_is_refused(tmp_path, workers, monkeypatch):
    monkeypatch.setattr(cluster, "release", lambda: "0.0.1")
    with pytest.raises(ConfigError, match=r"a worker has Millsight .*, not 0\.0\.1"):
        results(tmp_path, ["a"], workers)


def test_an_address_where_nothing_listens_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        with pytest.raises(ConfigError, match=r"no Dask scheduler answers at 127\.0\.0\.1"):
            results(tmp_path, ["a"], Workers(scheduler=f"127.0.0.1:{taken.getsockname()[1]}"))


def test_items_are_begun_in_order(tmp_path, workers):
    quick = ITEMS[:8]
    with ThreadPoolExecutor(1) as background:
        # The slow item holds one of the two threads.
        running = background.submit(results, tmp_path, ["slow", *quick], workers)
        wait_for(lambda: all(attempts(tmp_path, item) for item in quick))
        (tmp_path / "go").touch()
        running.result()
    assert sorted(quick, key=partial(begun, tmp_path)) == quick


def test_a_killed_worker_loses_nothing(tmp_path, dask, workers):
    with ThreadPoolExecutor(1) as background:
        running = background.submit(results, tmp_path, ["slow", *ITEMS], workers)
        [pid] = wait_for(lambda: attempts(tmp_path, "n3") and attempts(tmp_path, "slow"))
        next(process for process in dask.processes if process.pid == pid).kill()
        successor = dask.add_worker()
        assert running.result() == ["SLOW", *map(str.upper, ITEMS)]
    assert sorted(attempts(tmp_path, "slow")) == sorted([pid, successor.pid])


def test_a_lost_scheduler_ends_the_run_with_advice_that_works(tmp_path, dask, workers):
    items, resume = ["a", "b", "slow"], Resume(tmp_path / ".resume", str)
    running = run(partial(chore, tmp_path), items, workers, "Chores", resume)
    assert [next(running), next(running)] == ["A", "B"]
    wait_for(lambda: attempts(tmp_path, "slow"))
    dask.scheduler.kill()
    with pytest.raises(MillsightError, match=r"lost the scheduler .* run the command again"):
        next(running)
    assert results(tmp_path, items, Workers(1), resume) == ["A", "B", "SLOW"]
    assert len(attempts(tmp_path, "a")) == 1
