"""Our error with 200 and 1,000 random labels, and that of each peer."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import f1_score, root_mean_squared_error

from benchmarks.data.targets import number_set, tag_set
from sparsetc import AutoMultiLabelClassifier, AutoRegressor, estimate_error

BUDGETS, N_DRAWS = (200, 1000), 5

Figures = dict[str, float]


def on_numbers(folder: Path, name: str) -> dict[str, Figures]:
    return _means(_number_draw, *number_set(folder, name))


def on_tags(folder: Path, name: str) -> dict[str, Figures]:
    return _means(_tag_draw, *tag_set(folder, name))


def _means(draw: Callable[..., Figures], X: np.ndarray, y: np.ndarray) -> dict[str, Figures]:
    def masks(budget: int) -> Iterator[np.ndarray]:
        for seed in range(N_DRAWS):
            rows = np.random.default_rng(seed).choice(len(y), budget, replace=False)
            yield np.isin(np.arange(len(y)), rows)

    return {
        str(budget): pd.DataFrame(draw(X, y, own) for own in masks(budget))
        .mean()
        .round(4)
        .to_dict()
        for budget in BUDGETS
    }


def _number_draw(X: np.ndarray, y: np.ndarray, known: np.ndarray) -> Figures:
    """Errors are root mean squares over the standard deviation."""
    from catboost import CatBoostRegressor

    peers: dict[str, Any] = {
        "ridge": RidgeCV(np.logspace(-2, 3, 6)),
        "forest": RandomForestRegressor(200, random_state=0),
        "boosting": HistGradientBoostingRegressor(min_samples_leaf=5),
        "CatBoost": CatBoostRegressor(verbose=0, allow_writing_files=False, thread_count=1),
    }
    model = AutoRegressor(n_jobs=1, random_state=0).fit(X, np.where(known, y, np.nan))
    found = {f"peer {name}": own.fit(X[known], y[known]).predict(X) for name, own in peers.items()}
    errors = {
        name: root_mean_squared_error(y[~known], values[~known]) / y.std()
        for name, values in (found | {"sparsetc": model.transduction_}).items()
    }
    low, high = model.intervals_.T
    coverage = ((low <= y) & (y <= high))[~known].mean()
    return errors | {"stated": estimate_error(model).error / y.std(), "coverage": coverage}


def _tag_draw(X: np.ndarray, Y: np.ndarray, known: np.ndarray) -> Figures:
    """F1 over all cells, in percent."""

    def logistic(C: float, weights: str | None) -> np.ndarray:
        chosen, each = np.zeros_like(Y), LogisticRegression(C=C, class_weight=weights, max_iter=200)
        for tag in np.flatnonzero(np.ptp(Y[known], axis=0)):
            chosen[:, tag] = each.fit(X[known], Y[known, tag]).predict(X)
        return chosen

    model = AutoMultiLabelClassifier(n_jobs=1, random_state=0)
    found = {"sparsetc": model.fit(X, np.where(known[:, None], Y, -1)).transduction_}
    for C in (10, 100):
        found[f"peer C={C}"] = logistic(C, None)
        found[f"peer C={C}, balanced"] = logistic(C, "balanced")
    scores = {
        name: 100 * f1_score(Y[~known], chosen[~known], average="micro")
        for name, chosen in found.items()
    }
    return scores | {"stated": 100 * (1 - estimate_error(model).error)}
