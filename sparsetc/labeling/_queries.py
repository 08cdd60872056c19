"""`suggest_queries`: the unlabelled rows most worth labelling next."""

from typing import Any

import numpy as np

from sparsetc._runtime.checks import check_count
from sparsetc._runtime.matrix import Array
from sparsetc.selection._leave_one_out import fitted_classifier


def suggest_queries(model: Any, n: int) -> Array:
    """The `n` unlabelled rows most worth labelling next, best first."""
    model = fitted_classifier(model, "suggest_queries")
    n, outcome = check_count("n", n), model._outcome
    best = np.partition(outcome.scores, -2, axis=1)
    margins = best[:, -1] - best[:, -2]
    margins[outcome.labels.rows] = np.inf
    if n > (n_unlabeled := len(margins) - len(outcome.labels.rows)):
        raise ValueError(f"n={n:,}, but only {n_unlabeled:,} rows have no label")
    return np.argsort(margins, kind="stable")[:n]
