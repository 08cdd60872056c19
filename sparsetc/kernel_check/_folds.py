"""Split rows for validation."""

import numpy as np

from sparsetc._runtime.matrix import Array


def deal_folds(codes: Array, n_folds: int, seed: int) -> Array:
    """A fold for each row, with every class spread evenly, however few rows it has."""
    order = np.random.default_rng(seed).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    folds = np.empty(len(codes), np.int64)
    folds[order] = np.arange(len(codes)) % n_folds
    return folds
