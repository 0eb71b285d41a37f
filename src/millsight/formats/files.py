"""What every reader and writer needs: safe writing, bounded reading and the order of names."""

import os
import re
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from millsight.core.errors import ConfigError, InputError

MEGABYTE = 1_000_000
MAX_FOLDER_DEPTH = 32

# What file managers, archivers and network drives leave among a user's files.
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def check_not_input(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse to write `path` if it is one of `inputs`, under any name."""
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise ConfigError(f"{path} is an input: write the output somewhere else")


@contextmanager
def atomic(path: Path, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """A temporary path that replaces `path` if the block ends without an error."""
    check_not_input(path, inputs)
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path} is a folder or a device: name a file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{_tag(path)}{secrets.token_hex(4)}.part{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def discard_unfinished(paths: Iterable[Path]) -> None:
    """Delete what killed processes left behind while they were writing any of `paths`."""
    tags: dict[Path, set[str]] = defaultdict(set)
    for path in paths:
        tags[path.parent].add(_tag(path))
    for folder, own in tags.items():
        for leftover in folder.glob(".*.part*"):
            if leftover.name[1:9] in own:
                with suppress(OSError):
                    leftover.unlink()


def _tag(path: Path) -> str:
    """Eight letters that a file shares with its temporary files, and with theirs."""
    temporary = re.match(r"\.([0-9a-f]{8})[0-9a-f]{8}\.part", path.name)
    return temporary[1] if temporary else f"{zlib.crc32(os.fsencode(path.name)):08x}"


def check_size(path: Path, limit_mb: int) -> None:
    """Refuse a file that is missing, or larger than its kind's limit."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if (size := path.stat().st_size) > limit_mb * MEGABYTE:
        raise InputError(f"{path}: {size / MEGABYTE:.0f} MB is past the limit of {limit_mb} MB")


def read_text(path: Path, limit_mb: int = 10) -> str:
    """The text of a UTF-8 file."""
    check_size(path, limit_mb)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def natural_key(name: str | Path) -> tuple[list[str | int], str]:
    """A sort key that ignores case and puts `frame_10` after `frame_9`."""
    text = str(name).replace(os.sep, "\0")
    parts = re.split(r"([0-9]+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def list_files(folder: Path, deep: bool = True) -> list[Path]:
    """The files of a folder in natural order, less hidden ones. Links are followed, but not in circles."""
    return sorted(_walk(folder, deep, ()), key=natural_key)


def _walk(folder: Path, deep: bool, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return
    if len(above) > MAX_FOLDER_DEPTH:
        raise InputError(f"{folder}: folders are nested past the limit of {MAX_FOLDER_DEPTH}")
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _LITTER:
                continue
            if not entry.is_dir():
                yield folder / entry.name
            elif deep:
                yield from _walk(folder / entry.name, deep, (*above, real))
