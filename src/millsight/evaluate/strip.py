"""A strip gauge's results against the truth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millsight.core.errors import InputError
from millsight.formats.text_tables import read_table
from millsight.strip.results import Status

GROSS_MM = 10.0
GATED_PHASES = [Status.NO_STRIP.value, Status.DESCALING.value, Status.CENTERING.value]

Series = NDArray[np.float64]


@dataclass(frozen=True)
class Comparison:
    """An estimate beside its truth, frame by frame. Either is NaN where there is none."""

    subject: str
    unit: str
    estimate: Series
    truth: Series

    @property
    def differences(self) -> Series:
        """Estimate less truth, where there are both."""
        differences = self.estimate - self.truth
        return differences[np.isfinite(differences)]


def error_figures(differences: Series, unit: str) -> dict[str, float | None]:
    """The size of the errors. As in the paper, `std` is the spread of their absolute values."""
    statistics: dict[str, Any] = {
        "mae": np.mean,
        "std": np.std,
        "median": np.median,
        "p99": lambda sizes: np.percentile(sizes, 99, method="inverted_cdf"),
        "max": np.max,
    }
    sizes = np.abs(differences)
    return {f"{name}_{unit}": float(of(sizes)) if len(sizes) else None for name, of in statistics.items()}


def share(hits: float, total: float) -> float | None:
    return float(hits / total) if total else None


def score_results(results_path: Path, truth_path: Path) -> tuple[dict[str, Any], Comparison]:
    """Score a results table against a table of `frame`, `error_mm` and, optionally, `phase`."""
    results = read_table(
        results_path, {"frame": int, "status": str, "error_mm": float, "uncertainty_mm": float}
    )
    truth = read_table(truth_path, {"frame": int, "error_mm": float, "phase": str}, optional=("phase",))
    for path, table in (results_path, results), (truth_path, truth):
        if table.is_empty():
            raise InputError(f"{path}: has no rows")
        if table["frame"].null_count() or table["frame"].is_duplicated().any():
            raise InputError(f"{path}: every row needs a frame number of its own")
    if missing := truth.join(results, on="frame", how="anti").height:
        raise InputError(f"{results_path}: lacks {missing} of the {truth.height} frames in {truth_path}")
    rows = truth.join(results, on="frame", suffix="_measured").sort("frame")

    ok = (rows["status"].fill_null("") == Status.OK.value).to_numpy()
    measured = np.where(ok, rows["error_mm_measured"].to_numpy(), np.nan)
    comparison = Comparison("Positioning error", "mm", measured, rows["error_mm"].to_numpy())
    misses = np.abs(comparison.estimate - comparison.truth)
    twice_sigma = 2 * rows["uncertainty_mm"].to_numpy()
    if "phase" in rows.columns:
        phase = rows["phase"].fill_null("").str.to_lowercase().to_numpy()
        rolling, gated = phase == "rolling", np.isin(phase, GATED_PHASES)
    else:
        rolling, gated = np.isfinite(comparison.truth), np.isnan(comparison.truth)
    figures = {
        "frames": rows.height,
        "compared": len(comparison.differences),
        **error_figures(comparison.differences, "mm"),
        "gross": int((misses > GROSS_MM).sum()),
        "coverage": share((ok & rolling).sum(), rolling.sum()),
        "within_2_sigma": share(
            int((misses <= twice_sigma).sum()), int(np.isfinite(misses + twice_sigma).sum())
        ),
        "misgated": int((ok & gated).sum()),
    }
    return figures, comparison
