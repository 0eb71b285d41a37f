"""Our slab method against the published one, on simulated frames that neither was trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measuring import WORK, command, table
from millsight.core.progress import progress
from millsight.evaluate.slab import ScoredFrame, fault_scores
from millsight.formats.models import Model, read_model, shipped_model
from millsight.simulate.slab_files import simulated_frames
from millsight.slab.detectors import open_detector
from millsight.slab.inspector import SlabInspector

FOLDER = WORK / "slab-simulated"
TEST_SEED = 2_100_000
KINDS = ("start", "middle", "edge")
EACH_KIND, CLEAN = 300, 5000
FRAMES_A_SLAB = 160
ALLOWED = 3
"""False alarms in all the frames together, which is 0.06% of the clean ones."""


def run() -> str:
    models = {
        "The demo model": shipped_model("slab"),
        "`network`, from 51 faulty frames": read_model(trained("network")),
        "`gabor-svm`, from the same": read_model(trained("gabor-svm")),
    }
    _score([model for model in models.values() if not _record(model).exists()])
    columns = [_figures(model) for model in models.values()]
    return table(
        ("Simulated", *models), ((title, *(column[title] for column in columns)) for title in columns[0])
    )


def trained(method: str) -> Path:
    path = FOLDER / f"{method}.zip"
    if not (FOLDER / "index.csv").exists():
        command("simulate", "slab", "--out", FOLDER, "--faulty", 51, "--clean", 200, "--seed", 7, "--jobs", 1)
    if not path.exists():
        options = "--labels", FOLDER / "masks", "--method", method, "--out", path, "--jobs", 1
        command("slab", "train", FOLDER / "images", *options)
    return path


def _record(model: Model) -> Path:
    return FOLDER / f"{model.digest}.npz"


def _score(models: list[Model]) -> None:
    """Render the test frames once for all the models, and record each one's scores."""
    inspectors = [SlabInspector(open_detector(model)) for model in models]
    scored: list[list[ScoredFrame]] = [[] for _ in models]
    counts = dict.fromkeys(KINDS, EACH_KIND) | {None: CLEAN}
    for frame in progress(simulated_frames(TEST_SEED, counts) if models else [], "scoring"):
        picture, faults = frame.load()
        truth = tuple(replace(fault, mask=None) for fault in faults)
        for frames, inspector in zip(scored, inspectors, strict=True):
            frames.append(ScoredFrame(truth, replace(inspector.inspect(picture), boundary=None)))
    for model, frames in zip(models, scored, strict=True):
        verdicts = [frame.result.verdict.value for frame in frames]
        np.savez(_record(model), *fault_scores(frames), verdicts)


def _figures(model: Model) -> dict[str, object]:
    with np.load(_record(model)) as record:
        best, kinds, false, verdicts = record.values()
    manifest = model.manifest
    strict = np.nextafter(np.sort(np.append(false, np.zeros(ALLOWED + 1)))[-ALLOWED - 1], 1)
    flagged = (verdicts[-CLEAN:] == "fault").sum()
    alarms = (false >= manifest["threshold"]).sum()

    def found(threshold: float) -> dict[str, str]:
        return {kind: f"{np.mean(best[kinds == kind] >= threshold):.1%}" for kind in KINDS}

    return {
        **{f"At {ALLOWED} false alarms: {kind} faults found": share for kind, share in found(strict).items()},
        f"At {ALLOWED} false alarms: faults missed, of {len(best)}": int((best < strict).sum()),
        "At its own threshold: start, middle and edge faults found": ", ".join(
            found(manifest["threshold"]).values()
        ),
        "At its own threshold: false alarms a slab": f"{FRAMES_A_SLAB * alarms / len(verdicts):.2f}",
        "At its own threshold: clean frames flagged": f"{flagged / CLEAN:.2%}",
        "The bound that training gave for that": f"{manifest['training']['false_alarms']['bound']:.2%}",
        "Frames not inspected": (verdicts == "not_inspected").sum(),
    }
