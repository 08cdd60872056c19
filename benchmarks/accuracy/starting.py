"""Starting with no labels: which rows to ask for, class names alone, and hints that are useless."""

import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import sparsetc
from benchmarks.accuracy.peers import error
from benchmarks.data.real import VECTORS, drawn_labels, real_set
from benchmarks.record import markdown

N_DRAWS = 2
BUDGETS = (1, 2, 3)  # labels for each class, on average
PEER_ROWS = 4000  # MaxHerding builds a kernel of all rows; its docs advise a sample for large sets
Curves = dict[str, dict[str, list[float]]]


def _peer_queries(X: np.ndarray, n: int, seed: int) -> dict[str, list[np.ndarray]]:
    from skactiveml.pool import MaxHerding, TypiClust

    sample = np.random.default_rng(seed).permutation(len(X))[:PEER_ROWS]
    blank = np.full(len(X), np.nan)
    herded = MaxHerding(random_state=seed).query(
        X[sample], blank[sample], batch_size=BUDGETS[-1] * n
    )
    typical = TypiClust(random_state=seed, cluster_algo_dict={"random_state": seed})
    return {
        "MaxHerding": [sample[herded[: budget * n]] for budget in BUDGETS],
        "TypiClust": [typical.query(X, blank, batch_size=budget * n) for budget in BUDGETS],
    }


def _draw(folder: Path, name: str, seed: int) -> dict[str, float]:
    X, truth = real_set(folder, name)
    n_classes, generator = len(np.unique(truth)), np.random.default_rng(seed)
    graph, errors = sparsetc.neighbor_graph(X, 10, n_jobs=1, random_state=0), {}

    def fitted(key: str, rows: np.ndarray, hints: dict | None = None) -> sparsetc.AutoClassifier:
        y = np.full(len(X), -1)
        y[rows] = truth[rows]
        model = sparsetc.AutoClassifier(n_jobs=1, random_state=0).fit(X, y, graph, hints)
        errors[key] = error(model.transduction_, truth, y)
        return model

    shuffled, asked = generator.permutation(len(X)), _peer_queries(X, n_classes, seed)
    for position, budget in enumerate(BUDGETS):
        first = sparsetc.first_queries(X, budget * n_classes, graph=graph, random_state=seed)
        model = fitted(f"first_queries/{budget}", first)
        if position == 0:
            rows, looping = first, model
        else:
            rows = np.append(rows, sparsetc.suggest_queries(looping, n_classes))
            looping = fitted(f"then suggest_queries/{budget}", rows)
        fitted(f"random/{budget}", shuffled[: budget * n_classes])
        for peer, queries in asked.items():
            fitted(f"{peer}/{budget}", queries[position])
    fitted(f"random/{2 * BUDGETS[-1]}", shuffled[: 2 * BUDGETS[-1] * n_classes])
    rows = np.flatnonzero(drawn_labels(truth, 10, seed) >= 0)
    fitted("no hints/10", rows)
    noise = generator.dirichlet(np.ones(n_classes), len(X))
    fitted("useless hints/10", rows, dict(enumerate(noise.T)))
    return errors


def _quietly(folder: Path, name: str, seed: int) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        errors = _draw(folder, name, seed)
    print(name, errors, flush=True)
    return errors


def starting(folder: Path, n_jobs: int) -> Curves:
    draws = [(name, seed) for name in VECTORS for seed in range(N_DRAWS)]
    curves: Curves = {name: defaultdict(list) for name in VECTORS}
    results = Parallel(n_jobs)(delayed(_quietly)(folder, *draw) for draw in draws)
    for (name, _), errors in zip(draws, results, strict=True):
        for key, value in errors.items():
            curves[name][key].append(value)
    return curves


def starting_table(curves: Curves) -> str:
    rows = []
    for key in sorted(curves[VECTORS[0]]):
        means = [float(np.mean(curves[name][key])) for name in VECTORS]
        rows.append([*key.split("/"), *(f"{mean:.1f}" for mean in (*means, np.mean(means)))])
    return markdown(["labels chosen by", "for each class", *VECTORS, "mean"], rows)
