"""The present value of every tag. The instruments publish here, and the links read.

Nothing here waits: a publisher swaps in one frozen record, and age and expiry are worked out on reading.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from millsight.control.steering import AdviceStatus, StandSignals
from millsight.control.strip import Assessment
from millsight.core.errors import ConfigError
from millsight.plant.plc.settings import SignalSettings
from millsight.plant.plc.tags import (
    ADVICE_STATUSES,
    ALARM_BITS,
    BLOCK_BYTES,
    BLOCK_REGISTERS,
    MAX_BLOCKS,
    PLC_HEARTBEAT,
    SLAB_CAMERA,
    SLAB_LINE,
    STRIP,
    VERDICTS,
    WORD_MAX,
    Block,
    BlockKind,
    SlabCameraStatus,
    Value,
    Values,
)
from millsight.strip.results import Measurement, Status

STRIP_VALID_S = 0.15
"""Leaves a link's cycle and the network 50 ms to show a dead camera at the PLC within 200 ms."""
_NOTHING_YET = ("status", "verdict", "alarms", "advice_status")


@dataclass(frozen=True)
class SlabSignals:
    """What the mill says about a slab line. A signal that the plant does not supply is None."""

    slab_present: bool | None = None
    slab_id: str | None = None
    stale: bool = False


@dataclass(frozen=True)
class TagRow:
    """One tag as a wiring check shows it."""

    block: str
    tag: str
    direction: Literal["in", "out"]
    value: Value | None
    unit: str
    address: str
    meaning: str


@dataclass(frozen=True)
class _Published:
    values: Values = field(default_factory=dict)
    expired: Values = field(default_factory=lambda: dict.fromkeys(_NOTHING_YET, 0))
    """What is left of `values` after `expires_at`."""
    expires_at: float = -math.inf
    count: int = 0
    counted_at: float = -math.inf


@dataclass(frozen=True)
class _Received:
    values: Values = field(default_factory=dict)
    beat_at: float = -math.inf


class LiveTags:
    """Every block of a plant: its strip cameras, then its slab lines, then their cameras."""

    def __init__(
        self, settings: SignalSettings, strips: Sequence[str], slab_lines: Mapping[str, Sequence[str]]
    ) -> None:
        self._timeout_s = settings.timeout_s
        self.blocks: list[Block] = []
        self._add(STRIP, strips, settings.strip if settings.source else ())
        self._add(SLAB_LINE, list(slab_lines), settings.slab if settings.source else ())
        self._add(SLAB_CAMERA, [f"{line}.{name}" for line in slab_lines for name in slab_lines[line]], ())
        for name, uses in Counter(block.name for block in self.blocks).items():
            if uses > 1:
                raise ConfigError(f"two cameras or lines are named {name}: the PLC could not tell them apart")
        self.by_name = {block.name: block for block in self.blocks}
        self.signalled = [block for block in self.blocks if block.signals]
        self.on_publish: Callable[[Block], object] = lambda block: None
        self._published = dict.fromkeys(self.blocks, _Published())
        self._received = dict.fromkeys(self.blocks, _Received())

    def publish_strip(
        self,
        name: str,
        measurement: Measurement,
        assessment: Assessment,
        taken_at: float,
        valid_for_s: float = STRIP_VALID_S,
    ) -> None:
        """`taken_at` is the frame's arrival on `time.monotonic`. The result expires by itself."""
        advice = assessment.advice
        alarms = sum(1 << ALARM_BITS.index(kind) for kind in assessment.alarms)
        values = {
            "status": measurement.status.number,
            "error_mm": measurement.error_mm,
            "alarms": alarms,
            "uncertainty_mm": measurement.uncertainty_mm,
            "centre_mm": measurement.centre_mm,
            "measured_width_mm": measurement.width_mm,
            "camber_mm": measurement.camber_mm,
            "angle_deg": measurement.angle_deg,
            "time_to_guide_s": assessment.time_to_guide_s,
            "advice_mm": advice.tilt_mm,
            "advice_status": ADVICE_STATUSES.index(advice.status),
        }
        idle = AdviceStatus.OFF if advice.status is AdviceStatus.OFF else AdviceStatus.BLIND
        expired = {"status": 0, "alarms": alarms, "advice_status": ADVICE_STATUSES.index(idle)}
        processed = measurement.status not in (Status.NO_DATA, Status.FROZEN)
        self._publish(name, values, expired, taken_at + valid_for_s, taken_at if processed else None)

    def publish_slab_camera(
        self, line: str, camera: str, status: SlabCameraStatus, valid_for_s: float
    ) -> None:
        """Say `OK` or `NOT_INSPECTED` after each frame. The status expires by itself."""
        now = time.monotonic()
        processed_at = now if status in (SlabCameraStatus.OK, SlabCameraStatus.NOT_INSPECTED) else None
        values = {"status": status.value}
        self._publish(f"{line}.{camera}", values, {"status": 0}, now + valid_for_s, processed_at)

    def publish_slab(
        self, line: str, slab_id: str, verdict: str, faults: int, uninspected_mm: float | None
    ) -> None:
        """A finished slab. Its verdict stands, beside its name, until the next."""
        values = {
            "verdict": VERDICTS.index(verdict),
            "uninspected_mm": uninspected_mm,
            "faults": min(faults, WORD_MAX),
            "verdict_slab_id": slab_id.encode(errors="replace").decode(),  # A folder's name may not be UTF-8.
        }
        self._publish(line, values, values, math.inf, time.monotonic())

    def withdraw(self) -> None:
        """Expire every result now."""
        for block in self.blocks:
            self._published[block] = replace(self._published[block], expires_at=-math.inf)

    def results(self, block: Block) -> Values:
        """A block's results at this moment. Look them up with `get`: one that has no value may be absent."""
        now, last = time.monotonic(), self._published[block]
        values = last.values if now <= last.expires_at else last.expired
        age_s = max(0.0, now - last.counted_at)
        if block.kind is SLAB_LINE:
            return {**values, "slabs": last.count, "age_s": int(min(age_s, WORD_MAX))}
        return {**values, "heartbeat": last.count, "age_ms": int(min(1000 * age_s, WORD_MAX))}

    def packed(self, blocks: Sequence[Block]) -> bytearray:
        """The results of these blocks, end to end."""
        return bytearray().join(block.kind.results.pack(self.results(block)) for block in blocks)

    def receive(self, block: Block, values: Values) -> None:
        """Take signals from the PLC. None is a signal of bad quality."""
        last = self._received[block]
        merged = {**last.values, **values}
        # A halted PLC still answers with its last values, so only a change is a sign of life.
        before, after = last.values.get(PLC_HEARTBEAT.name), merged.get(PLC_HEARTBEAT.name)
        beat = before is not None and after is not None and after != before
        self._received[block] = _Received(merged, time.monotonic() if beat else last.beat_at)

    def forget_signals(self, blocks: Sequence[Block]) -> None:
        """Their link has failed. A heartbeat that moved during the outage is no sign of life after it."""
        self._received.update(dict.fromkeys(blocks, _Received()))

    def strip_signals(self, name: str) -> StandSignals:
        signals = self._signals(self.by_name[name])
        for size in ("width_mm", "force_mn", "exit_thickness_mm"):
            if signals.get(size, 1) <= 0:  # PLCs send 0 between strips.
                del signals[size]
        return StandSignals(**signals)

    def slab_signals(self, line: str) -> SlabSignals:
        return SlabSignals(**self._signals(self.by_name[line]))

    def signal_problem(self) -> str | None:
        """Why some block's signals are stale, if they are."""
        problems = (self._problem(block, self._received[block]) for block in self.signalled)
        return "; ".join(filter(None, problems)) or None

    def rows(self) -> list[TagRow]:
        rows = []
        for block in self.blocks:
            kind, results, received = block.kind, self.results(block), self._received[block].values
            for tag, offset in kind.results.offsets.items():
                address = f"input register {block.register + offset // 2}, byte {block.byte + offset}"
                value = _known(results.get(tag.name))
                rows.append(TagRow(block.name, tag.name, "out", value, tag.unit, address, tag.meaning))
            fresh = self._problem(block, self._received[block]) is None
            for tag in block.signals:
                offset = kind.signals.offsets[tag]
                address = f"holding register {block.register + offset // 2}, byte {block.byte + offset}"
                value = _known(received.get(tag.name)) if fresh or tag is PLC_HEARTBEAT else None
                rows.append(TagRow(block.name, tag.name, "in", value, tag.unit, address, tag.meaning))
        return rows

    def _add(self, kind: BlockKind, names: Sequence[str], supplied: Sequence[str]) -> None:
        if len(names) > MAX_BLOCKS:
            raise ConfigError(f"the PLC map has room for {MAX_BLOCKS} {kind.title.lower()}s")
        wanted = {PLC_HEARTBEAT.name, *supplied} if supplied else set()
        signals = tuple(tag for tag in kind.signals.tags if tag.name in wanted)
        for number, name in enumerate(names):
            register = kind.first_register + number * BLOCK_REGISTERS
            self.blocks.append(Block(name, kind, register, len(self.blocks) * BLOCK_BYTES, signals))

    def _publish(
        self, name: str, values: Values, expired: Values, expires_at: float, counted_at: float | None
    ) -> None:
        block = self.by_name[name]
        last = self._published[block]
        if counted_at is None:
            count, counted_at = last.count, last.counted_at
        else:
            count = (last.count + 1) & WORD_MAX
        self._published[block] = _Published(values, expired, expires_at, count, counted_at)
        self.on_publish(block)

    def _signals(self, block: Block) -> dict[str, Any]:
        received = self._received[block]
        if self._problem(block, received):
            return {"stale": True}
        values = {tag.name: _known(received.values[tag.name]) for tag in block.signals[1:]}
        return {name: value for name, value in values.items() if value is not None}

    def _problem(self, block: Block, received: _Received) -> str | None:
        if missing := [tag.name for tag in block.signals if received.values.get(tag.name) is None]:
            return f"the PLC gives no value for {', '.join(missing)} of {block.name}"
        if block.signals and time.monotonic() - received.beat_at > self._timeout_s:
            return f"{block.path(PLC_HEARTBEAT)} is not changing"
        return None


def _known(value: Value | None) -> Value | None:
    """The value, or None for the blank text and NaN by which a PLC says that it has none."""
    if isinstance(value, str):
        return value.strip() or None
    return value if value is not None and math.isfinite(value) else None
