"""Ratios that need no peer package: python -m benchmarks.internals [PART ...]"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_moons

from benchmarks.data.cache import Data
from benchmarks.data.fashion import fashion_1m, fashion_70k, labelled_rows
from benchmarks.data.generated import mixture
from benchmarks.record import RESULTS, timed, update
from sparsetc import (
    AutoClassifier,
    TransductiveClassifier,
    certify,
    estimate_error,
    first_queries,
    leave_one_out,
    neighbor_graph,
    novelty_scores,
)

TIGHT = 1e-6


def keeping(truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


def draw(truth: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    generator = np.random.default_rng(seed)
    pools = [np.flatnonzero(truth == label) for label in np.unique(truth)]
    return keeping(
        truth, np.concatenate([generator.choice(p, per_class, replace=False) for p in pools])
    )


def accuracy(model: Any, truth: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean((model.transduction_ == truth)[y < 0]))


def small() -> dict[str, Any]:
    X, truth = load_digits(return_X_y=True)
    draws = [draw(truth, 5, seed) for seed in range(10)]
    digits = np.mean([accuracy(TransductiveClassifier().fit(X, y), truth, y) for y in draws])
    moons = []
    for seed in range(5):
        X, truth = make_moons(200_000, noise=0.05, random_state=seed)
        model = TransductiveClassifier().fit(X, y := draw(truth, 10, seed))
        moons.append({"accuracy": accuracy(model, truth, y), "converged": model.converged_})
    return {"digits_accuracy": float(digits), "moons": moons}


def on_fashion(data: Data, *, exact: bool, n_additions: int) -> dict[str, Any]:
    X, truth = data
    y = keeping(truth, labelled_rows(truth, 100, 0))
    leave_one_out(TransductiveClassifier().fit(X[:30_000], y[:30_000]))  # loads the kernels
    graph, search_s = timed(lambda: neighbor_graph(X, 10, random_state=0))
    model, fit_s = timed(lambda: TransductiveClassifier(random_state=0).fit(X, y, graph))
    loo, loo_s = timed(lambda: leave_one_out(model, "stochastic"))
    results = {"search_s": search_s, "fit_s": fit_s, "loo_s": loo_s, "loo_error": loo.error}
    results |= {"error": 1 - accuracy(model, truth, y)}

    tight = TransductiveClassifier(tol=TIGHT).fit(X, y, graph)
    same = float(np.mean(tight.transduction_ == model.transduction_))
    results |= {
        "same_as_tight": same,
        "tight_converged": tight.converged_,
        "tight_iterations": tight.n_iter_,
    }
    if exact:
        agree = leave_one_out(tight, "exact").scores.argmax(axis=1) == loo.scores.argmax(axis=1)
        results["loo_same_as_exact"] = float(agree.mean())

    additions = []
    for seed in range(n_additions):
        rows = np.random.default_rng(seed).choice(np.flatnonzero(y < 0), 10, replace=False)
        y[rows] = truth[rows]
        seconds = timed(partial(model.add_labels, rows, truth[rows]))[1]
        fresh = TransductiveClassifier(random_state=0).fit(X, y, graph)
        same = float(np.mean(fresh.transduction_ == model.transduction_))
        additions.append({"seconds": seconds, "same_as_fresh": same})
    return results | {"add_labels": additions}


def threads() -> dict[str, list[float]]:
    """X to labels on Fashion-1m, in turns, once the kernels are loaded."""
    X, truth = fashion_1m()
    y = keeping(truth, labelled_rows(truth, 100, 0))
    TransductiveClassifier().fit(X, y)
    seconds: dict[str, list[float]] = {"1": [], "2": []}
    for n_jobs in (1, 2) * 3:
        model = TransductiveClassifier(n_jobs=n_jobs, random_state=0)
        seconds[str(n_jobs)].append(timed(partial(model.fit, X, y))[1])
    return seconds


def calls(data: Data, y: np.ndarray, kind: Any) -> dict[str, float]:
    """Seconds for a fit from X, and for each first call after it."""
    X, truth = data
    small = kind(random_state=0).fit(
        X[:70_000], np.where(np.arange(70_000) < 500, truth[:70_000], -1)
    )
    small.predict(X[-1000:]), estimate_error(small), novelty_scores(small)  # loads the kernels
    model, fit_s = timed(lambda: kind(random_state=0).fit(X[:-1000], y[:-1000]))
    rows = np.random.default_rng(0).choice(np.flatnonzero(y[:-1000] < 0), 300, replace=False)
    work = {
        "predict_1000_s": lambda: model.predict(X[-1000:]),
        "predict_1000_again_s": lambda: model.predict(X[-1000:]),
        "estimate_error_s": lambda: estimate_error(model),
        "novelty_scores_s": lambda: novelty_scores(model),
        "certify_s": lambda: certify(model, rows, truth[rows], 0.9),
        "first_queries_200_s": lambda: first_queries(X, 200, random_state=0),
    }
    return {"rows": len(X) - 1000, "fit_s": fit_s} | {k: timed(v)[1] for k, v in work.items()}


def calls_on_fashion() -> dict[str, Any]:
    data = fashion_1m()
    y = keeping(data[1], labelled_rows(data[1], 100, 0))
    return {
        kind.__name__: calls(data, y, kind) for kind in (TransductiveClassifier, AutoClassifier)
    }


def growth() -> dict[str, float]:
    """Seconds of `AutoClassifier` on 50,000 rows, as the labels or the classes grow tenfold."""
    seconds = {}
    for n_classes, counts in ((10, (50, 50, 500, 5000, 50_000)), (100, (500, 5000))):
        X, truth = mixture(50_000, n_classes=n_classes, per_class=2)
        for count in counts:
            y = truth if count == len(X) else draw(truth, count // n_classes, 0)
            work = partial(AutoClassifier(random_state=0).fit, X, y)
            seconds[f"{n_classes} classes, {count} labels"] = timed(work)[1]
    return seconds


PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    "small": small,
    "threads": threads,
    "calls": calls_on_fashion,
    "growth": growth,
    "fashion-70k": lambda: on_fashion(fashion_70k(), exact=True, n_additions=0),
    "fashion-1m": lambda: on_fashion(fashion_1m(), exact=False, n_additions=5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    warnings.filterwarnings("ignore", message=".*not reached by any label")
    for name in parser.parse_args().parts or PARTS:
        print(name, update(RESULTS / "internals.json", {name: PARTS[name]()})[name], flush=True)
