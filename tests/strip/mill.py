"""A simulated camera that plays short stories to a gauge."""

from functools import cache

from millsight.core.geometry import Side
from millsight.core.signals import Signals
from millsight.simulate.strip_scene import FPS, Moment, Scene
from millsight.strip.gauge import StripGauge

ROLLING = Signals(strip_present=True, descaler=False, centering=False)
EMPTY = Signals(strip_present=False, descaler=False, centering=False)


@cache
def scene(seed=202, side=Side.BOTTOM, both_edges=False):
    return Scene(seed, side, both_edges)


@cache
def picture(of, moment):
    return of.render(moment)


class Camera:
    def __init__(self, of=None, change=lambda frame: frame, **settings):
        self.scene, self.change = of or scene(), change
        self.gauge = StripGauge(self.scene.settings.model_copy(update=settings))
        self.frame, self.skipped_s = 0, 0.0

    @property
    def time_s(self):
        return self.frame / FPS + self.skipped_s

    def show(self, frame, signals=ROLLING):
        measurement = self.gauge.measure(frame, self.time_s, signals)
        self.frame += 1
        return measurement

    def play(self, frames, signals=ROLLING, **state):
        """The same dozen moments again and again, since rendering costs more than measuring."""
        return [
            self.show(self.change(picture(self.scene, Moment(self.frame % 12 / FPS, **state))), signals)
            for _ in range(frames)
        ]

    def centre(self, **signals):
        self.play(24, Signals(True, False, True, **signals))
        return self
