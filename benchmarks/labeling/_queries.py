"""From one label per class, ask for ten labels ten times, and score the unlabelled rows."""

from collections.abc import Callable
from typing import Any

import graphlearning as gl
import numpy as np

from benchmarks.labeling._workloads import DATA, MODELS, N_NEIGHBORS, Workload, workload
from sparsetc import suggest_queries

ROUNDS, BATCH, EARLY_ROUND = 10, 10, 3
EARLY, FINAL = f"after {EARLY_ROUND} rounds", f"after {ROUNDS} rounds"


def _uncertain(method: str) -> Callable[[Any, np.ndarray], np.ndarray]:
    """graphlearning's uncertainty sampling, on our scores moved to its targets of 0 and 1."""

    def choose(model: Any, unlabeled: np.ndarray) -> np.ndarray:
        sampler = gl.active_learning.unc_sampling(method)
        return unlabeled[np.argsort(-sampler.compute((model.scores_ + 1) / 2, unlabeled))[:BATCH]]

    return choose


STRATEGIES = {
    "suggest_queries": lambda model, _: suggest_queries(model, BATCH),
    "margin": _uncertain("smallest_margin"),
    "norm": _uncertain("unc_2norm"),
}
CASES = [
    *(
        f"{data}/{model}/{way}"
        for data in DATA
        for model in MODELS
        for way in (*STRATEGIES, "random")
    ),
    *(f"{data}/graphlearning/margin" for data in DATA),
]


def measure(case: str, seed: int) -> dict[str, float]:
    name, model, strategy = case.split("/")
    data, generator = workload(name), np.random.default_rng(seed)
    rows = data.draw(1, generator)
    if model == "graphlearning":
        accuracies = _graphlearning(data, rows)
    elif strategy == "random":
        accuracies = _random(data, rows, model, seed, generator)
    else:
        accuracies = _loop(data, rows, data.fit(model, rows, data.truth[rows], seed), strategy)
    return {EARLY: accuracies[EARLY_ROUND], FINAL: accuracies[ROUNDS]}


def _loop(data: Workload, rows: np.ndarray, model: Any, strategy: str) -> dict[int, float]:
    accuracies = {}
    for round_ in range(1, ROUNDS + 1):
        asked = STRATEGIES[strategy](model, _unlabeled(data, rows))
        model.add_labels(asked, data.truth[asked])
        rows = np.append(rows, asked)
        accuracies[round_] = _accuracy(data, rows, model.transduction_)
    return accuracies


def _random(
    data: Workload, first: np.ndarray, model: str, seed: int, generator: np.random.Generator
) -> dict[int, float]:
    """Random queries ignore the model, so only the reported rounds are fitted."""
    asked, accuracies = generator.permutation(_unlabeled(data, first)), {}
    for round_ in (EARLY_ROUND, ROUNDS):
        rows = np.append(first, asked[: round_ * BATCH])
        fitted = data.fit(model, rows, data.truth[rows], seed)
        accuracies[round_] = _accuracy(data, rows, fitted.transduction_)
    return accuracies


def _graphlearning(data: Workload, rows: np.ndarray) -> dict[int, float]:
    """The loop of its documentation: Laplace learning, with its default uncertainty sampling."""
    own = np.arange(len(data.truth))[:, None]  # it counts each row as its own first neighbour
    lists = np.hstack([own, data.graph.indices]), np.hstack([0.0 * own, data.graph.distances])
    model = gl.ssl.laplace(gl.weightmatrix.knn(None, N_NEIGHBORS, knn_data=lists))
    learner = gl.active_learning.active_learner(
        model, gl.active_learning.unc_sampling, rows, data.truth[rows]
    )
    accuracies = {}
    for round_ in range(1, ROUNDS + 1):
        asked = learner.select_queries(BATCH)
        learner.update(asked, data.truth[asked])
        accuracies[round_] = _accuracy(data, learner.labeled_ind, model.predict())
    return accuracies


def _unlabeled(data: Workload, rows: np.ndarray) -> np.ndarray:
    return np.delete(np.arange(len(data.truth)), rows)


def _accuracy(data: Workload, rows: np.ndarray, predicted: np.ndarray) -> float:
    return 100 * float(np.delete(predicted == data.truth, rows).mean())
