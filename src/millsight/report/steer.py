"""The plot of a steering trial."""

from pathlib import Path

from millsight.formats.files import atomic
from millsight.report.page import new_plot
from millsight.simulate.stand import Mill, Track
from millsight.simulate.stand_operator import REACTION_S


def write_plot(path: Path, mill: Mill, open_loop: Track, operator: Track, controlled: Track) -> None:
    """The file's suffix gives its format."""
    figure, (offsets, tilts) = new_plot(2, height_in=6, sharex=True, height_ratios=(2, 1))
    for name, colour, track in (
        ("No control", "#777777", open_loop),
        (f"Best-tuned operator, {1000 * REACTION_S:.0f} ms reaction", "#d55e00", operator),
        ("Millsight", "#0072b2", controlled),
    ):
        times_s = [time_s - mill.step_at_s for time_s in track.times_s]
        outcome = f"guide at {times_s[-1]:.1f} s" if track.touched_guide else f"peak {track.peak_mm:.0f} mm"
        offsets.plot(times_s, track.offsets_mm, color=colour, label=f"{name}: {outcome}")
        tilts.plot(times_s, track.tilts_mm, color=colour)
        if track.touched_guide:
            offsets.plot(times_s[-1], track.offsets_mm[-1], "X", color=colour, markersize=9, zorder=3)
    for side in (-1, 1):
        offsets.axhline(side * mill.guide_mm, color="black", linewidth=1)
    offsets.set(
        title=f"Simulation: a tilt error of {mill.tilt_error_mm:g} mm appears at 0 s",
        ylabel="Offset between the side guides (mm)",
    )
    tilts.set(xlabel="Time (s)", ylabel="Tilt applied (mm)")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    with atomic(path) as temporary:
        figure.savefig(temporary)
