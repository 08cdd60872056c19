"""Round classes with one covariance, fitted to the labels and to a first guess for other rows.

This is one step of EM. It shrinks the error of a few labels where classes are such clusters, and
hurts elsewhere. A label reaches the fit through the guesses too, so it is judged on folds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.special import softmax

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.threads import map_blas_ranges
from sparsetc.heads._head import Trained, stratified_folds

FOLDS = 3
SHRINKAGE = 0.5  # of the covariance, towards a sphere
USUAL_LOGIT = 4.0  # of a class at its own mean; the posterior itself is sure of nearly every row


@dataclass(frozen=True, eq=False)
class MixtureHead:
    axes: Array
    bias: Array

    def scores(self, rows: Matrix) -> Array:
        return softmax(rows[:] @ self.axes + self.bias, axis=1) - np.float32(1 / len(self.bias))


def fit_mixture(
    points: Array,
    smoothed: Array,
    codes: Array,
    others: Array,
    guess: Callable[[Array], Array],
    seed: int,
) -> Trained:
    """`points` are the labelled rows, and `smoothed` the same as the head will see them.

    `guess(kept)` gives the classes of the points `others`, from the labels where `kept` is true.
    """
    folds, n_classes = stratified_folds(codes, FOLDS, seed), codes.max() + 1
    withheld = np.zeros((len(codes), n_classes), np.float32)

    def without(fold: int, _: int) -> MixtureHead | None:
        if fold < FOLDS and fold not in folds:
            return None
        kept = folds != fold
        head = fit_classes(np.vstack([points[kept], others]), np.append(codes[kept], guess(kept)))
        withheld[~kept] = head.scores(smoothed[~kept])
        return head

    head = map_blas_ranges(without, FOLDS + 1, step=1)[-1]
    assert head is not None
    return Trained(head, withheld)


def fit_classes(points: Array, codes: Array) -> MixtureHead:
    """Linear discriminant analysis with equal priors. Every class has a point."""
    counts, d = np.bincount(codes), points.shape[1]
    members = sp.csr_array((1 / counts[codes], (codes, np.arange(len(codes)))))
    means = members @ points
    deviations = points - means.astype(np.float32)[codes]
    within = (deviations.T @ deviations).astype(np.float64) / len(codes)
    sphere = (np.trace(within) / d + 1e-6) * np.eye(d)
    axes = scipy.linalg.solve(
        (1 - SHRINKAGE) * within + SHRINKAGE * sphere, means.T, assume_a="pos"
    )
    bias = -0.5 * np.einsum("cd,dc->c", means, axes)
    temperature = max(1.0, -bias.mean() / USUAL_LOGIT)
    return MixtureHead(*((part / temperature).astype(np.float32) for part in (axes, bias)))
