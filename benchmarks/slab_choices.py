"""What each choice that the scarfing paper leaves open does to the candidates, one change at a time."""

import numpy as np

from benchmarks.measuring import table
from millsight.evaluate.slab import finds
from millsight.simulate.slab_files import simulated_frames
from millsight.slab.gabor_candidates import GaborSettings, find_suspects
from millsight.slab.view import View

SEED = 800_000
UNREDUCED = {"cell_mm": 0.25}
FRAMES = {"edge": 200, "middle": 60, "start": 60}
CHANGES = {
    "edge": [
        *({}, UNREDUCED, {"cell_mm": 1.0, "wavelength_mm": 4.0, "sigma_mm": 1.3}),
        *({"wavelength_mm": 5.0, "sigma_mm": 1.5}, {"gamma": 2.0}, {"gamma": 0.5}),
        *({"k_low": 0.5}, {"k_low": 3.0}, {"k_high": 3.0}, {"k_high": 10.0}, {"turn_deg": 15.0}),
        *({"shortest_mm": 3.0}, {"shortest_mm": 8.0}, {"smallest_mm2": 25.0}),
        *({"margin_mm": 0.0}, {"margin_mm": 4.0}, {"edge_reach_mm": 70.0}),
    ],
    "middle": [{}, UNREDUCED, {"k_high": 8.0}, {"k_high": 40.0}, {"shortest_mm": 14.0}],
    "start": [{}, UNREDUCED, {"k_high": 10.0}, {"narrowest_break_mm": 12.0}],
}


def run() -> str:
    rows = []
    for kind, changes in CHANGES.items():
        counts = np.zeros((len(changes), 2), int)
        for frame in simulated_frames(SEED, {kind: FRAMES[kind]}):
            picture, [fault] = frame.load()
            view = View(picture)
            for n, change in enumerate(changes):
                boxes = [suspect.box for suspect in find_suspects(view, _changed(kind, change), [kind])]
                elsewhere = sum(not box.intersection(fault.box) for box in boxes)
                counts[n] += any(finds(box, fault.box) for box in boxes), elsewhere
        for change, (found, others) in zip(changes, counts, strict=True):
            text = ", ".join(f"`{name}` {value:g}" for name, value in change.items()) or "**as chosen**"
            rows.append((kind, text, f"{found} of {FRAMES[kind]}", f"{others / FRAMES[kind]:.1f}"))
    return table(("Detector", "Change", "Faults with a candidate", "Other candidates a frame"), rows)


def _changed(kind: str, change: dict[str, float]) -> GaborSettings:
    values = GaborSettings().model_dump()
    for name, value in change.items():
        (values if name in values else values[kind])[name] = value
    return GaborSettings(**values)
