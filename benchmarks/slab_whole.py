"""Whole simulated slabs through the shipped model: verdicts, the grinding list and the boundary."""

from collections import Counter

import numpy as np

from benchmarks.measuring import table
from millsight.core.geometry import Box
from millsight.evaluate.slab import finds
from millsight.formats.models import shipped_model
from millsight.simulate.slab import Slab
from millsight.simulate.slab_surface import MM_PER_PX
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector
from millsight.slab.method import Detector
from millsight.slab.results import SlabResult

SEED, SLABS = 1_800_000, 18
FAULTS = {"start": 2, "middle": 5, "edge": 5}
"""On every other slab. The rest are clean."""


def run() -> str:
    detector = open_detector(shipped_model("slab"))
    listed, verdicts, false_alarms, frames = Counter(), Counter(), 0, 0
    place_mm, size_mm, length_mm, boundary_mm = [], [], [], []
    for n in range(SLABS):
        slab = Slab(SEED + n, FAULTS if n % 2 else {}, cameras=n // 2 % 3 + 1)
        result = _inspected(slab, detector, boundary_mm)
        frames += slab.frame_count * len(slab.line.cameras)
        verdicts[bool(slab.faults), result.verdict.value] += 1
        length_mm.append((result.length_mm or np.nan) - slab.outline.length_px * MM_PER_PX)
        boxes = [
            (
                f.face,
                Box(*(round(mm / MM_PER_PX) for mm in (f.across_mm, f.along_mm, f.width_mm, f.length_mm))),
            )
            for f in result.faults
        ]
        false_alarms += sum(
            not any(f.face is face and finds(box, f.box) for f in slab.faults) for face, box in boxes
        )
        for fault in slab.faults:
            found = [box for face, box in boxes if face is fault.face and finds(box, fault.box)]
            listed[min(len(found), 2)] += 1
            for box in found[:1]:
                place_mm.append(MM_PER_PX * np.hypot(*np.subtract(box.centre, fault.box.centre)))
                size_mm += [
                    MM_PER_PX * (box.width - fault.box.width),
                    MM_PER_PX * (box.height - fault.box.height),
                ]

    def outcomes(faulty: bool) -> str:
        return ", ".join(
            f"{count} `{verdict}`" for (sort, verdict), count in verdicts.items() if sort == faulty
        )

    errors = {
        "Error in a fault's centre": place_mm,
        "Error in its length or width": size_mm,
        "Error in the slab's length": length_mm,
        "Error in the edge, by rows": np.concatenate(boundary_mm),
    }
    rows = [
        ("Clean slabs", outcomes(False)),
        ("Slabs with faults", outcomes(True)),
        ("Faults listed once; more than once; missed", f"{listed[1]}; {listed[2]}; {listed[0]}"),
        ("False alarms", false_alarms),
        *(
            (
                f"{name}: median; worst",
                "{:.1f} mm; {:.1f} mm".format(*np.nanquantile(np.abs(values), [0.5, 1])),
            )
            for name, values in errors.items()
        ),
    ]
    return table((f"Simulated: {SLABS} slabs of 10 m, {frames:,} frames", ""), rows)


def _inspected(slab: Slab, detector: Detector, boundary_mm: list[np.ndarray]) -> SlabResult:
    inspector = SlabInspector(detector, slab.line)
    inspector.begin("slab")
    for camera in slab.line.cameras:
        for n in range(slab.frame_count):
            window = slab.window(camera.name, n)
            boundary = inspector.inspect(slab.render(camera.name, n)[0], camera.name).boundary
            for side, edge in boundary.edges.items() if boundary else ():
                rows = np.arange(boundary.box.y, boundary.box.bottom)
                true = slab.outline.edges[side.opposite if camera.mirrored else side](window.y + rows)
                seen = window.right - 1 - edge[rows] if camera.mirrored else window.x + edge[rows]
                boundary_mm.append(MM_PER_PX * (seen - true))
    return inspector.finish()
