"""The stated error against the true one, for labels that are not right, random and independent."""

import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import sparsetc
from benchmarks.data.real import drawn_labels
from benchmarks.labellers.sets import rows_and_truth
from sparsetc.exceptions import UnrepresentativeLabelsWarning

FEW, MANY, COPIES, WRONG = 200, 1000, 3, 0.1
NOISE = 0.2  # of each column's standard deviation
TEXTS = ("banking77", "clinc150")
PER_KEYWORD, N_KEYWORDS = 4, 8


def _judged(
    X: np.ndarray, y: np.ndarray, truth: np.ndarray, label_error: float = 0.0, **fitting: Any
) -> dict[str, float]:
    model = sparsetc.AutoClassifier(n_jobs=1, random_state=0).fit(X, y, **fitting)
    with warnings.catch_warnings(record=True, action="always") as caught:
        estimate = sparsetc.estimate_error(model, label_error=label_error)
    error = np.mean((model.transduction_ != truth)[y < 0])
    has_warned = any(each.category is UnrepresentativeLabelsWarning for each in caught or ())
    holds = estimate.low <= error <= estimate.high
    own = {"true": error, "miss": abs(estimate.error - error), "holds": holds, "warns": has_warned}
    return {key: 100.0 * value for key, value in (own | {"either": holds or has_warned}).items()}


def dependent_labels(folder: Path, name: str, seed: int) -> dict[str, dict[str, float]]:
    (X, truth), generator = rows_and_truth(folder, name), np.random.default_rng(seed)
    y = drawn_labels(truth, FEW, seed)
    rows = np.append(np.arange(len(X)), np.repeat(np.flatnonzero(y >= 0), COPIES))
    noisy = X[rows]
    noisy[len(X) :] += NOISE * X.std(axis=0) * generator.normal(size=noisy[len(X) :].shape)
    many = drawn_labels(truth, MANY, seed)
    wrong = generator.choice(np.flatnonzero(many >= 0), round(WRONG * MANY), replace=False)
    many[wrong] = (many[wrong] + generator.integers(1, truth.max() + 1, len(wrong))) % (
        truth.max() + 1
    )
    return {
        "200 random": _judged(X, y, truth),
        "each copied three times": _judged(X[rows], y[rows], truth[rows]),
        "with noise, as groups": _judged(noisy, y[rows], truth[rows], groups=rows),
        "1,000, a tenth wrong": _judged(X, many, truth, WRONG),
    }


def selected_labels(folder: Path, name: str, seed: int) -> dict[str, dict[str, float]]:
    (X, truth), generator = rows_and_truth(folder, name), np.random.default_rng(seed)
    size = (FEW, 2 * FEW)[seed % 2]
    column = generator.choice(np.flatnonzero(X.std(axis=0) >= np.median(X.std(axis=0))))
    chosen = {"random": generator.choice(len(X), size, replace=False)}
    chosen["top of a sorted file"] = np.argsort(X[:, column], kind="stable")[:size]
    if name in TEXTS:
        table = pd.read_csv(folder / f"{name}.csv.gz")
        texts = table[table.iloc[:, 1] != "oos"].iloc[:, 0]
        words = [set(re.findall(r"\w+", text.lower())) for text in texts]
        chosen["a keyword for each class"] = _by_class_keywords(words, truth, generator)
        chosen["a few keywords"] = _by_any_keywords(words, generator)[:size]
    return {
        case: _judged(X, np.where(np.isin(np.arange(len(X)), rows), truth, -1), truth)
        for case, rows in chosen.items()
        if len(set(truth[rows])) > 1
    }


def _by_class_keywords(
    words: list[set[str]], truth: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    totals, rows = Counter(word for own in words for word in own), []
    for label in np.unique(truth):
        counts = Counter(word for row in np.flatnonzero(truth == label) for word in words[row])
        _, keyword = max((count**2 / totals[word], word) for word, count in counts.items())
        hits = [row for row, own in enumerate(words) if keyword in own]
        rows += generator.permutation(hits)[:PER_KEYWORD].tolist()
    return np.unique(rows)


def _by_any_keywords(words: list[set[str]], generator: np.random.Generator) -> np.ndarray:
    totals = Counter(word for own in words for word in own)
    common = sorted(word for word, count in totals.items() if 0.005 < count / len(words) < 0.05)
    keywords = set(generator.choice(common, N_KEYWORDS, replace=False))
    return generator.permutation([row for row, own in enumerate(words) if own & keywords])
