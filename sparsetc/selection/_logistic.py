"""A logistic regression on a few terms, whose weights have a prior and may be kept positive."""

import numpy as np
from scipy.special import expit, log_expit

from sparsetc._runtime.matrix import Array

MOST_STEPS, MOST_HALVINGS, SETTLED = 30, 20, 1e-3


def fit_logistic(terms: Array, is_true: Array, usual: Array, pull: float, n_free: int) -> Array:
    """`terms` has a row for each weight. The first `n_free` may be negative."""
    from scipy.optimize import lsq_linear

    signed, size = terms * np.where(is_true, 1.0, -1.0), len(usual)
    lowest = np.where(np.arange(size) < n_free, -np.inf, 0.0)

    def loss(weights: Array) -> float:
        return float(
            pull / 2 * np.square(weights - usual).sum() - log_expit(weights @ signed).sum()
        )

    weights, now = usual, loss(usual)
    for _ in range(MOST_STEPS):  # Newton's, within the bounds
        misses = expit(-(weights @ signed))
        descent = signed @ misses - pull * (weights - usual)
        curvature = (signed * (misses * (1 - misses))) @ signed.T + pull * np.eye(size)
        root = np.linalg.cholesky(curvature + 1e-12 * np.diag(curvature.diagonal()))
        step = lsq_linear(
            root.T, np.linalg.solve(root, descent), (lowest - weights, np.inf), "bvls"
        ).x
        for _ in range(MOST_HALVINGS):
            if (after := loss(weights + step)) <= now:
                break
            step /= 2
        weights, gained, now = np.maximum(weights + step, lowest), now - after, after
        if gained < SETTLED:
            break
    return weights
