"""Both instruments, with their shipped models, on simulated input whose truth is known."""

import logging
from pathlib import Path
from typing import Any

from millsight.batch import strip
from millsight.batch.slab_judge import Judge
from millsight.batch.strip_replay import Footage
from millsight.core.errors import ConfigError
from millsight.core.geometry import Box, Side
from millsight.evaluate.slab import finds
from millsight.evaluate.strip import GROSS_MM, score_results
from millsight.formats.models import shipped_model
from millsight.report.page import Block, Facts, Heading, picture, write_page
from millsight.report.slab import slab_blocks
from millsight.report.slab_overlay import overlay
from millsight.report.strip_errors import error_plot
from millsight.report.strip_pass import PassReport
from millsight.simulate.slab import Slab
from millsight.simulate.slab_surface import MM_PER_PX
from millsight.simulate.strip_scene import Scene
from millsight.simulate.strip_trial import write_trial
from millsight.slab.results import SlabFault

# Neither shipped model was trained on these.
STRIP_SEED, SLAB_SEED = 1003, 1_000_000
SLAB_FAULTS, SLAB_LENGTH_MM = {"start": 1, "middle": 1, "edge": 2}, 2500
FRAMES_SHOWN = 3

log = logging.getLogger(__name__)

Outcome = tuple[dict[str, Any], list[Block]]
"""The figures to print, and the part of the report."""


def run_demo(out: Path) -> dict[str, Any]:
    """Write `report.html`, and the strip's clip and results, into `out`."""
    if out.exists() and not out.is_dir():
        raise ConfigError(f"{out} is a file: --out names a folder")
    strip_figures, strip_part = _strip(out / "simulated-strip")
    slab_figures, slab_part = _slab()
    opening = "Everything here is simulated, so the truth is known. Neither model has seen this mill before."
    write_page(out / "report.html", "Millsight demo", [opening, *strip_part, *slab_part])
    return {"strip": strip_figures, "slab": slab_figures, "report": str((out / "report.html").absolute())}


def _strip(folder: Path) -> Outcome:
    log.info("Simulating a pass of hot strip")
    scene = Scene(STRIP_SEED, Side.BOTTOM)
    write_trial(folder, STRIP_SEED, scene=scene)
    log.info("Measuring it")
    job = strip.Job(Footage(folder / "video.mp4", folder / "signals.csv"), folder / "results.csv")
    report = PassReport(scene.settings)
    strip.measure(
        scene.settings, shipped_model("strip"), job, [lambda frame, seen: report.add(frame.picture, seen)]
    )
    figures, comparison = score_results(job.table, folder / "truth.csv")
    facts = {
        "Mean error": f"{figures['mae_mm']:.2f} mm",
        "Largest error": f"{figures['max_mm']:.1f} mm",
        f"Frames over {GROSS_MM:g} mm wrong": str(figures["gross"]),
        "Rolling frames measured": f"{figures['coverage']:.1%}",
        "One pixel": f"{scene.settings.mm_per_px:.2f} mm",
    }
    return {name: figures[name] for name in ("frames", "mae_mm", "gross", "coverage")}, [
        Heading("Strip gauge", level=1),
        "A shaking camera watches the edge of a glowing strip through steam. The side guides centre the "
        "strip, it wanders as it is rolled, the descaler fires, and it leaves and returns. The gauge says "
        "how far the strip is off centre in each frame, or why it cannot.",
        *report.blocks(),
        Heading("Against the truth"),
        Facts(facts),
        error_plot(comparison),
    ]


def _slab() -> Outcome:
    log.info("Simulating and inspecting a slab")
    slab = Slab(SLAB_SEED, SLAB_FAULTS, SLAB_LENGTH_MM)
    inspector = Judge(shipped_model("slab"), slab.line).inspector()
    inspector.begin("demo")
    frames: list[Block] = []
    for camera in slab.line.cameras:
        for number in range(slab.frame_count):
            frame = slab.render(camera.name, number)[0]
            seen = inspector.inspect(frame, camera.name)
            if seen.faults and len(frames) < FRAMES_SHOWN:
                frames.append(picture(overlay(frame, seen), f"Camera {camera.name}, frame {number}"))
    result = inspector.finish()
    hits = {
        (true_number, number)
        for true_number, true in enumerate(slab.faults)
        for number, fault in enumerate(result.faults)
        if fault.face is true.face and finds(_on_slab(fault), true.box)
    }
    found = len({true_number for true_number, _ in hits})
    false_alarms = len(result.faults) - len({number for _, number in hits})
    figures = {"verdict": result.verdict.value, "faults": len(slab.faults), "found": found}
    return figures | {"false_alarms": false_alarms}, [
        Heading("Slab inspector", level=1),
        "Four line-scan cameras watch a slab leave the scarfing machine. The inspector tells its faults "
        "from the scale and scratches that look like them, and lists where to grind.",
        *slab_blocks(result),
        Heading("Against the truth"),
        Facts({"Faults found": f"{found} of {len(slab.faults)}", "False alarms": str(false_alarms)}),
        *frames,
    ]


def _on_slab(fault: SlabFault) -> Box:
    """A reported fault in the pixels in which the simulator places its own."""
    sizes_mm = fault.across_mm, fault.along_mm, fault.width_mm, fault.length_mm
    return Box(*(round(mm / MM_PER_PX) for mm in sizes_mm))
