"""Find the rows of a class that has 1% of them, in ten rounds of ten."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import sparsetc
from benchmarks.labellers.sets import rows_and_truth

ROUNDS, BATCH, RARE_SHARE, MOST_ROWS = 10, 10, 0.01, 10_000
FIRST_RARE, FIRST_OTHERS = 2, 30
PEER_C = (1.0, 100.0)

Chooser = Callable[[np.ndarray], np.ndarray]  # from y to the next rows


def _by_logistic_regression(X: np.ndarray, C: float, y: np.ndarray) -> np.ndarray:
    free = np.flatnonzero(y < 0)
    model = LogisticRegression(C=C, class_weight="balanced", max_iter=1000)
    scores = model.fit(X[y >= 0], y[y >= 0]).decision_function(X[free])
    return free[np.argsort(-scores)[:BATCH]]


def _by_sparsetc(job: sparsetc.Labeler, y: np.ndarray) -> np.ndarray:
    job.add_labels({row: y[row] for row in np.flatnonzero(y >= 0)})
    return job.suggest(BATCH, find=1).index.to_numpy()


def finding(folder: Path, name: str, seed: int) -> dict[str, float]:
    (X, classes), generator = rows_and_truth(folder, name), np.random.default_rng(seed)
    is_rare = classes == generator.integers(classes.max() + 1)
    others = generator.permutation(np.flatnonzero(~is_rare))[:MOST_ROWS]
    rare = generator.permutation(np.flatnonzero(is_rare))[: round(RARE_SHARE * len(others))]
    X, truth = X[np.append(rare, others)], np.repeat([1, 0], [len(rare), len(others)])
    first = np.append(np.arange(FIRST_RARE), len(rare) + np.arange(FIRST_OTHERS))
    choosers: dict[str, Chooser] = {
        "sparsetc": partial(_by_sparsetc, sparsetc.Labeler(X, n_jobs=1)),
        **{f"logistic, C = {C:g}": partial(_by_logistic_regression, X, C) for C in PEER_C},
    }
    found = {}
    for method, choose in choosers.items():
        y = np.full(len(truth), -1)
        y[first] = truth[first]
        for _ in range(ROUNDS):
            rows = choose(y)
            y[rows] = truth[rows]
        found[method] = float(np.count_nonzero(y == 1) - FIRST_RARE)
    return found | {"there to find": len(rare) - FIRST_RARE}
