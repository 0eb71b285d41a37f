import gc
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from millsight.cli.main import main

pytest_plugins = ["tests.postgres"]

gc.set_threshold(100_000)  # Importing and exporting make millions of objects, and little garbage.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of third-party test data: trials, surface, footage and formats."""
    if "MILLSIGHT_DATA" not in os.environ:
        pytest.skip("MILLSIGHT_DATA does not name the folder of third-party test data")
    return Path(os.environ["MILLSIGHT_DATA"])


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def millsight(capfd):
    """Run the command line in this process: millsight("strip", "measure", path, ...)."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run
