"""Section 6.2 of Wu and Schölkopf: mutual neighbours, their grids, and leave-one-out selection."""

from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from benchmarks.accuracy.peers import error
from benchmarks.data.table1 import Problem
from sparsetc import LeaveOneOutSearch, TransductiveClassifier, neighbor_graph
from sparsetc.regularizers import (
    GlobalLinear,
    Laplacian,
    LocalLinear,
    LocallyLinearEmbedding,
    NormalizedLaplacian,
)

METHODS = ("Lap", "NLap", "LLE", "LL")
SIZES = (5, 10, 20, 50)
RIDGES = (0.1, 1.0, 10.0)
WEIGHTS = [0.1, 1.0, 10.0, 100.0]


class Remembered:
    """A regularizer that computes its penalty once, for all 20 splits."""

    def __init__(self, regularizer: Any) -> None:
        self.regularizer, self.n_neighbors = regularizer, regularizer.n_neighbors
        self.kept = None

    def penalty(self, X: Any, graph: Any) -> Any:
        self.kept = self.kept or self.regularizer.penalty(X, graph)
        return self.kept


def grid(method: str, problem: Problem) -> dict[str, list]:
    n, n_classes = len(problem.truth), problem.truth.max() + 1
    models: list[Any]
    if method == "LL":
        models = [GlobalLinear(reg, relative=False) for reg in RIDGES]
        models += [
            LocalLinear(k, reg=reg, relative=False, neighborhood="mutual")
            for k in SIZES
            for reg in RIDGES
        ]
    elif method == "LLE":
        models = [LocallyLinearEmbedding(k, neighborhood="mutual") for k in SIZES]
    else:
        sigma = np.quantile(euclidean_distances(problem.X)[np.triu_indices(n, 1)], n_classes**-2.0)
        kind = Laplacian if method == "Lap" else NormalizedLaplacian
        models = [
            kind(k, bandwidth=sigma**2 * 4.0**power, neighborhood="mutual")
            for k in (*SIZES, n - 1)
            for power in range(-3, 4)
        ]
    return {
        "regularizer": list(map(Remembered, models)),
        "C": [10.0] if method == "LL" else WEIGHTS,
    }


def paper_protocol(problem: Problem) -> dict[str, list[float]]:
    """Each method's error on each split. As in eq. 1, `scores_` decide; a tie goes to class 0."""
    graph = neighbor_graph(problem.X, len(problem.truth) - 1, n_jobs=1)
    model = TransductiveClassifier(C_unlabeled=1e-6, n_jobs=1, verbose=False)
    errors: dict[str, list[float]] = {method: [] for method in METHODS}
    for method in METHODS:
        search = LeaveOneOutSearch(model, grid(method, problem))
        for y in map(problem.labels, range(len(problem.splits))):
            search.fit(problem.X, y, graph)
            errors[method].append(
                error(search.classes_[search.scores_.argmax(axis=1)], problem.truth, y)
            )
    return errors
