"""Calls of an oracle for a whole table at a wanted accuracy, against a logistic cascade."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import sparsetc
from benchmarks.labellers.sets import rows_and_truth

ACCURACY = 0.95
TRAINING_SIZES, PEER_C = (100, 200, 400, 700, 1000, 1500, 2000, 3000), (10.0, 100.0)


def _cascade(X: np.ndarray, truth: np.ndarray, seed: int) -> int:
    """It learns from random rows and passes on its least sure. The truth picks its settings."""
    order, calls = np.random.default_rng(seed).permutation(len(X)), []
    for size in TRAINING_SIZES:
        known, free = np.split(order, [size])
        for C in PEER_C:
            model = LogisticRegression(C=C, max_iter=300).fit(X[known], truth[known])
            chances = model.predict_proba(X[free])
            wrong = model.classes_[chances.argmax(axis=1)] != truth[free]
            kept = wrong[np.argsort(-chances.max(axis=1))].cumsum() <= (1 - ACCURACY) * len(X)
            calls.append(len(X) - int(kept.sum()))
    return min(calls)


def asking(folder: Path, name: str, seed: int) -> dict[str, float]:
    (X, truth), asked = rows_and_truth(folder, name), list[int]()

    def oracle(rows: pd.DataFrame) -> np.ndarray:
        asked.extend(rows.index)
        return truth[rows.index]

    job = sparsetc.Labeler(X, random_state=seed, n_jobs=1)
    with tempfile.TemporaryDirectory() as kept:
        outcome = job.ask(oracle, accuracy=ACCURACY, answers=Path(kept, "asked.csv"))
    return {
        "calls": len(asked),
        "of which checks": outcome.n_checks,
        "proved": 100.0 * outcome.reached,
        "true accuracy": 100 * float(np.mean(job.results()["label"] == truth)),
        "cascade, with no proof": _cascade(X, truth, seed),
    }
