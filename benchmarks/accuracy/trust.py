"""Whether error estimates, confidence, novelty and certificates can be trusted, on real sets."""

import warnings
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import sparsetc
from benchmarks.accuracy.fashion import calibration_error
from benchmarks.data.real import TABLES, VECTORS, drawn_labels, real_set
from benchmarks.record import markdown

N_DRAWS = 2
N_SAMPLES, N_CHECKS, PRECISION = 100, 300, 0.9
WITHHOLDING = ("worm", "mnist5k", "banking77")
LABELS_PER_CLASS = 10  # where classes are withheld


def _fitted(X: np.ndarray, y: np.ndarray) -> sparsetc.AutoClassifier:
    return sparsetc.AutoClassifier(n_jobs=1, random_state=0).fit(X, y)


def _estimates(model: sparsetc.AutoClassifier, truth: np.ndarray, y: np.ndarray) -> dict:
    right, estimate = (model.transduction_ == truth)[y < 0], sparsetc.estimate_error(model)
    error = 1 - right.mean()
    return {
        "miss": 100 * abs(estimate.error - error),
        "miss of leave-one-out": 100 * abs(model.loo_error_ - error),
        "intervals that hold": 100.0 * (estimate.low <= error <= estimate.high),
        "width": 100 * (estimate.high - estimate.low),
        "calibration error": calibration_error(model.label_distributions_.max(1)[y < 0], right),
    }


def _certificates(model: sparsetc.AutoClassifier, truth: np.ndarray, y: np.ndarray) -> dict:
    free, right = np.flatnonzero(y < 0), model.transduction_ == truth
    ranked = right[free[np.argsort(-model.label_distributions_.max(axis=1)[free])]]
    precise = np.cumsum(ranked) >= PRECISION * np.arange(1, len(free) + 1)
    generator, accepted, holds = np.random.default_rng(0), [], []
    for _ in range(N_SAMPLES):
        rows = generator.choice(free, N_CHECKS, replace=False)
        kept = sparsetc.certify(model, rows, truth[rows], PRECISION).accepted
        accepted.append(kept.sum() / len(free))
        holds.append(right[kept].sum() >= PRECISION * kept.sum())
    return {
        "certificates that hold": 100 * np.mean(holds),
        "rows accepted": 100 * np.mean(accepted),
        "rows that the truth allows": 100
        * (np.flatnonzero(precise).max(initial=-1) + 1)
        / len(free),
    }


def _novelty(folder: Path, name: str, seed: int) -> dict:
    X, truth = real_set(folder, name, out_of_scope=True)
    if name in WITHHOLDING:
        classes = np.unique(truth)
        withheld = np.random.default_rng(seed).choice(classes, len(classes) // 5, replace=False)
        truth = np.where(np.isin(truth, withheld), -1, truth)
    y = drawn_labels(truth, LABELS_PER_CLASS, seed)
    scores = sparsetc.novelty_scores(_fitted(X, y))
    return {"area under the ROC curve": roc_auc_score(truth[y < 0] < 0, scores[y < 0])}


def _draw(folder: Path, name: str, seed: int) -> list[dict]:
    (X, truth), cases = real_set(folder, name), {}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        model = _fitted(X, y := drawn_labels(truth, 3, seed))
        cases["3 a class"] = _estimates(model, truth, y)
        for _ in range(2):
            rows = sparsetc.suggest_queries(model, 50)
            y[rows] = truth[rows]
            model.add_labels(rows, truth[rows])
        cases["then 100 suggested"] = _estimates(model, truth, y)
        model = _fitted(X, y := drawn_labels(truth, 1000, seed))
        cases["1,000 random"] = _estimates(model, truth, y)
        cases["certificates"] = _certificates(model, truth, y)
        if name in (*WITHHOLDING, "clinc150"):
            cases["withheld" if name in WITHHOLDING else "out of scope"] = _novelty(
                folder, name, seed
            )
    print(name, seed, flush=True)
    return [
        {"set": name, "case": case, **{key: round(float(v), 4) for key, v in figures.items()}}
        for case, figures in cases.items()
    ]


def trust(folder: Path, n_jobs: int) -> list[dict]:
    draws = [(name, seed) for name in VECTORS + TABLES for seed in range(N_DRAWS)]
    results = Parallel(n_jobs)(delayed(_draw)(folder, *draw) for draw in draws)
    return [record for records in results for record in records]


def trust_table(records: list[dict]) -> str:
    rows = []
    for case in dict.fromkeys(record["case"] for record in records):
        own = [record for record in records if record["case"] == case]
        rows += [[case, key, f"{np.mean([r[key] for r in own]):.3g}"] for key in list(own[0])[2:]]
    return markdown(["case", "figure", "mean"], rows)
