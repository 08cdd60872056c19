"""The peers, at their defaults. Each takes y, with −1 for unlabelled, and labels every row."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import kneighbors_graph
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

Labeller = Callable[[np.ndarray], np.ndarray]
PEERS = ("logistic", "RBF SVC", "LabelSpreading", "gl laplace", "gl poisson")


def peers(X: Any) -> dict[str, Labeller]:
    import graphlearning

    W = graphlearning.weightmatrix.knn(X.toarray() if sp.issparse(X) else X, 10)
    # What kernel="knn" builds, searched once for all the splits.
    knn = kneighbors_graph(X, LabelSpreading().n_neighbors, include_self=True)

    # In a graph of several parts Poisson's equation has no solution, and the default CG diverges.
    poisson_solver = (
        "conjugate_gradient" if graphlearning.graph(W).isconnected() else "gradient_descent"
    )

    def supervised(model: Any) -> Labeller:
        return lambda y: model.fit(X[y >= 0], y[y >= 0]).predict(X)

    def on_graph(kind: Any) -> Labeller:
        def label(y: np.ndarray) -> np.ndarray:
            classes, codes = np.unique(y[y >= 0], return_inverse=True)
            return classes[kind(W).fit_predict(np.flatnonzero(y >= 0), codes)]

        return label

    labellers = (
        supervised(LogisticRegression(max_iter=1000)),
        supervised(SVC()),
        lambda y: LabelSpreading(kernel=lambda *_: knn.copy()).fit(X, y).transduction_,
        on_graph(graphlearning.ssl.laplace),
        on_graph(partial(graphlearning.ssl.poisson, solver=poisson_solver)),
    )
    return dict(zip(PEERS, labellers, strict=True))


def error(predicted: np.ndarray, truth: np.ndarray, y: np.ndarray) -> float:
    """In percent, on the unlabelled rows."""
    return round(100 * float(np.mean((predicted != truth)[y < 0])), 3)
