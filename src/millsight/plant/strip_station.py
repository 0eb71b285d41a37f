"""One strip camera in the service: its results go to the PLC first, then to the alarms and the store."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from millsight.control.steering import Advice, AdviceStatus, StandSignals
from millsight.control.strip import Assessment, StripControl
from millsight.formats.config import write_settings
from millsight.plant import instruments
from millsight.plant.cameras.opening import Feed
from millsight.plant.outlets import Outlets
from millsight.plant.process import CameraProcess
from millsight.plant.settings import StripCameraSettings
from millsight.plant.strip_worker import GaugeSetup, Measured, StripWorker, TakeSetpoint
from millsight.plant.views import Preview, StripNow
from millsight.plant.worker import Send, Worker
from millsight.store.strip_log import StripLog
from millsight.strip.results import Measurement, Status
from millsight.strip.settings import CameraFile, StripSettings

TREND_POINTS = 7200
"""Two minutes at 60 frames a second."""
NO_DATA_EVERY_S = 0.1
START_GRACE_S = 2.0
"""From its process's first word, so that a camera that is only starting raises no blind alarm."""

NO_DATA = Measurement(None, Status.NO_DATA)
UNHEALTHY = (Status.NO_DATA, Status.FROZEN, Status.BLACK, Status.NO_SIGNALS)


@dataclass(frozen=True)
class _Commissioned:
    setup: GaugeSetup
    control: StripControl
    log: StripLog


class StripStation:
    """Thread-safe."""

    def __init__(self, camera: StripCameraSettings, provider: str, outlets: Outlets) -> None:
        self.name, self.config = camera.name, camera.config
        self.process = CameraProcess(
            camera.name, self._job, self._receive, outlets.metrics.restarts.labels(camera.name).inc
        )
        self._camera, self._outlets = camera, outlets
        self.model = instruments.strip_model(camera, provider)
        self._lock = threading.Lock()
        self._commissioned: _Commissioned | None = None
        self._signals = outlets.tags.strip_signals(self.name)
        self._last: tuple[Measured, Assessment] | None = None
        self._preview: Preview | None = None
        self._trend: deque[tuple[float, Measurement]] = deque(maxlen=TREND_POINTS)
        self._assessed_at = -math.inf
        self._no_data_due_at = math.inf
        self._dropped = outlets.metrics.dropped.labels(self.name)
        self._delay_s = outlets.metrics.delay_s.labels(self.name)
        outlets.metrics.error_mm.labels(self.name).set_function(self._error_mm)
        if settings := instruments.strip_settings(camera):
            self._use(settings, save=False)

    @property
    def settings(self) -> StripSettings | None:
        """None until the camera has been commissioned."""
        return self._commissioned.setup.settings if self._commissioned else None

    def now(self) -> StripNow:
        problem = self.process.problem or (None if self.settings else f"{self.config} does not exist yet")
        last = self._last
        age_s = time.monotonic() - last[0].taken_at if last else None
        if last is None or age_s is None or age_s > self._camera.stale_after_s:
            advice = Advice(AdviceStatus.BLIND if self._camera.steering.enabled else AdviceStatus.OFF)
            return StripNow(NO_DATA, age_s, advice, None, self._signals, problem or NO_DATA.status.reason)
        result, assessment = last
        status = result.measurement.status
        problem = status.reason if status in UNHEALTHY else None
        advice, time_to_guide_s = assessment.advice, assessment.time_to_guide_s
        return StripNow(result.measurement, age_s, advice, time_to_guide_s, result.signals, problem)

    def preview(self) -> Preview | None:
        return self._preview

    def trend(self, seconds: float) -> list[tuple[float, Measurement]]:
        since_s = time.time() - seconds
        return [point for point in self._trend.copy() if point[0] >= since_s]

    def configure(self, settings: StripSettings) -> None:
        """Save `settings` as the camera's `camera.toml`, and measure with a new gauge from the next frame."""
        if preview := self._preview:
            settings.check_fits(preview.width, preview.height)
        self._use(settings, save=True)

    def take_setpoint(self) -> None:
        self.process.send(TakeSetpoint())

    def tick(self) -> None:
        """Pass on the PLC's signals, and report a camera that has stopped."""
        self.process.watch()
        if (signals := self._outlets.tags.strip_signals(self.name)) != self._signals:
            self._signals = signals
            self.process.send(signals)
        with self._lock:
            now = time.monotonic()
            if self._no_data_due_at == math.inf and (self.process.heard or self.process.problem):
                self._no_data_due_at = now + START_GRACE_S
            if self._commissioned and now > self._no_data_due_at:
                self._no_data_due_at = now + NO_DATA_EVERY_S
                self._report(self._commissioned, NO_DATA, signals, now)

    def _use(self, settings: StripSettings, save: bool) -> None:
        control = instruments.strip_control(self._camera, settings, self.model)
        used, replayed = instruments.as_replayed(self._camera, settings)
        if save:
            write_settings(self.config, CameraFile(strip=settings))
        store = self._outlets.store
        setup = GaugeSetup(store.add_setup(self.model.digest, used), used, self.model, replayed)
        with self._lock:
            self._outlets.alarms.clear(self.name)
            log = store.strip_log(
                self.name, setup.id, settings.operator_sign if settings.operator_side else None
            )
            self._commissioned = _Commissioned(setup, control, log)
            self._no_data_due_at = max(self._no_data_due_at, time.monotonic() + self._camera.stale_after_s)
            self._last = None
            self.process.send(setup)

    def _job(self) -> Callable[[Send], Worker]:
        setup = self._commissioned.setup if self._commissioned else None
        feed = Feed(self._camera.source, setup.settings.bit_depth if setup else None)
        return partial(StripWorker, feed, setup, self._signals)

    def _receive(self, message: object) -> None:
        with self._lock:
            commissioned = self._commissioned
            if isinstance(message, Preview):
                self._preview = message
                if commissioned:
                    commissioned.log.add_picture(message.time, message.jpeg)
            elif isinstance(message, Measured) and commissioned and message.setup_id == commissioned.setup.id:
                assessment = self._report(
                    commissioned, message.measurement, message.signals, message.taken_at
                )
                self._last = message, assessment
                self._no_data_due_at = message.taken_at + self._camera.stale_after_s
                self._delay_s.observe(time.monotonic() - message.taken_at)
                self._outlets.metrics.frames.labels(self.name, message.measurement.status).inc()
                self._dropped.inc(message.dropped)

    def _report(
        self, commissioned: _Commissioned, measurement: Measurement, signals: StandSignals, taken_at: float
    ) -> Assessment:
        self._assessed_at = max(self._assessed_at, taken_at)
        assessment = commissioned.control.update(measurement, signals, self._assessed_at)
        self._outlets.tags.publish_strip(
            self.name, measurement, assessment, taken_at, self._camera.stale_after_s
        )
        at_s = time.time()
        if self._trend and 0 <= self._trend[-1][0] - at_s < 0.001:  # Windows' clock ticks every 16 ms.
            at_s = self._trend[-1][0] + 0.0001
        commissioned.log.add(at_s, measurement, signals.coil_id)
        for event in assessment.events:
            self._outlets.alarms.apply(self.name, event, signals.coil_id)
        self._trend.append((at_s, measurement))
        return assessment

    def _error_mm(self) -> float:
        error_mm = self.now().measurement.error_mm
        return math.nan if error_mm is None else error_mm
