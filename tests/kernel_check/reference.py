"""The L2-loss SVM and the degree-2 expansion, dense and literal, and data to try them on."""

from itertools import combinations

import numpy as np
from hypothesis import settings
from scipy.optimize import nnls

quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def objective(w, X, signs, C):
    return w @ w / 2 + C * np.sum(np.maximum(0, 1 - signs * (X @ w)) ** 2)


def svm(X, signs, C):
    """The exact optimum. The dual, min ½ αᵀ(Z Zᵀ + I/2C) α − Σα over α ≥ 0, is least squares."""
    Z = signs[:, None] * X
    root = np.linalg.cholesky(Z @ Z.T + np.eye(len(Z)) / (2 * C))
    alpha, _ = nnls(root.T, np.linalg.solve(root, np.ones(len(Z))), maxiter=100 * len(Z))
    return alpha @ Z


def phi(X, gamma=1.0, r=1.0):
    """The expansion for the kernel (γ xᵀz + r)²."""
    pairs = [np.sqrt(2) * gamma * a * b for a, b in combinations(X.T, 2)]
    return np.column_stack([np.full(len(X), r), np.sqrt(2 * gamma * r) * X, gamma * X**2, *pairs])


def with_bias(X):
    return np.column_stack([X, np.ones(len(X))])


def noisy_halfspace(n, width, seed=0, density=1.0, noise=0.5):
    """Rows that float32 holds exactly, and their signs."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n, width)) * (generator.random((n, width)) < density)
    scores = X @ generator.normal(size=width)
    scores += noise * scores.std() * generator.normal(size=n)
    return X.astype(np.float32).astype(float), np.where(scores > np.median(scores), 1, -1)


def rings(n, width=2, seed=0, n_classes=2):
    """Classes by the distance from the origin, which a linear model cannot learn."""
    X = np.random.default_rng(seed).normal(size=(n, width))
    return X, np.linalg.norm(X, axis=1).argsort().argsort() * n_classes // n
