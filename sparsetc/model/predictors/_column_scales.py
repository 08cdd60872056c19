"""A scale for each column, and a ridge, that make a number likeliest under a Matérn kernel.

This is automatic relevance determination (Rasmussen and Williams, 2006, section 5.4).
"""

import numpy as np
from scipy.linalg import blas, lapack

from sparsetc._runtime.matrix import Array, squared_norms

EVALUATIONS = 25
# All are of logarithms. A smaller ridge would need more digits than float32 scores have.
SCALE_RANGE, RIDGE_RANGE, USUAL_RIDGE = (-9.0, 3.0), (-11.5, 2.0), -4.0
PULL, COMMON_FREEDOM = 0.3, 0.9  # towards equal scales; a change that they share is nearly free


def likeliest_scales(table: Array, y: Array) -> tuple[Array, float]:
    """The table's columns must be standardised."""
    from scipy.optimize import minimize

    d = table.shape[1]
    start = np.append(np.full(d, -0.5 - np.log(d) / 2), USUAL_RIDGE)

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = surprise(logs, table, y)
        moved = logs - start
        moved[:-1] -= COMMON_FREEDOM * moved[:-1].mean()
        return value + PULL / 2 * moved @ (logs - start), gradient + PULL * moved

    best, bounds = start, [SCALE_RANGE] * d + [RIDGE_RANGE]
    if y.any():
        limits = {"maxfun": EVALUATIONS, "maxiter": EVALUATIONS}
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits).x
    return np.exp(best[:-1]), float(np.exp(best[-1]))


def surprise(logs: Array, table: Array, y: Array) -> tuple[float, Array]:
    """−log p(y) at the best amplitude, up to a constant, and its gradient."""
    points, ridge, n = table * np.exp(logs[:-1]), np.exp(logs[-1]), len(y)
    norms = squared_norms(points)
    K = np.sqrt(np.abs(norms[:, None] + norms - points @ (2 * points.T)))
    decay = np.exp(-K.clip(max=50))
    K += 1
    K *= decay
    K.flat[:: n + 1] = 1 + ridge
    root = lapack.dpotrf(K.T, lower=True, overwrite_a=True)[0]
    volume, loads = np.log(root.diagonal()).sum(), lapack.dpotrs(root, y, lower=True)[0]
    fit = y @ loads
    # Twice the loss's slope in each value of K, as a lower triangle.
    slopes = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    slopes = blas.dsyr(-n / fit, loads, lower=True, a=slopes, overwrite_a=True)
    for_ridge = ridge * np.trace(slopes) / 2
    slopes *= decay.T
    sums = slopes.sum(axis=0) + slopes.sum(axis=1)
    for_scales = 2 * (points * (slopes @ points)).sum(axis=0) - sums @ np.square(points)
    return n / 2 * np.log(fit) + volume, np.append(for_scales, for_ridge)
