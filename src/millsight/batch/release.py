"""Which Millsight this is. Results of two that differ are never mixed."""

from functools import cache
from importlib.metadata import version


@cache
def release() -> str:
    return version("millsight")
