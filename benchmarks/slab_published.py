"""The published slab method on simulated frames, at the paper's sizes."""

from benchmarks.measuring import table
from millsight.batch.slab_scoring import score_frames
from millsight.evaluate.slab import figures, frame_scores, rate
from millsight.simulate.slab_files import simulated_frames
from millsight.training.slab_gabor import train

TRAINING_SEED, TEST_SEED = 700_000, 1_700_000
MORE_FAULTY = 278
"""22 faulty frames say little, so the held-out ones are made up to 300."""


def run() -> str:
    model = train(simulated_frames(TRAINING_SEED, {"edge": 51, None: 1391}))
    scored = score_frames(simulated_frames(TEST_SEED, {None: 597, "edge": 22 + MORE_FAULTY}), model)
    faulty, clean = frame_scores(scored)
    rows = [("The paper's, real", rate(21, 22), rate(8, 597), "")]
    for name, threshold in model.manifest["operating_points"].items():
        flagged = (rate(int((s >= threshold).sum()), len(s)) for s in (faulty[:22], clean, faulty))
        rows.append((f"Ours, simulated: {name}", *flagged))
    result, training = figures(scored, model.manifest["threshold"]), model.manifest["training"]
    header = "Held out", "Faulty frames flagged", "Clean frames flagged", "With 278 more faulty frames"
    return (
        f"{table(header, rows)}\n\n"
        f"AUROC {result['auroc']:.3f}. "
        f"Faults that had a candidate: {result['candidate_recall']['hits']} of 300. "
        f"Candidates a training frame: {training['candidates'] / training['frames']:.1f} (the paper: 1.4). "
        f"The search chose C = {training['C']:g} and sigma = {training['sigma']:g}."
    )
