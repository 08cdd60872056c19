"""Split rows for validation."""

import math

import numpy as np

from sparsetc._runtime.matrix import Array

N_FOLDS = 5  # for choosing a parameter
HELD_OUT_ROWS = 1500  # enough to choose it by; each further fold costs as much as the first


def deal_folds(codes: Array, n_folds: int, seed: int) -> Array:
    """A fold for each row, with every class spread evenly, however few rows it has."""
    order = np.random.default_rng(seed).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    folds = np.empty(len(codes), np.int64)
    folds[order] = np.arange(len(codes)) % n_folds
    return folds


def folds_to_hold(n: int) -> int:
    """How many of the folds of n rows to hold out in turn."""
    return min(n, N_FOLDS, math.ceil(N_FOLDS * HELD_OUT_ROWS / n))
