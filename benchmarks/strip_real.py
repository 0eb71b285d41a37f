"""The parts of the strip gauge that real pictures can check: shake removal, and the edge in stills."""

import cv2
import numpy as np

from benchmarks.measuring import data, table
from millsight.core.geometry import Box, Picture, Side
from millsight.formats.images import read_image
from millsight.formats.video import open_recording
from millsight.strip.gauge import StripGauge
from millsight.strip.method import Pose, Region
from millsight.strip.settings import StripSettings
from millsight.strip.shake import ShakeTracker

ROAD = StripSettings(
    mm_per_px=1, strip_side=Side.RIGHT, edge_roi=Box(150, 20, 150, 200), reference_roi=Box(10, 90, 100, 130)
)
STILLS = [
    ("plate.png", "far edge of a dull red slab", Side.BOTTOM, Box(100, 280, 1700, 360)),
    ("plate.png", "near edge, above its grey side", Side.TOP, Box(100, 600, 1700, 380)),
    ("Scanner.png", "near edge of a red plate, from low down", Side.TOP, Box(270, 372, 120, 40)),
    ("slab_2.png", "far edge of a cold slab", Side.BOTTOM, Box(80, 130, 450, 65)),
]


def followed(first: Picture, frame: Picture, points: np.ndarray) -> np.ndarray:
    """Where optical flow finds the points in `frame`; NaN where it cannot find its way back."""
    there = cv2.calcOpticalFlowPyrLK(first, frame, points, None, winSize=(31, 31))[0]
    back = cv2.calcOpticalFlowPyrLK(frame, first, there, None, winSize=(31, 31))[0]
    return np.where(np.linalg.norm(back - points, axis=1, keepdims=True) < 0.5, there, np.nan)


def shake() -> str:
    frames = [f.picture for f in open_recording(data() / "footage" / "camera_shake" / "traffic.avi")]
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    inside = np.zeros_like(greys[0])
    ROAD.edge_roi.crop(inside)[:] = 1
    points = cv2.goodFeaturesToTrack(greys[0], 60, 0.03, 8, mask=inside)[:, 0]
    tracker, before, after = ShakeTracker(ROAD), [], []
    for number, (frame, grey) in enumerate(zip(frames, greys, strict=True)):
        pose = tracker.find_pose(frame, number / 30)
        if isinstance(pose, Pose):
            seen = (followed(greys[0], grey, points) - ROAD.edge_roi.centre) @ (1, 1j)
            before.append(seen)
            after.append((seen - complex(pose.shift_x_px, pose.shift_y_px)) * np.exp(-1j * pose.turn_rad))
    rows = []
    for name, places in ("Before", np.array(before)), ("After", np.array(after)):
        astray_px = np.abs(places - np.nanmean(places, 0))
        rows.append((name, *(f"{np.nanpercentile(astray_px, share):.2f}" for share in (50, 90))))
    header = f"Real shake: {len(points)} fixed points, {len(after)} of {len(frames)} frames registered"
    return table((header, "Median motion (px)", "90% (px)"), rows)


def strongest_step_px(picture: Picture, region: Region, edge_px: float, slope: float) -> float:
    """The row or column, within 8 px, where the colour along a line of that slope changes fastest."""
    along = np.arange(region.size[0]) - region.size[0] / 2
    rows = edge_px + np.arange(-8.5, 9, 0.5)
    x, y = np.broadcast_arrays(*region.point(rows[:, None] + slope * along, along))
    profile = cv2.remap(picture, np.float32(x), np.float32(y), cv2.INTER_LINEAR).mean(1)
    return rows[1 + np.linalg.norm(profile[2:] - profile[:-2], axis=1).argmax()]


def stills() -> str:
    rows = []
    for name, subject, side, box in STILLS:
        picture = read_image(data() / "footage" / "mill_stills" / name)
        seen = StripGauge(StripSettings(mm_per_px=1, strip_side=side, edge_roi=box)).measure(picture, None)
        if seen.edge_px is None:
            rows.append((f"`{name}`: {subject}", f"`{seen.status}`", ""))
        else:
            step_px = strongest_step_px(picture, Region(box, side), seen.edge_px, seen.slope)
            rows.append((f"`{name}`: {subject}", f"{seen.edge_px:.1f}", f"{abs(step_px - seen.edge_px):.1f}"))
    return table(("Real still", "`edge_px`, or why not", "From the strongest step near it (px)"), rows)


def run() -> str:
    return f"{shake()}\n\n{stills()}"
