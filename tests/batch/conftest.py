import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.batch.chores import wait_for


class Dask:
    """A scheduler and workers on loopback, started with Dask's own commands."""

    def __init__(self, folder):
        self._folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, threads=1):
        return self._start(
            "worker", self.address, "--no-nanny", "--nthreads", threads, "--dashboard-address", "127.0.0.1:0"
        )

    def _start(self, role, *options):
        line = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            *map(str, options),
        ]
        # Profiling and monitoring would take more time than the tests' work does.
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
        }
        with (self._folder / "dask.log").open("a") as log:
            self.processes.append(subprocess.Popen(line, cwd=self._folder, env=environment, stderr=log))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A scheduler without workers. Its processes work in a folder of their own, as on another machine."""
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.close()
