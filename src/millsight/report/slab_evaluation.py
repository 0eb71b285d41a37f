"""The report of `slab evaluate`: the rates, and the ROC curve with the threshold on it."""

from collections.abc import Mapping
from typing import Any

from millsight.evaluate.slab import Rate
from millsight.report import page

RATES = {
    "true_detection_rate": "Faulty frames flagged",
    "false_detection_rate": "Clean frames flagged",
    "candidate_recall": "Faults that were candidates",
    "recall": "Faults found",
    "precision": "Precision",
}


def evaluation_blocks(figures: Mapping[str, Any], roc: list[dict[str, float]]) -> list[page.Block]:
    facts = {
        "Frames": str(figures["frames"]),
        "Not inspected": str(figures["not_inspected"]),
        "Threshold": f"{figures['threshold']:.3g}",
        "False alarms": str(figures["false_alarms"]),
    }
    rows = [[title, Rate(**figures[name])] for name, title in RATES.items()]
    rows += [[f"Faults found: {kind}", Rate(**rate)] for kind, rate in figures["recall_by_kind"].items()]
    blocks: list[page.Block] = [page.Facts(facts), page.Table(["", "With its 95% interval"], rows)]
    if roc:
        figure, axes = page.new_plot(height_in=4.5)
        names = "false_detection_rate", "true_detection_rate"
        axes.plot(*([0, *(100 * point[name] for point in roc)] for name in names))
        axes.plot(
            *(100 * figures[name]["value"] for name in names), "o", label="At the threshold", clip_on=False
        )
        axes.set(xlabel="Clean frames flagged (%)", ylabel="Faulty frames flagged (%)", xlim=(0, 100))
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xticks([0, 0.5, 1, 3, 10, 30, 100], ["0", "0.5", "1", "3", "10", "30", "100"])
        axes.legend(loc="lower right")
        blocks.append(page.plot(figure, f"ROC curve by frames. The area under it is {figures['auroc']:.3f}."))
    return blocks
