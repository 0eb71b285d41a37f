"""A recording on the commissioning page."""

import itertools
import logging
import threading
from pathlib import Path

from millsight.core.errors import InputError, MillsightError
from millsight.core.signals import Signals
from millsight.formats.config import read_settings, write_settings
from millsight.formats.files import MEGABYTE
from millsight.formats.images import encode_image
from millsight.formats.models import Model
from millsight.formats.signals.log import SignalLog, read_signal_log, signal_names
from millsight.formats.signals.settings import SignalLogSettings
from millsight.formats.video import Recording
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Measurement
from millsight.strip.settings import CameraFile, StripSettings
from millsight.web.benches.bench import Bench, Still

log = logging.getLogger(__name__)

MAX_MB = 300
"""Past this, only every second frame is held, then every fourth, and so on."""


class RecordingBench(Bench):
    """Decodes once, in the background: not every container can seek to a frame."""

    live = False

    def __init__(self, recording: Recording, config: Path, model: Model, log_file: Path | None) -> None:
        self.model = model
        self.settings = read_settings(config, CameraFile).strip if config.exists() else None
        self._recording, self._config = recording, config
        self._stills: list[Still] = []
        self._log_file: Path | None = None
        self._log: tuple[SignalLogSettings, SignalLog] | None = None
        self._run: tuple[StripSettings, dict[int, Measurement]] | None = None
        if log_file:
            self.open_log(log_file, log_file.name)
        self.loading = True
        self._loader = threading.Thread(target=self._load, daemon=True)
        self._loader.start()

    def save(self, settings: StripSettings) -> Path:
        settings.check_fits(self._recording.width, self._recording.height)
        write_settings(self._config, CameraFile(strip=settings))
        self.settings = settings
        return self._config.absolute()

    def stills(self) -> list[Still]:
        return self._stills.copy()

    def signals(self, still: Still, settings: SignalLogSettings) -> Signals | None:
        if self._log_file is None or still.time_s is None:
            return None
        if (known := self._log) is None or known[0] != settings:
            try:
                known = self._log = settings, read_signal_log(self._log_file, settings)
            except MillsightError as error:
                raise InputError(str(error).replace(str(self._log_file), str(self.log_name))) from None
        return known[1].at(still.time_s)

    def in_sequence(self, still: Still, settings: StripSettings) -> Measurement | None:
        run = self._run
        return run[1].get(still.number) if run and run[0] == settings else None

    def run(self, settings: StripSettings) -> dict[int, Measurement]:
        """Measure every picture in order. A newer run ends this one."""
        gauge, results = StripGauge(settings, self.model), dict[int, Measurement]()
        self._run = run = settings, results
        for still in itertools.takewhile(lambda _: self._run is run, self.stills()):
            signals = self.signals(still, settings.signals)
            results[still.number] = gauge.measure(still.picture(), still.time_s, signals)
        return results

    def open_log(self, path: Path, name: str) -> None:
        try:
            self.columns = signal_names(path, self.settings.signals if self.settings else SignalLogSettings())
        except MillsightError as error:
            raise InputError(str(error).replace(str(path), name)) from None
        self._log_file, self.log_name, self._log, self._run = path, name, None, None

    def close(self) -> None:
        self.loading, self._run = False, None
        self._loader.join()

    def _load(self) -> None:
        step, size = 1, 0
        try:
            for frame in itertools.takewhile(lambda _: self.loading, self._recording):
                if frame.picture is not None and frame.number % step == 0:
                    jpeg = encode_image(frame.picture, ".jpg")
                    self._stills.append(Still(frame.number, frame.time_s, jpeg))
                    size += len(jpeg)
                if size > MAX_MB * MEGABYTE:
                    step *= 2
                    self._stills = [still for still in self._stills if still.number % step == 0]
                    size = sum(len(still.jpeg) for still in self._stills)
        finally:
            self.loading = False
        for problem in self._recording.problems:
            log.warning("%s", problem)
