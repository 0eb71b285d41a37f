"""What the driver of a simulated stand sees: the truth, the real gauge, or a quick echo of the gauge."""

from dataclasses import replace

from millsight.core.signals import Signals
from millsight.formats.models import Model
from millsight.simulate.strip_scene import FPS, Moment, Scene
from millsight.strip.gauge import StripGauge
from millsight.strip.results import Measurement, Status

CENTERING_S = 1.0
CENTERING, ROLLING = Signals(True, False, True), Signals(True, False, False)


def perfect_camera(moment: Moment) -> Measurement:
    if moment.whiteout:
        return Measurement(moment.time_s, Status.OBSCURED)
    return Measurement(moment.time_s, Status.OK, moment.offset_mm)


class GaugeCamera:
    """The real gauge on rendered frames, for one pass. It learns its setpoint between the guides first."""

    def __init__(self, scene: Scene, model: Model) -> None:
        self._scene, self._gauge = scene, StripGauge(scene.settings, model)
        self._errors: list[Measurement] = []
        for frame in range(round(CENTERING_S * FPS)):
            self._gauge.measure(scene.render(Moment(frame / FPS)), frame / FPS, CENTERING)

    def __call__(self, moment: Moment) -> Measurement:
        moment = replace(moment, time_s=moment.time_s + CENTERING_S)
        measurement = self._gauge.measure(self._scene.render(moment), moment.time_s, ROLLING)
        self._errors.append(_moved(measurement, -moment.offset_mm))
        return measurement

    @property
    def blind_share(self) -> float:
        return sum(seen.error_mm is None for seen in self._errors) / len(self._errors)

    def echo(self, moment: Moment) -> Measurement:
        """The truth with the errors and gaps of that pass, repeated. For searches, as it draws nothing."""
        if moment.whiteout:
            return perfect_camera(moment)
        return _moved(self._errors[round(moment.time_s * FPS) % len(self._errors)], moment.offset_mm)


def _moved(measurement: Measurement, by_mm: float) -> Measurement:
    error_mm = None if measurement.error_mm is None else measurement.error_mm + by_mm
    return Measurement(measurement.time_s, measurement.status, error_mm, measurement.uncertainty_mm)
