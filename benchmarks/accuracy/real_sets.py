"""`AutoClassifier()` against supervised peers, on the sets of `benchmarks.data.real`."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin

from benchmarks.accuracy.peers import error
from benchmarks.accuracy.supervised import catboost, kernel_ridge
from benchmarks.data.real import TABLES, drawn_labels, real_set
from sparsetc import AutoClassifier

N_DRAWS = 5


def _peer_labels(X: np.ndarray, y: np.ndarray, is_table: bool) -> dict[str, np.ndarray]:
    known, variance = y >= 0, X.var(axis=0).sum()
    models = {f"logistic {C}": LogisticRegression(C=C / variance, max_iter=200) for C in (10, 100)}
    if is_table:
        models["forest"] = RandomForestClassifier(200, random_state=0)
        models["boosting"] = HistGradientBoostingClassifier(learning_rate=0.05, min_samples_leaf=5)
        models["CatBoost"] = catboost(iterations=300)
    labels = {
        name: each.fit(X[known], y[known]).predict(X).ravel() for name, each in models.items()
    }
    labels["kernel ridge"] = kernel_ridge(X, np.flatnonzero(known), y[known])
    if not is_table:
        classes = np.unique(y[known])
        means = np.array([X[y == label].mean(axis=0) for label in classes])
        labels["nearest mean"] = classes[pairwise_distances_argmin(X, means)]
    return labels


def against_peers(folder: Path, name: str) -> dict[str, list[float]]:
    """The errors of each draw, under keys such as "3/Auto"."""
    (X, truth), errors = real_set(folder, name), defaultdict(list)
    many = max(200, 10 * len(np.unique(truth)))
    for budget in (200, 1000) if name in TABLES else (1, 3, many):
        for seed in range(N_DRAWS):
            y = drawn_labels(truth, budget, seed)
            labels = {"Auto": AutoClassifier(n_jobs=1, random_state=0).fit(X, y).transduction_}
            for method, predicted in (labels | _peer_labels(X, y, name in TABLES)).items():
                errors[f"{budget}/{method}"].append(error(predicted, truth, y))
    return dict(errors)
