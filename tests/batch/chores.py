"""Functions for worker processes, which must be able to import them."""

import logging
import os
import time
from pathlib import Path

from millsight.core.errors import ConfigError, InputError

PATIENCE_S = 120


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def chore(folder: Path, item: str):
    """Note the attempt in `folder`, do what the item's name says, and return it in capitals."""
    first = not attempts(folder, item)
    (folder / f"{item}.{os.getpid()}.{time.monotonic_ns()}").touch()
    if item == "unreadable":
        raise InputError("unreadable: cut short")
    if item == "misconfigured":
        raise ConfigError("wrong setting")
    if item == "chatty":
        logging.getLogger("millsight.chore").warning("%s has an outage", item)
    if item == "poison" or (item == "dies-once" and first):
        os._exit(1)
    if item == "slow" and first:
        wait_for((folder / "go").exists)
    return item.upper()


def attempts(folder, item):
    """The process of each attempt at an item."""
    return [int(path.name.split(".")[1]) for path in folder.glob(f"{item}.*.*")]


def begun(folder, item):
    """When the first attempt at an item began."""
    return min(int(path.name.split(".")[2]) for path in folder.glob(f"{item}.*.*"))
