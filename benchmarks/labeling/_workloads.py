"""The data sets, each with one neighbour graph that every method shares, and the models."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.data.cache import cached
from benchmarks.data.fashion import fashion_70k
from sparsetc import AutoClassifier, NeighborGraph, TransductiveClassifier, neighbor_graph

N_NEIGHBORS = 10
MODELS = {"transductive": TransductiveClassifier, "auto": AutoClassifier}
DATA = {"fashion": fashion_70k, "digits": lambda: load_digits(return_X_y=True)}


@dataclass(frozen=True, eq=False)
class Workload:
    X: np.ndarray
    truth: np.ndarray
    graph: NeighborGraph

    def fit(self, model: str, rows: np.ndarray, labels: np.ndarray, seed: int) -> Any:
        y = np.full(len(self.truth), -1)
        y[rows] = labels
        return MODELS[model](n_jobs=1, random_state=seed).fit(self.X, y, graph=self.graph)

    def draw(self, per_class: int, generator: np.random.Generator) -> np.ndarray:
        pools = (np.flatnonzero(self.truth == label) for label in np.unique(self.truth))
        return np.sort(np.concatenate([generator.choice(p, per_class, False) for p in pools]))


@cache
def workload(name: str) -> Workload:
    X, truth = DATA[name]()

    def search() -> tuple[np.ndarray, np.ndarray]:
        graph = neighbor_graph(X, N_NEIGHBORS, random_state=0)
        return graph.indices, graph.distances

    return Workload(X, truth, NeighborGraph(*cached(f"{name}-{N_NEIGHBORS}-neighbours", search)))
