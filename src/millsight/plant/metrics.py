"""What the service counts, for Prometheus."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

DELAY_BUCKETS_S = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)


class Metrics:
    """`parts` gives the problem, or None, of each camera, link and the store."""

    def __init__(self, parts: Callable[[], dict[str, str | None]]) -> None:
        self._parts = parts
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.registry.register(self)
        self.frames = self._counter("frames", "Frames through an instrument", "camera", "status")
        self.dropped = self._counter("dropped_frames", "Frames skipped, lost or damaged", "camera")
        self.restarts = self._counter("restarts", "Restarts of a camera's process", "camera")
        self.alarms = self._counter("alarms", "Alarms raised", "source", "kind")
        self.slabs = self._counter("slabs", "Slab verdicts reported", "verdict")
        self.store_waiting = Gauge(
            "millsight_store_waiting_rows", "Rows that are not in the database yet", registry=self.registry
        )
        self.store_lost = Gauge(
            "millsight_store_lost_rows", "Rows that never will be", registry=self.registry
        )
        self.error_mm = Gauge(
            "millsight_error_mm", "The strip's offset; NaN unless ok", ["camera"], registry=self.registry
        )
        self.delay_s = Histogram(
            "millsight_result_delay_seconds",
            "From a decoded frame to its result",
            ["camera"],
            buckets=DELAY_BUCKETS_S,
            registry=self.registry,
        )

    def collect(self) -> Iterator[GaugeMetricFamily]:
        up = GaugeMetricFamily("millsight_up", "1 while a part works", labels=["part"])
        for part, problem in self._parts().items():
            up.add_metric([part], problem is None)
        yield up

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"millsight_{name}", meaning, labels, registry=self.registry)
