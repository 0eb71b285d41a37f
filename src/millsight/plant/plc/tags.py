"""The one table of tags. Every link lays its data out from it, and the documented map is made from it.

A tag's place follows from its position, so new tags are appended.
"""

import math
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from millsight.control.alarms import AlarmKind
from millsight.control.steering import AdviceStatus
from millsight.strip.results import Status

Value = bool | int | float | str
Values = Mapping[str, Value | None]

BLOCK_REGISTERS = 100
BLOCK_BYTES = 64
MAX_BLOCKS = 200
"""Of each kind: what fits in Modbus's 65,536 registers."""
WORD_MAX = 0xFFFF


@dataclass(frozen=True)
class TagType:
    name: str
    python: type
    code: str
    """For `struct`."""
    absent: Value
    """What stands for no value where a protocol has no quality."""
    opcua: str


WORD = TagType("word", int, "H", 0, "UInt16")
FLAG = TagType("flag", bool, "H", False, "Boolean")
REAL = TagType("real", float, "f", math.nan, "Float")
TEXT = TagType("text", str, "32s", "", "String")


@dataclass(frozen=True, eq=False)
class Tag:
    name: str
    type: TagType
    unit: str
    meaning: str

    @property
    def size(self) -> int:
        return struct.calcsize(self.type.code)

    def filled(self, value: Value | None) -> Value:
        return self.type.absent if value is None else self.type.python(value)

    def unpack(self, data: bytes, offset: int) -> Value:
        (value,) = struct.unpack_from(">" + self.type.code, data, offset)
        if isinstance(value, bytes):
            return value.partition(b"\0")[0].decode(errors="replace")
        return self.type.python(value)


class Layout:
    """Tags end to end, high byte first."""

    def __init__(self, *tags: Tag) -> None:
        self.tags = tags
        self.offsets: dict[Tag, int] = {}
        self.size = 0
        for tag in tags:
            self.offsets[tag] = self.size
            self.size += tag.size
        self._block = struct.Struct(f">{''.join(tag.type.code for tag in tags)}{BLOCK_BYTES - self.size}x")

    def pack(self, values: Values) -> bytes:
        """A whole block, with zeros after the last tag."""
        filled = [tag.filled(values.get(tag.name)) for tag in self.tags]
        return self._block.pack(*[value.encode() if isinstance(value, str) else value for value in filled])

    def unpack(self, data: bytes) -> dict[str, Value]:
        return {tag.name: tag.unpack(data, offset) for tag, offset in self.offsets.items()}


class SlabCameraStatus(IntEnum):
    """Numbered like the strip statuses that they resemble."""

    NO_DATA = Status.NO_DATA.number
    OK = Status.OK.number
    NO_SLAB = Status.NO_STRIP.number
    NOT_INSPECTED = Status.OBSCURED.number
    NO_SIGNALS = Status.NO_SIGNALS.number


VERDICTS = ("none", "pass", "grind", "incomplete")
ADVICE_STATUSES = tuple(AdviceStatus)
ALARM_BITS = tuple(kind for kind in AlarmKind if kind is not AlarmKind.SLAB_TO_GRIND)


def _numbered(names: Iterable[tuple[int, str]]) -> str:
    return ", ".join(f"{number} {name}" for number, name in names)


HEARTBEAT = Tag("heartbeat", WORD, "", "Counts the frames processed, and wraps")
AGE = Tag("age_ms", WORD, "ms", f"Since the last frame processed; stops at {WORD_MAX}")
PLC_HEARTBEAT = Tag("plc_heartbeat", WORD, "", "Any value that the PLC keeps changing")


@dataclass(frozen=True)
class BlockKind:
    title: str
    first_register: int
    results: Layout
    signals: Layout = field(default_factory=Layout)


STRIP = BlockKind(
    "Strip camera",
    0,
    results=Layout(
        HEARTBEAT,
        Tag("status", WORD, "", _numbered(enumerate(Status))),
        Tag("error_mm", REAL, "mm", "Off centre, positive away from strip_side. Only with status 1"),
        AGE,
        Tag("alarms", WORD, "", "Bit " + _numbered(enumerate(ALARM_BITS))),
        Tag("uncertainty_mm", REAL, "mm", "One standard deviation of error_mm"),
        Tag("centre_mm", REAL, "mm", "The centreline's offset, if both edges are in view"),
        Tag("measured_width_mm", REAL, "mm", "If both edges are in view"),
        Tag("camber_mm", REAL, "mm", "If both edges are in view and the speed is known"),
        Tag("angle_deg", REAL, "°", "The edge's angle to its direction at the setpoint"),
        Tag("time_to_guide_s", REAL, "s", "Only while the strip is heading for a side guide"),
        Tag("advice_mm", REAL, "mm", "Advised tilt, positive to open the operator side. Only if advising"),
        Tag("advice_status", WORD, "", _numbered(enumerate(ADVICE_STATUSES))),
    ),
    signals=Layout(
        PLC_HEARTBEAT,
        Tag("strip_present", FLAG, "", "Strip is under the camera"),
        Tag("descaler", FLAG, "", "The descaler is on"),
        Tag("centering", FLAG, "", "The side guides hold the strip centred"),
        Tag("width_mm", REAL, "mm", "The strip's width"),
        Tag("speed_m_s", REAL, "m/s", "Positive while the strip under the camera runs into the stand"),
        Tag("tilt_mm", REAL, "mm", "The tilt reference in use, signed like advice_mm"),
        Tag("coil_id", TEXT, "", "The coil being rolled"),
        Tag("force_mn", REAL, "MN", "The roll force, for steering"),
        Tag("exit_thickness_mm", REAL, "mm", "The thickness after the stand, for steering"),
    ),
)

SLAB_LINE = BlockKind(
    "Slab line",
    MAX_BLOCKS * BLOCK_REGISTERS,
    results=Layout(
        Tag("slabs", WORD, "", "Counts the verdicts given, and wraps"),
        Tag("verdict", WORD, "", "Of the last slab: " + _numbered(enumerate(VERDICTS))),
        Tag("uninspected_mm", REAL, "mm", "How much of it was not seen"),
        Tag("age_s", WORD, "s", f"Since the verdict; stops at {WORD_MAX}"),
        Tag("faults", WORD, "", "How many faults it has"),
        Tag("verdict_slab_id", TEXT, "", "The slab that the verdict is about"),
    ),
    signals=Layout(
        PLC_HEARTBEAT,
        Tag("slab_present", FLAG, "", "A slab is under the cameras"),
        Tag("slab_id", TEXT, "", "That slab's name"),
    ),
)

SLAB_CAMERA = BlockKind(
    "Slab camera",
    2 * MAX_BLOCKS * BLOCK_REGISTERS,
    results=Layout(
        HEARTBEAT,
        Tag("status", WORD, "", _numbered((status, status.name.lower()) for status in SlabCameraStatus)),
        AGE,
    ),
)


@dataclass(frozen=True, eq=False)
class Block:
    """The tags of one strip camera, slab line or slab camera."""

    name: str
    kind: BlockKind
    register: int
    """Where it starts in Modbus."""
    byte: int
    """Where it starts in an S7 data block and in the telegram."""
    signals: tuple[Tag, ...]
    """The signals that this plant supplies."""

    def path(self, tag: Tag) -> str:
        return f"{self.name}.{tag.name}"
