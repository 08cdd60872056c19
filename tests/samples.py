"""Small data sets that many tests share."""

from functools import cache

import numpy as np
import scipy.sparse as sp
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


def communities(n=600, n_edges=4000, seed=0):
    """A connected graph with hubs and three classes. Returns its adjacency, y and the truth."""
    generator, truth = np.random.default_rng(seed), np.arange(n) % 3
    odds = np.arange(1, n // 3 + 1) ** -0.7
    ends = 3 * generator.choice(n // 3, (2, n_edges), p=odds / odds.sum())
    classes = generator.integers(3, size=(2, n_edges))
    ends += np.where(generator.random(n_edges) < 0.7, classes[0], classes)
    ends = np.c_[ends, [np.arange(3, n), np.arange(n - 3)]]
    W = sp.csr_array((ends[0] != ends[1], ends), (n, n))
    return (W + W.T).astype(float), np.where(np.arange(n) % 20 == 0, truth, -1), truth
