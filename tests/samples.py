"""Small data sets that many tests share."""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits

from sparsetc.regularizers import (
    GlobalKernel,
    GlobalLinear,
    Laplacian,
    LocalKernelRidge,
    LocalLinear,
    LocallyLinearEmbedding,
    NormalizedLaplacian,
)

ON_A_GRAPH = [LocalLinear, LocalKernelRidge, LocallyLinearEmbedding, Laplacian, NormalizedLaplacian]
REGULARIZERS = [*ON_A_GRAPH, GlobalLinear, GlobalKernel]
NEIGHBORHOODS = ["directed", "mutual", "union"]
SOLVERS = ["auto", "direct", "cg", "amg"]


def hide(truth, per_class, seed=0):
    """`truth`, with −1 in all but `per_class` rows of each class."""
    generator, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for label in np.unique(truth):
        y[generator.choice(np.flatnonzero(truth == label), per_class, replace=False)] = label
    return y


def clouds(n=150, d=5, n_classes=3, per_class=5, gap=2.5, seed=0):
    """Overlapping Gaussians, whose graph is connected. Returns X, y and the truth."""
    generator = np.random.default_rng(seed)
    truth = np.arange(n) % n_classes
    axes = np.eye(n_classes, d) if n_classes <= d else generator.normal(size=(n_classes, d)) / 2
    return generator.normal(size=(n, d)) + gap * axes[truth], hide(truth, per_class, seed), truth


@cache
def digits(n=None):
    X, truth = load_digits(return_X_y=True)
    X.flags.writeable = truth.flags.writeable = False
    return X[:n], truth[:n]


def accuracy(model, truth):
    return np.mean(model.transduction_ == truth)
