"""One slab's report: its verdict, its map, and the grinding list with a picture of each fault."""

import base64

import jinja2

from millsight.report import page
from millsight.slab.results import SlabFault, SlabResult
from millsight.slab.settings import Face

MAP_WIDTH_PX = 1000
TALLEST_FACE_PX = 260
MOST_CROPS = 200
"""More would only make the page too large to open. The list is always whole."""


def slab_blocks(result: SlabResult) -> list[page.Block]:
    facts = {
        "Verdict": result.verdict.value,
        "Faults": str(len(result.faults)),
        "Length": _mm(result.length_mm),
        "Not inspected": _mm(result.uninspected_mm),
        "Threshold": f"{result.threshold:.3g}",
    }
    blocks: list[page.Block] = [page.Facts(facts)]
    if result.reasons:
        blocks.append(page.Table(["Why it is incomplete"], [[reason] for reason in result.reasons]))
    if result.seen:
        blocks.append(slab_map(result))
    if result.faults:
        header = ["No.", "Face", "Edge", "Kind", "From the head", "From the edge", "Length", "Width", "Score"]
        rows = [_row(number, fault) for number, fault in enumerate(result.faults, 1)]
        crops = [
            page.picture(fault.crop, f"{number}: {fault.kind}, {fault.face} face, camera {fault.camera}")
            for number, fault in enumerate(result.faults[:MOST_CROPS], 1)
        ]
        blocks += [page.Heading("Grinding list"), page.Table(header, rows), page.Gallery(crops)]
    return blocks


def slab_map(result: SlabResult) -> page.Illustration:
    """Each face to scale, with the head at the left and the line's left side at the bottom."""
    patches = (*result.seen, *result.uninspected)
    start_mm, end_mm = min(p.along_mm for p in patches), max(p.end_mm for p in patches)
    left_mm, right_mm = min(p.across_mm for p in patches), max(p.right_mm for p in patches)
    scale = min(MAP_WIDTH_PX / (end_mm - start_mm), TALLEST_FACE_PX / (right_mm - left_mm))
    step_mm = next((step for step in (100, 200, 500, 1000, 2000) if step * scale >= 60), end_mm)
    templates = jinja2.Environment(loader=jinja2.PackageLoader("millsight.report"), autoescape=True)
    drawing = templates.get_template("slab_map.svg").render(
        result=result,
        faces=[face for face in Face if any(patch.face is face for patch in patches)],
        x=lambda along_mm: round((along_mm - start_mm) * scale, 1),
        y=lambda across_mm: round((right_mm - across_mm) * scale, 1),
        scale=scale,
        width=MAP_WIDTH_PX,
        height=round((right_mm - left_mm) * scale),
        ticks_mm=range(0, int(end_mm) + 1, int(step_mm)),
    )
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
    return page.Illustration(
        source, "Both faces as seen from above, head at the left. Grey: inspected. Hatched: not inspected."
    )


def _row(number: int, fault: SlabFault) -> list[object]:
    sizes = map(_mm, (fault.from_head_mm, fault.from_edge_mm, fault.length_mm, fault.width_mm))
    return [number, fault.face, fault.edge, fault.kind, *sizes, f"{fault.score:.2f}"]


def _mm(length_mm: float | None) -> str:
    return "unknown" if length_mm is None else f"{length_mm:.0f} mm"
