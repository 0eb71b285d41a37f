"""The PLC map, from the table of tags."""

from benchmarks.measuring import table
from millsight.plant.plc.tags import BLOCK_REGISTERS, SLAB_CAMERA, SLAB_LINE, STRIP


def run() -> str:
    parts = []
    for kind in (STRIP, SLAB_LINE, SLAB_CAMERA):
        start = f"{kind.first_register} + {BLOCK_REGISTERS} n".removeprefix("0 + ")
        parts += [f"### {kind.title}", f"{kind.title} n, counted from 0, starts at Modbus register {start}."]
        for layout, what, register in (
            (kind.results, "Result", "Input"),
            (kind.signals, "Signal", "Holding"),
        ):
            rows = [
                (f"`{tag.name}`", _span(at // 2, tag.size // 2), at, tag.type.name, tag.unit, tag.meaning)
                for tag, at in layout.offsets.items()
            ]
            if rows:
                parts.append(table((what, f"{register} register", "Byte", "Type", "Unit", "Meaning"), rows))
    return "\n\n".join(parts)


def _span(first: int, count: int) -> str:
    return str(first) if count == 1 else f"{first}-{first + count - 1}"
