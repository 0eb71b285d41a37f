"""The pass report: the trend against the limits, the time blind and why, and pictures."""

import itertools
import math
from array import array

import numpy as np
from numpy.typing import NDArray

from millsight.core.geometry import Picture
from millsight.report.page import Block, Facts, Gallery, Heading, Illustration, Table, new_plot, picture, plot
from millsight.report.strip_overlay import LEGEND, draw_measurement, reading
from millsight.strip.results import Measurement, Status
from millsight.strip.settings import StripSettings

TRENDS = {
    "error_mm": "Off centre (mm)",
    "angle_deg": "Angle (\N{DEGREE SIGN})",
    "centre_mm": "Centreline (mm)",
    "width_mm": "Width (mm)",
    "camber_mm": "Camber (mm)",
}
GAP_FRAMES = 10
"""A longer step between frames is a pause in the recording, of which nothing is known."""
SHADES = "tab:green", "tab:blue", "tab:purple", "tab:olive", "tab:cyan", "tab:pink", "tab:brown", "tab:orange"
NUMBERS = {status: status.number for status in Status}


class PassReport:
    """Collects a recording's measurements, in about 30 bytes a frame, and a few of its pictures."""

    def __init__(self, settings: StripSettings) -> None:
        self._settings = settings
        self._times, self._statuses = array("d"), array("B")
        self._trends = {name: array("f") for name in TRENDS}
        self._unit = "s"
        self._first_of: dict[Status, Illustration] = {}
        self._furthest: tuple[float, Picture, Measurement, str] | None = None

    def add(self, frame: Picture | None, measurement: Measurement) -> None:
        if measurement.time_s is None:
            self._unit, when = "frames", f"frame {len(self._times)}"
            self._times.append(len(self._times))
        else:
            when = f"{measurement.time_s:.2f} s"
            self._times.append(measurement.time_s)
        self._statuses.append(NUMBERS[measurement.status])
        for name, trend in self._trends.items():
            value = getattr(measurement, name)
            trend.append(math.nan if value is None else value)
        if frame is None:
            return
        if measurement.error_mm is None:
            if measurement.status not in self._first_of:
                self._first_of[measurement.status] = self._picture(frame, measurement, f"At {when}")
        elif self._furthest is None or abs(measurement.error_mm) > self._furthest[0]:
            self._furthest = abs(measurement.error_mm), frame, measurement, f"Furthest off centre, at {when}"

    def blocks(self) -> list[Block]:
        times, statuses = np.array(self._times), np.array(self._statuses)
        errors = np.array(self._trends["error_mm"])
        steps = np.diff(times)
        usual = np.median(steps) if len(steps) else 1
        gaps = np.flatnonzero(steps > GAP_FRAMES * usual)
        lengths = np.append(steps, usual)
        lengths[gaps] = usual
        unrecorded = {"Not recorded": self._duration((steps[gaps] - usual).sum())} if len(gaps) else {}
        blind = np.isin(statuses, [status.number for status in Status if status.blind])
        with_strip = statuses != Status.NO_STRIP.number

        def figures(frames: slice) -> dict[str, str]:
            measured, length = errors[frames][np.isfinite(errors[frames])], lengths[frames]
            limits = self._settings.limits
            return {
                "Measured": self._duration(length[np.isfinite(errors[frames])].sum()),
                "Blind": self._duration(length[blind[frames]].sum()),
                "Mean": f"{measured.mean():+.1f} mm" if len(measured) else "none",
                "Furthest": f"{measured[np.abs(measured).argmax()]:+.1f} mm" if len(measured) else "none",
                **{
                    f"Past {name} ({mm:g} mm)": self._duration(length[np.abs(errors[frames]) > mm].sum())
                    for name, mm in (("warning", limits.warning_mm), ("alarm", limits.alarm_mm))
                },
            }

        whole = figures(slice(None))
        passes = [
            (
                number,
                self._duration(times[frames.start]),
                self._duration(lengths[frames].sum()),
                *figures(frames).values(),
            )
            for number, frames in enumerate(_runs(with_strip), 1)
        ]
        pictures = [self._picture(*self._furthest[1:])] if self._furthest else []
        return [
            Facts(whole | unrecorded),
            self._trend(times, lengths, statuses, gaps),
            Heading("Passes"),
            Table(("Pass", "Start", "Length", *whole), passes),
            Heading("Time blind, and why"),
            self._blind_table(lengths, statuses) if blind.any() else "The gauge was never blind.",
            Heading("Pictures"),
            LEGEND,
            *pictures,
            Gallery(list(self._first_of.values())),
        ]

    def _blind_table(self, lengths: NDArray, statuses: NDArray) -> Table:
        rows = []
        for status in Status:
            if status.blind and (spells := [lengths[run].sum() for run in _runs(statuses == status.number)]):
                total, longest = self._duration(sum(spells)), self._duration(max(spells))
                rows.append((status.reason, status, total, len(spells), longest))
        return Table(("Why", "Status", "Time", "Spells", "Longest"), rows)

    def _trend(self, times: NDArray, lengths: NDArray, statuses: NDArray, gaps: NDArray) -> Illustration:
        shown = [
            name for name, trend in self._trends.items() if name == "error_mm" or np.isfinite(trend).any()
        ]
        heights = [3.0] + [1.1] * (len(shown) - 1)
        figure, axes = new_plot(
            len(shown), 1, 0.9 + sum(heights), sharex=True, squeeze=False, height_ratios=heights
        )
        for panel, name in zip(axes[:, 0], shown, strict=True):
            broken = (np.insert(values, gaps + 1, np.nan) for values in (times, self._trends[name]))
            panel.plot(*broken, ".-", color="black", linewidth=1, markersize=1)
            panel.set_ylabel(TRENDS[name])
        axes[-1, 0].set_xlabel("Time (s)" if self._unit == "s" else "Frame")
        top, limits = axes[0, 0], self._settings.limits
        for name, mm, colour in ("Warning", limits.warning_mm, "orange"), ("Alarm", limits.alarm_mm, "red"):
            top.axhline(mm, color=colour, linestyle="--", linewidth=1, label=name)
            top.axhline(-mm, color=colour, linestyle="--", linewidth=1)
        colours = itertools.cycle(SHADES)
        for status in Status:
            spans = [(times[run.start], lengths[run].sum()) for run in _runs(statuses == status.number)]
            if spans and status is not Status.OK:
                colour = "0.6" if status is Status.NO_STRIP else next(colours)
                style = {"color": colour, "alpha": 0.3, "linewidth": 0.5, "label": status.value}
                top.broken_barh(spans, (0, 1), transform=top.get_xaxis_transform(), **style)
        figure.legend(loc="outside upper center", ncols=8, frameon=False)
        return plot(figure, f"Positive is {self._positive()}. Where the trend is shaded there is no value.")

    def _positive(self) -> str:
        if self._settings.operator_side is None:
            return f"towards the {self._settings.strip_side.opposite} of the picture"
        return f"towards the {'operator' if self._settings.operator_sign > 0 else 'drive'} side"

    def _duration(self, length: float) -> str:
        return f"{length:.{2 if self._unit == 's' else 0}f} {self._unit}"

    def _picture(self, frame: Picture, measurement: Measurement, when: str) -> Illustration:
        drawn = draw_measurement(frame, self._settings, measurement, caption=False)
        return picture(drawn, f"{when}: {reading(measurement)}")


def _runs(flags: NDArray[np.bool_]) -> list[slice]:
    """The stretches in which `flags` is set."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, end) for start, end in changes.reshape(-1, 2)]
