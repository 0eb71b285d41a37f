import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import psutil
import pytest

from millsight.batch.jobs import Workers, run
from millsight.batch.resume import Resume
from millsight.core.errors import MillsightError
from millsight.formats.files import atomic
from tests.batch.chores import attempts, chore, wait_for

ITEMS = ["a", "unreadable", "b", "c", "d"]


def start(folder, items=ITEMS, model="first"):
    resume = Resume(
        folder / ".resume",
        str,
        [model],
        lambda item: [folder / f"{item}-in"],
        lambda item: [folder / f"{item}-out"],
    )
    return closing(run(partial(chore, folder), items, Workers(1), "Chores", resume))


def interrupt_after(count, folder):
    with start(folder) as results:
        list(islice(results, count))


def finish(folder, **options):
    """Run to the end, and give the number of attempts at each item."""
    with start(folder, **options) as results:
        assert list(map(str, results)) == ["A", "unreadable: cut short", "B", "C", "D"]
    assert not list(folder.glob(".*"))
    return [len(attempts(folder, item)) for item in ITEMS]


def test_only_what_is_unfinished_or_failed_is_done_again(tmp_path):
    interrupt_after(3, tmp_path)
    abandoned = atomic(tmp_path / "c-out")
    abandoned.__enter__().touch()
    assert finish(tmp_path) == [1, 2, 1, 1, 1]


def test_a_changed_input_or_a_lost_output_is_done_again(tmp_path):
    (tmp_path / "b-out").touch()
    interrupt_after(4, tmp_path)
    (tmp_path / "a-in").write_text("new")
    (tmp_path / "b-out").unlink()
    assert finish(tmp_path) == [2, 2, 2, 1, 1]


def test_another_models_results_are_not_used(tmp_path):
    interrupt_after(3, tmp_path)
    assert finish(tmp_path, model="second") == [2, 2, 2, 1, 1]


def test_a_damaged_journal_means_starting_again(tmp_path):
    (tmp_path / ".resume").write_text("not a database" * 99)
    assert finish(tmp_path) == [1] * 5


def test_two_runs_cannot_write_to_one_place(tmp_path):
    with start(tmp_path) as first, start(tmp_path) as second:
        next(first)
        with pytest.raises(MillsightError, match="another run"):
            next(second)


RUN = """
import sys, functools, pathlib
from millsight.batch.jobs import Workers, run
from millsight.batch.resume import Resume
from tests.batch.chores import chore
folder = pathlib.Path(sys.argv[1])
resume = Resume(folder / ".resume", str)
list(run(functools.partial(chore, folder), ["slow", "a", "b"], Workers(2), "", resume))
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_keeps_results_that_waited_behind_a_slow_one_and_leaves_no_workers(tmp_path):
    def kept():
        for name in ".resume", ".resume-wal":  # a copy, as the run holds the lock
            (tmp_path / f"copy{name}").write_bytes((tmp_path / name).read_bytes())
        with closing(sqlite3.connect(tmp_path / "copy.resume")) as database:
            return database.execute("SELECT count(*) FROM results").fetchone()[0]

    with subprocess.Popen([sys.executable, "-c", RUN, tmp_path], cwd=Path(__file__).parents[2]) as process:
        try:
            wait_for(lambda: attempts(tmp_path, "b") and kept() == 2)
        finally:
            process.kill()
    wait_for(lambda: all(map(has_ended, attempts(tmp_path, "slow") + attempts(tmp_path, "b"))))
    resumed = run(
        partial(chore, tmp_path), ["slow", "a", "b"], Workers(1), "", Resume(tmp_path / ".resume", str)
    )
    assert list(resumed) == ["SLOW", "A", "B"]
    assert [len(attempts(tmp_path, item)) for item in ("slow", "a", "b")] == [2, 1, 1]
