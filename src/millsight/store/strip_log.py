"""One strip camera's record: its measurements, cut into passes, and its last seconds of pictures."""

import uuid
from collections import deque
from dataclasses import dataclass, field

from millsight.store import schema
from millsight.store.database import Database
from millsight.store.writer import Writer
from millsight.strip.results import Measurement, Status

IDLE = {Status.NO_STRIP, Status.NO_DATA}
"""Repeats of these say nothing new, so they are kept only every `RECORD_EVERY_S`."""
NO_SIGN_OF_STRIP = IDLE | {Status.NO_SIGNALS, Status.FROZEN, Status.BLACK}
RECORD_EVERY_S = 0.5
TICK_S = 0.001
"""A coarse clock, such as Windows', gives two frames one time. The time is the key, so one is moved on."""
PASS_GAP_S = 10.0
"""A pass ends after this long without a sign of strip."""
MAX_PASS_S = 3600.0
"""Endless rolling is cut into passes of this length."""

VALUES = [column.name for column in schema.measurements.columns if not column.primary_key]


@dataclass
class Pass:
    """A row of `passes`. `mean_mm` and `peak_mm` are signed like `error_mm`."""

    camera: str
    coil: str | None
    at_s: float
    end_s: float
    operator_sign: int | None
    setup_id: str
    frames: int = 0
    measured: int = 0
    blind: int = 0
    mean_mm: float | None = None
    peak_mm: float | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def add(self, at_s: float, measurement: Measurement) -> None:
        self.end_s = at_s
        self.frames += 1
        self.blind += measurement.status.blind
        if (error_mm := measurement.error_mm) is not None:
            self.measured += 1
            mean_mm = self.mean_mm or 0.0
            self.mean_mm = mean_mm + (error_mm - mean_mm) / self.measured
            self.peak_mm = max(self.peak_mm or 0.0, error_mm, key=abs)


class StripLog:
    """Fed by one thread, in order. No call waits for the disk or the database."""

    def __init__(
        self,
        camera: str,
        setup_id: str,
        operator_sign: int | None,
        database: Database,
        writer: Writer,
        pictures_s: float,
    ) -> None:
        self.camera = camera
        self.setup_id = setup_id
        self._operator_sign = operator_sign
        self._writer = writer
        self._upsert_pass = database.upsert(schema.passes)
        self._pictures_s = pictures_s
        self._pictures: deque[tuple[float, bytes]] = deque()
        self._pass: Pass | None = None
        self._status: Status | None = None
        self._kept_s = self._pass_saved_s = self._strip_seen_s = 0.0

    def add(self, at_s: float, measurement: Measurement, coil_id: str | None = None) -> None:
        if 0 <= self._kept_s - at_s < TICK_S:
            at_s = self._kept_s + 1e-6
        self._follow_pass(at_s, measurement, coil_id)
        status = measurement.status
        if status in IDLE and status is self._status and 0 <= at_s - self._kept_s < RECORD_EVERY_S:
            return
        self._status, self._kept_s = status, at_s
        values = {name: getattr(measurement, name) for name in VALUES}
        self._writer.add_measurement({"camera": self.camera, "at_s": at_s, **values})

    def add_picture(self, at_s: float, jpeg: bytes) -> None:
        self._pictures.append((at_s, jpeg))
        while abs(at_s - self._pictures[0][0]) > self._pictures_s:
            self._pictures.popleft()

    def pictures(self, start_s: float, end_s: float) -> list[tuple[float, bytes]]:
        return [picture for picture in self._pictures.copy() if start_s <= picture[0] <= end_s]

    def end_pass(self) -> None:
        if ended := self._pass:
            self._pass = None
            self._save(ended)

    def _follow_pass(self, at_s: float, measurement: Measurement, coil_id: str | None) -> None:
        if (current := self._pass) and (
            measurement.status is Status.NO_STRIP
            or (coil_id and current.coil and coil_id != current.coil)
            or at_s - self._strip_seen_s > PASS_GAP_S
            or not current.end_s <= at_s <= current.at_s + MAX_PASS_S
        ):
            self.end_pass()
        if measurement.status not in NO_SIGN_OF_STRIP:
            self._strip_seen_s = at_s
            self._pass = self._pass or Pass(self.camera, None, at_s, at_s, self._operator_sign, self.setup_id)
        if current := self._pass:
            current.coil = current.coil or coil_id
            current.add(at_s, measurement)
            if abs(at_s - self._pass_saved_s) >= RECORD_EVERY_S:
                self._save(current)

    def _save(self, pass_: Pass) -> None:
        self._pass_saved_s = pass_.end_s
        self._writer.add(self._upsert_pass, vars(pass_).copy())
