"""Flip a tenth of the labels to other classes at random, and find them."""

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_score, recall_score
from sklearn.model_selection import cross_val_predict

from benchmarks.labeling._workloads import MODELS, workload
from sparsetc import audit_labels

LABELS_PER_CLASS = {"fashion": 200, "digits": 170}
FLIPPED_SHARE = 0.1
CASES = [f"{data}/{method}" for data in LABELS_PER_CLASS for method in (*MODELS, "cleanlab")]


def measure(case: str, seed: int) -> dict[str, float]:
    name, method = case.split("/")
    data, generator = workload(name), np.random.default_rng(seed)
    rows = data.draw(LABELS_PER_CLASS[name], generator)
    n_classes = data.truth.max() + 1
    flipped = generator.permutation(len(rows)) < FLIPPED_SHARE * len(rows)
    labels = (data.truth[rows] + flipped * generator.integers(1, n_classes, len(rows))) % n_classes
    if method == "cleanlab":
        score, flagged = _cleanlab(data.X[rows], labels)
    else:
        audit = audit_labels(data.fit(method, rows, labels, seed))
        by_row = np.argsort(audit.rows)
        score, flagged = audit.score[by_row], audit.flagged[by_row]
    return {
        "average precision": 100 * average_precision_score(flipped, score),
        "precision of flags": 100 * precision_score(flipped, flagged),
        "recall of flags": 100 * recall_score(flipped, flagged),
    }


def _cleanlab(X: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its defaults, on five-fold probabilities. The regression's C is the best by log loss."""
    X = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).mean())
    candidates = (
        cross_val_predict(LogisticRegression(C=C, max_iter=2000), X, labels, method="predict_proba")
        for C in (0.003, 0.01, 0.03, 0.1, 1.0)
    )
    best = max(candidates, key=lambda p: np.log(p[np.arange(len(labels)), labels]).sum())
    return -get_label_quality_scores(labels, best), find_label_issues(labels, best, n_jobs=1)
