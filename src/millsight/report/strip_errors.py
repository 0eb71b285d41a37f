"""The published paper's plots of an estimate against its truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from millsight.evaluate.strip import Comparison
from millsight.report.page import Block, Heading, Table, new_plot, plot

HISTOGRAM_BINS = 41


def error_blocks(comparison: Comparison, figures: Mapping[str, Any]) -> list[Block]:
    return [
        Heading(comparison.subject),
        error_plot(comparison),
        Table(("Figure", "Value"), list(figures.items())),
    ]


def error_plot(comparison: Comparison) -> Block:
    """The estimate against the truth, their absolute difference, and a histogram of the differences."""
    figure, (both, absolute, histogram) = new_plot(3, height_in=7)
    both.plot(comparison.truth, color="0.6", linewidth=2.5, label="Truth")
    both.plot(comparison.estimate, ".", color="tab:blue", markersize=3, label="Estimate")
    both.set(xlabel="Frame", ylabel=f"{comparison.subject} ({comparison.unit})")
    both.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    absolute.sharex(both)
    absolute.plot(np.abs(comparison.estimate - comparison.truth), ".-", markersize=2, linewidth=0.7)
    absolute.set(xlabel="Frame", ylabel=f"Absolute difference ({comparison.unit})", ylim=(0, None))
    histogram.hist(comparison.differences, HISTOGRAM_BINS)
    histogram.set(xlabel=f"Estimate less truth ({comparison.unit})", ylabel="Frames")
    return plot(figure, f"{comparison.subject}: the estimate against the truth, and their difference.")
