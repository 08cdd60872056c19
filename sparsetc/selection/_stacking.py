"""Blend models by non-negative least squares on their leave-one-out scores."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array

RIDGE = 0.01  # on unit-length columns
FOLDS = 10


@dataclass(frozen=True)
class Stacking:
    """`scores` are the blend's leave-one-out scores, with weights from the other folds.

    `shares` is each model's part in the size of the blend, which its weight alone does not tell.
    """

    weights: Array
    shares: Array
    scores: Array


def stack(withheld: list[Array], targets: Array, usable: Array, folds: Array) -> Stacking:
    """Only the `usable` rows decide the weights. Each is in one of FOLDS `folds`."""
    # Leaving a row out tilts the mean target against its class, so everything is measured from it.
    others = (targets.sum(axis=0) - targets) / (len(targets) - 1)
    columns = np.stack([about(scores, others) for scores in withheld], axis=-1)
    wanted = targets - others

    grams, moments = (
        np.zeros((FOLDS, len(withheld), len(withheld))),
        np.zeros((FOLDS, len(withheld))),
    )
    for fold in range(FOLDS):
        rows = usable & (folds == fold)
        design = columns[rows].reshape(-1, len(withheld))
        grams[fold], moments[fold] = design.T @ design, design.T @ wanted[rows].ravel()
    scores = others.copy()
    for fold in range(FOLDS):
        weights = _weights(grams.sum(axis=0) - grams[fold], moments.sum(axis=0) - moments[fold])
        scores[folds == fold] += columns[folds == fold] @ weights
    weights = _weights(grams.sum(axis=0), moments.sum(axis=0))
    sizes = weights * np.sqrt(np.maximum(grams.sum(axis=0).diagonal(), 1e-300))
    return Stacking(weights, sizes / sizes.sum(), scores)


def about(scores: Array, centre: Array) -> Array:
    """scores − centre, but still zero in the rows of which a model says nothing."""
    return (scores - centre.astype(scores.dtype)) * scores.any(axis=1, keepdims=True)


def _weights(gram: Array, moments: Array) -> Array:
    from scipy.optimize import nnls

    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    factor = np.linalg.cholesky(gram / np.outer(lengths, lengths) + RIDGE * np.eye(len(gram)))
    weights = nnls(factor.T, np.linalg.solve(factor, moments / lengths))[0] / lengths
    if not weights.any():  # no model beats the mean, which would give every row the same class
        weights[0] = 1.0
    return weights
