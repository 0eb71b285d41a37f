"""Training `gabor-svm`: candidates from every frame, a search over C and sigma, and operating points."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from sklearn.metrics import average_precision_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from millsight.batch.jobs import Workers, run
from millsight.core.errors import ConfigError, InputError, MillsightError
from millsight.core.progress import progress
from millsight.evaluate.slab import LabelledFrame, Scores, finds, reaching
from millsight.formats.config import parse_settings
from millsight.formats.models import Model
from millsight.slab.gabor_candidates import GaborSettings, find_suspects
from millsight.slab.gabor_features import NAMES
from millsight.slab.gabor_svm import GRAPH, METHOD, GaborManifest, decisions, scores_of
from millsight.slab.results import ScarfingKind
from millsight.slab.view import View
from millsight.training.slab_threshold import false_alarm_bound

FOLDS = 5
C_VALUES = (1.0, 3.0, 10.0, 30.0, 100.0)
SIGMAS = (2.5, 5.0, 10.0, 20.0)
"""In standard deviations. Two points of 29 standardised features lie about 7 apart."""

MOST_HARMLESS = 4000
"""The SVM is fitted on no more harmless candidates than this, drawn at random, as its cost is quadratic."""

PARITY_TOLERANCE = 1e-2
ML_DOMAIN = "ai.onnx.ml"

FAULT, HARMLESS, NEITHER = 1, 0, -1
"""A candidate is neither if it lies on a fault that a larger one stands for."""


@dataclass(frozen=True)
class Sample:
    """One frame's candidates."""

    features: NDArray[np.float32]
    kinds: list[ScarfingKind]
    labels: NDArray[np.int64]
    faults: int
    found: int
    """How many of its faults have a candidate."""


@dataclass(frozen=True)
class _Table:
    """Every frame's candidates, a row each."""

    features: NDArray[np.float32]
    labels: NDArray[np.int64]
    frame: NDArray[np.int64]
    drawn: NDArray[np.bool_]
    """The rows that the SVM is fitted on."""


def train(
    frames: Sequence[LabelledFrame],
    mm_per_px: float = 0.25,
    seed: int = 0,
    operating_point: str = "balanced",
    workers: Workers | None = None,
) -> Model:
    """A model from all of `frames`. Its thresholds come from scores on groups that each fit did not see."""
    settings = parse_settings({"mm_per_px": mm_per_px}, GaborSettings, METHOD)
    samples = []
    for sample in run(partial(sample_frame, settings), frames, workers or Workers(1), "Finding candidates"):
        if isinstance(sample, InputError):
            raise sample
        samples.append(sample)
    return fit(samples, [frame.group for frame in frames], settings, seed, operating_point)


def sample_frame(settings: GaborSettings, frame: LabelledFrame) -> Sample:
    picture, truth = frame.load()
    suspects = find_suspects(View(picture), settings)
    labels, found = np.full(len(suspects), HARMLESS), 0
    for fault in truth:
        shared = [(n, part) for n, s in enumerate(suspects) if (part := s.box.intersection(fault.box))]
        labels[[n for n, _ in shared if labels[n] == HARMLESS]] = NEITHER
        finders = {n: part.area for n, part in shared if finds(suspects[n].box, fault.box)}
        # A fault labelled with a detector's name teaches only that detector.
        own = [n for n in finders if fault.kind == suspects[n].kind or fault.kind not in tuple(ScarfingKind)]
        labels[sorted(own, key=finders.__getitem__)[-1:]] = FAULT
        found += bool(finders)
    features = np.array([s.row for s in suspects], np.float32).reshape(-1, len(NAMES) + len(ScarfingKind))
    return Sample(features, [s.kind for s in suspects], labels, len(truth), found)


def fit(
    samples: Sequence[Sample], groups: Sequence[str], settings: GaborSettings, seed: int, operating_point: str
) -> Model:
    rng = np.random.default_rng(seed)
    met = Counter(
        kind for s in samples for kind, label in zip(s.kinds, s.labels, strict=True) if label == FAULT
    )
    kinds = tuple(kind for kind in ScarfingKind if met[kind])
    table = _table(samples, kinds, rng)
    fold = _folds(table, groups, rng)
    searched = {
        pair: _out_of_fold(table, fold, *pair, table.drawn)
        for pair in progress(list(itertools.product(C_VALUES, SIGMAS)), "Searching C and sigma")
    }
    truth = table.labels[table.drawn]
    c, sigma = max(searched, key=lambda pair: average_precision_score(truth, searched[pair]))
    scores = scores_of(_out_of_fold(table, fold, c, sigma, np.ones(len(fold), bool)))

    is_faulty = np.array([sample.faults > 0 for sample in samples])
    on_fault, elsewhere = (
        _worst(scores, table, rows, len(samples))
        for rows in (table.labels != HARMLESS, table.labels == HARMLESS)
    )
    faulty, clean = on_fault[is_faulty], elsewhere[~is_faulty]
    points = operating_points(faulty, clean if len(clean) else elsewhere)
    threshold = points[operating_point]
    summary: dict[str, Any] = {
        "frames": len(samples),
        "faults": sum(sample.faults for sample in samples),
        "faults_with_a_candidate": sum(sample.found for sample in samples),
        "candidates": len(table.labels),
        "detectors": [kind.value for kind in kinds],
        "C": c,
        "sigma": sigma,
        "operating_point": operating_point,
        "cross_validated": {
            name: f"{reaching(faulty, t)} of {len(faulty)} faulty frames flagged, "
            f"and {reaching(clean, t)} of {len(clean)} clean ones"
            for name, t in points.items()
        },
    }
    if len(clean):
        summary["false_alarms"] = false_alarm_bound(
            clean, list(itertools.compress(groups, ~is_faulty)), threshold
        )
    manifest = {
        "gabor": GaborManifest(settings=settings, kinds=kinds).model_dump(mode="json"),
        "threshold": threshold,
        "operating_points": points,
        "training": summary,
    }
    return _exported(_fitted(table, table.drawn, c, sigma), table.features[table.drawn], manifest)


def operating_points(faulty: Scores, clean: Scores) -> dict[str, float]:
    """Three thresholds, each midway between two frames' scores.

    `balanced` makes the true less the false detection rate greatest. `high-detection` flags 98% of
    the faulty frames that have a candidate, and `low-false-alarm` at most 0.12% of the clean frames.
    """
    levels = np.unique(np.concatenate([[0.0, 1.0], faulty, clean]))
    tried = (levels[1:] + levels[:-1]) / 2
    found, false = reaching(faulty, tried), reaching(clean, tried)
    gain = found / len(faulty) - false / len(clean)
    balanced = tried[np.flatnonzero(gain == gain.max())[-1]]
    return {
        "balanced": float(balanced),
        "high-detection": float(min(tried[found >= 0.98 * found[0]][-1], balanced)),
        "low-false-alarm": float(max(tried[false <= 0.0012 * len(clean)][0], balanced)),
    }


def _table(samples: Sequence[Sample], kinds: Sequence[ScarfingKind], rng: np.random.Generator) -> _Table:
    used = np.array([kind in kinds for sample in samples for kind in sample.kinds], bool)
    labels = np.concatenate([sample.labels for sample in samples])[used]
    drawn = labels == FAULT
    drawn[rng.permutation(np.flatnonzero(labels == HARMLESS))[:MOST_HARMLESS]] = True
    frame = np.repeat(np.arange(len(samples)), [len(sample.labels) for sample in samples])[used]
    return _Table(np.concatenate([sample.features for sample in samples])[used], labels, frame, drawn)


def _folds(table: _Table, groups: Sequence[str], rng: np.random.Generator) -> NDArray[np.int64]:
    """Each row's fold. Groups stay whole, and are dealt out so that no fold holds all of a class."""
    group = np.unique(groups, return_inverse=True)[1][table.frame]
    has_fault, has_harmless = (
        np.bincount(group[table.drawn & (table.labels == label)], minlength=len(groups)) > 0
        for label in (FAULT, HARMLESS)
    )
    for has, what in ((has_fault, "a labelled fault"), (has_harmless, "no fault")):
        if has.sum() < 2:
            raise ConfigError(
                f"{METHOD} needs candidates on {what} in two groups of frames or more, and found them in "
                f"{has.sum()}: add frames, or check the groups (--index) and the scale (--mm-per-px)"
            )
    # Each class's groups come one after another, so they fall into different folds.
    order = np.lexsort([rng.random(len(groups)), has_harmless, ~has_fault])
    return (np.argsort(order) % FOLDS)[group]


def _fitted(table: _Table, rows: NDArray[np.bool_], c: float, sigma: float) -> Pipeline:
    """Equations 20 and 21, on standardised features."""
    svm = SVC(C=c, kernel="rbf", gamma=1 / (2 * sigma**2))
    return make_pipeline(StandardScaler(), svm).fit(table.features[rows], table.labels[rows])


def _out_of_fold(
    table: _Table, fold: NDArray[np.int64], c: float, sigma: float, rows: NDArray[np.bool_]
) -> Scores:
    """The decision value of each of `rows`, from an SVM that saw nothing of its group."""
    values = np.zeros(len(fold))
    for held in np.unique(fold[rows]):
        svm = _fitted(table, table.drawn & (fold != held), c, sigma)
        values[rows & (fold == held)] = svm.decision_function(table.features[rows & (fold == held)])
    return values[rows]


def _worst(scores: Scores, table: _Table, rows: NDArray[np.bool_], frames: int) -> Scores:
    worst = np.zeros(frames)
    np.maximum.at(worst, table.frame[rows], scores[rows])
    return worst


def _exported(svm: Pipeline, features: NDArray[np.float32], manifest: dict[str, Any]) -> Model:
    model = Model(METHOD, manifest, {GRAPH: _graph(*svm.named_steps.values())})
    if not np.allclose(decisions(model, features), svm.decision_function(features), atol=PARITY_TOLERANCE):
        raise MillsightError("the exported model does not score as the trained one did")
    return model


def _graph(scaler: StandardScaler, svm: SVC) -> bytes:
    """As ONNX's own two operators. The second score is the decision value."""
    operator = partial(helper.make_node, domain=ML_DOMAIN)
    nodes = [
        operator("Scaler", ["input"], ["scaled"], offset=scaler.mean_, scale=1 / scaler.scale_),
        operator(
            "SVMClassifier",
            ["scaled"],
            ["label", "scores"],
            classlabels_ints=[FAULT, HARMLESS],
            kernel_type="RBF",
            kernel_params=[svm.gamma, 0.0, 0.0],
            support_vectors=svm.support_vectors_.ravel(),
            vectors_per_class=svm.n_support_,
            coefficients=svm.dual_coef_[0],
            rho=svm.intercept_,
        ),
    ]
    rows = helper.make_tensor_value_info("input", TensorProto.FLOAT, [None, svm.n_features_in_])
    labels = helper.make_tensor_value_info("label", TensorProto.INT64, [None])
    scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, [None, 2])
    graph = helper.make_graph(nodes, GRAPH, [rows], [labels, scores])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid(ML_DOMAIN, 1)])
    return model.SerializeToString()
