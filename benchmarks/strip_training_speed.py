"""The strip commands that read labelled stills, and the demo, beside the cost of decoding."""

from benchmarks.measuring import WORK, table
from benchmarks.strip_files_speed import DECODE, HEADER, cost, row
from benchmarks.strip_published import SEED, folder, stills

READ = "import cv2, pathlib, sys; [cv2.imread(p).shape for p in pathlib.Path(sys.argv[1]).rglob('frame_*')]"


def run() -> str:
    rows = []
    for name, count in ("few", 28), ("held-out", 278):
        labelled = *stills(name, SEED + 1, count), "--jobs", 1
        floor = cost("-c", READ, folder() / name)
        training = "--steps", 20, "--out", WORK / "strip-files" / "brief.zip"
        for command, *options in (
            ("evaluate",),
            ("train", *training),
            ("train", *training, "--method", "segmentation"),
        ):
            shown = " ".join([f"strip {command}", *options[len(training) :]])
            spent = cost("-m", "millsight", "strip", command, *labelled, *options)
            rows.append(row(f"`{shown}`, {count} stills", spent, floor))
    demo = cost("-m", "millsight", "demo", "--out", WORK / "demo")
    floor = cost("-c", DECODE, WORK / "demo" / "simulated-strip" / "video.mp4")
    return table(HEADER, [*rows, row("`demo`, most of it simulation", demo, floor)])
