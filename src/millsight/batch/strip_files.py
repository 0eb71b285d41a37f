"""Which log belongs to each of several recordings, and where their results go."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from millsight.batch.strip import Job
from millsight.core.errors import ConfigError
from millsight.formats.files import check_not_input, list_files

LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")


class LogFinder:
    """Gives a recording's log: the file that was named or, from a folder, the log with its name."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[Path]]] = {}
        self._recordings: dict[Path, Path] = {}

    def __call__(self, signals: Path | None, video: Path) -> Path | None:
        if signals is None or not signals.is_dir():
            return signals and signals.absolute()
        if signals not in self._folders:
            self._folders[signals] = defaultdict(list)
            for file in list_files(signals.absolute(), deep=False):
                if file.suffix.lower() in LOG_SUFFIXES:
                    self._folders[signals][file.stem.casefold()].append(file)
        name = video.resolve().name if video.is_dir() else video.stem
        logs = self._folders[signals][name.casefold()]
        if len(logs) != 1:
            raise ConfigError(f"{signals} holds {len(logs) or 'no'} logs named {name}, for {video}")
        if (other := self._recordings.setdefault(logs[0], video)) != video:
            raise ConfigError(f"{logs[0]} is named like both {other} and {video}: give --signals for each")
        return logs[0]


def check_outputs(jobs: Sequence[Job], other_inputs: Sequence[Path | None]) -> None:
    """Refuse to write over any input, or to write one file twice."""
    # By file number, so that an archive's outputs are not each compared with every input.
    inputs = defaultdict(list)
    for path in {*other_inputs, *(path for job in jobs for path in job.inputs())}:
        if path and path.exists():
            inputs[path.stat().st_ino].append(path)
    for output, uses in Counter(path.resolve() for job in jobs for path in job.outputs()).items():
        if uses > 1:
            raise ConfigError(f"{output} is named for two outputs")
        if output.exists():
            check_not_input(output, inputs[output.stat().st_ino])


def output_names(videos: Sequence[Path]) -> list[str]:
    """A file name, less its suffix, for each recording: as much of its path as tells it from the others."""
    paths = [Path(os.path.normpath(video.absolute())) for video in videos]
    for depth in range(1, max(len(path.parts) for path in paths)):
        for last in attrgetter("stem"), attrgetter("name"):
            names = ["_".join([*path.parts[1:][-depth:-1], last(path)]) for path in paths]
            if len({name.casefold() for name in names}) == len(names):
                return names
    raise ConfigError("the same recording is named twice")
