"""The supervised peers that several comparisons share."""

from typing import Any

import numpy as np

BLOCK_ROWS = 20_000


def kernel_ridge(X: Any, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Every row's class, from those of the `rows`. The bandwidth is their mean squared distance."""
    from sklearn.kernel_ridge import KernelRidge

    names, codes = np.unique(classes, return_inverse=True)
    known = np.asarray(X[rows], np.float32)
    centre, spread = known.mean(axis=0), known.var(axis=0).sum()
    model = KernelRidge(kernel="rbf", gamma=1 / (2 * spread), alpha=0.1)
    model.fit(known - centre, np.eye(len(names), dtype=np.float32)[codes])
    best = np.empty(len(X), np.intp)
    for start in range(0, len(X), BLOCK_ROWS):
        block = np.asarray(X[start : start + BLOCK_ROWS], np.float32)
        best[start : start + BLOCK_ROWS] = model.predict(block - centre).argmax(axis=1)
    return names[best]


def catboost(**options: Any) -> Any:
    from catboost import CatBoostClassifier

    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return CatBoostClassifier(learning_rate=0.1, **quiet, **options)
