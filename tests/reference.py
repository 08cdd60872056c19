"""Wu and Schölkopf's equations, dense and literal. Nothing here imports sparsetc."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist


def neighborhoods(X, k, kind="directed"):
    """A boolean matrix: whether row j is in N_i."""
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    member = np.zeros(distances.shape, bool)
    np.put_along_axis(member, np.argsort(distances, axis=1, kind="stable")[:, :k], True, axis=1)
    return {"directed": member, "mutual": member & member.T, "union": member | member.T}[kind]


def eq14(gram, ridge):
    one = np.ones(len(gram))
    hat = gram @ np.linalg.inv(ridge * np.eye(len(gram)) + gram)
    return (one - one @ hat) / (len(gram) - one @ hat @ one)


def local_linear_alpha(x, neighbors, reg, relative=True):
    gram = (neighbors - x) @ (neighbors - x).T
    return eq14(gram, reg * np.trace(gram) / len(gram) if relative else reg)


def kernel_ridge_alpha(x, neighbors, reg, bandwidth):
    """Eq. 14 in the feature space of a Gaussian kernel."""
    to_x = ((neighbors - x) ** 2).sum(axis=1)
    gamma = to_x.max() if bandwidth == "auto" else bandwidth
    own = np.exp(-to_x / gamma)
    gram = np.exp(-cdist(neighbors, neighbors, "sqeuclidean") / gamma) - own - own[:, None] + 1
    return eq14(gram, reg * np.trace(gram) / len(gram))


def lle_beta(x, neighbors, reg):
    """Eq. 21 with a ridge, subject to eq. 22, by a Lagrange multiplier."""
    k = len(neighbors)
    gram = (neighbors - x) @ (neighbors - x).T
    bordered = np.ones((k + 1, k + 1))
    bordered[:k, :k], bordered[k, k] = gram + reg * np.trace(gram) / k * np.eye(k), 0
    return np.linalg.solve(bordered, np.eye(k + 1)[k])[:k]


def eq15(X, member, alpha):
    A = np.zeros(member.shape)
    for i, chosen in enumerate(member):
        if chosen.any():
            A[i, chosen] = alpha(X[i], X[chosen])
    return A


def eq16(A):
    return (np.eye(len(A)) - A).T @ (np.eye(len(A)) - A)


def eq18(gram, ridge):
    n = len(gram)
    P = gram @ np.linalg.inv(ridge * np.eye(n) + gram)
    Q = np.outer(np.ones(n), eq14(gram, ridge))
    return P - P @ Q + Q


def largest_centred_eigenvalue(gram):
    centring = np.eye(len(gram)) - 1 / len(gram)
    return np.linalg.eigvalsh(centring @ gram @ centring)[-1]


def eq5(X, k, gamma, kind):
    squares, member = cdist(X, X, "sqeuclidean"), neighborhoods(X, k)
    if gamma == "auto":
        gamma = (squares * member).max(axis=1, keepdims=True) / 4
    W = np.exp(-squares / gamma) * member
    return {"directed": (W + W.T) / 2, "mutual": np.minimum(W, W.T), "union": np.maximum(W, W.T)}[
        kind
    ]


def eq4(W):
    return np.diag(W.sum(axis=1)) - W


def eq7(W):
    degrees = W.sum(axis=1)
    root = np.diag([degree**-0.5 if degree else 0.0 for degree in degrees])
    return np.eye(len(W)) - root @ W @ root


def rank_kernel(X):
    """Ranks are among 128 evenly spaced quantiles of each column, and ties count a half."""
    steps = np.quantile(X, (np.arange(128) + 0.5) / 128, axis=0, method="nearest")
    ranks = (X[:, None] > steps).sum(axis=1) + (X[:, None] == steps).sum(axis=1) / 2
    distances = cdist(ranks, ranks, "cityblock")
    return np.exp(-distances / distances.mean())


def whitened_kernel(X):
    covariance = np.cov(X.T)
    floored = covariance + 0.02 * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
    squares = cdist(X, X, "mahalanobis", VI=np.linalg.inv(floored)) ** 2
    return np.exp(-squares / (squares.mean() / 2))


def penalty(regularizer, X):
    """R, for any of the package's regularizers, read only by its name and parameters."""
    name, p = type(regularizer).__name__, regularizer.get_params()
    if name == "GlobalLinear":
        scale = largest_centred_eigenvalue(X @ X.T) if p["relative"] else 1
        return eq16(eq18(X @ X.T, p["reg"] * scale))
    if name == "GlobalKernel":
        squares = cdist(X, X, "sqeuclidean")
        gram = np.exp(
            -squares / (squares.mean() / 2 if p["bandwidth"] == "auto" else p["bandwidth"])
        )
        return eq16(eq18(gram, p["reg"] * largest_centred_eigenvalue(gram)))
    if name in ("RankKernel", "WhitenedKernel"):
        gram = rank_kernel(X) if name == "RankKernel" else whitened_kernel(X)
        return eq16(eq18(gram, p["reg"] * largest_centred_eigenvalue(gram)))
    if name == "PrincipalLocalLinear":
        centred = X - X.mean(axis=0)
        points = centred @ np.linalg.svd(centred)[2][: p["n_components"]].T
        member = neighborhoods(points, p["width"])
        return eq16(eq15(points, member, lambda x, near: local_linear_alpha(x, near, 1.0)))
    if name.endswith("Laplacian"):
        W = eq5(X, p["n_neighbors"], p["bandwidth"], p["neighborhood"])
        return eq4(W) if name == "Laplacian" else eq7(W)
    return eq16(
        eq15(X, neighborhoods(X, p["n_neighbors"], p["neighborhood"]), alpha_of(regularizer))
    )


def alpha_of(regularizer):
    p = regularizer.get_params()
    return {
        "LocalLinear": lambda x, near: local_linear_alpha(x, near, p["reg"], p["relative"]),
        "LocalKernelRidge": lambda x, near: kernel_ridge_alpha(x, near, p["reg"], p["bandwidth"]),
        "LocallyLinearEmbedding": lambda x, near: lle_beta(x, near, p["reg"]),
    }[type(regularizer).__name__]


def targets(y, n_classes):
    """The paper's y, one column for each class; −1 in `y` is unlabelled."""
    return np.where(y[:, None] == np.arange(n_classes), 1.0, -1.0) * (y >= 0)[:, None]


def eq3(R, y, C, C_u, n_classes=None):
    Y, labelled = targets(y, n_classes or y.max() + 1), y >= 0
    if np.isinf(C):
        free = ~labelled
        Y[free] = np.linalg.solve(R[free][:, free] + C_u * np.eye(free.sum()), -R[free] @ Y)
        return Y
    weights = np.diag(np.where(labelled, C, C_u))
    return cho_solve(cho_factor(R + weights), weights @ Y)  # pivoting would lose digits to a huge C


def refits(R, y, C, C_u):
    """Section 5's procedure: l separate problems."""
    rows = np.flatnonzero(y >= 0)
    hidden = (np.where(np.arange(len(y)) == row, -1, y) for row in rows)
    return np.array(
        [eq3(R, h, C, C_u, y.max() + 1)[row] for row, h in zip(rows, hidden, strict=True)]
    )


def m_diagonal(R, y, C, C_u):
    return np.linalg.inv(R + np.diag(np.where(y >= 0, C, C_u))).diagonal()[y >= 0]
