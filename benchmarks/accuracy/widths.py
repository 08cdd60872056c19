"""`AutoClassifier` against a forest, as useless columns or classes are added."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.accuracy.peers import error
from benchmarks.data.real import drawn_labels, real_set
from benchmarks.record import markdown
from sparsetc import AutoClassifier

N_DRAWS, N_ROWS = 5, 5000
NOISE_COLUMNS, NOISE_LABELS = (0, 227, 228, 700, 1000), 500
GRIDS, LABELS_PER_CELL, GRID_COLUMNS = ((5, 8), (6, 7), (11, 11), (10, 20)), 8, 10
CASES = (
    *(f"fars and {count} columns of noise" for count in NOISE_COLUMNS),
    *(f"{across * down} classes on a grid" for across, down in GRIDS),
)


def _case(folder: Path, name: str, seed: int) -> tuple[np.ndarray, np.ndarray, int]:
    generator, place = np.random.default_rng(seed), CASES.index(name)
    if place < len(NOISE_COLUMNS):
        X, truth = (each[:N_ROWS] for each in real_set(folder, "fars"))
        noise = generator.normal(size=(N_ROWS, NOISE_COLUMNS[place]))
        return np.hstack([X, noise], dtype=np.float32), truth, NOISE_LABELS
    across, down = GRIDS[place - len(NOISE_COLUMNS)]
    X = generator.random((N_ROWS, GRID_COLUMNS))
    truth = (X[:, 0] * across).astype(int) * down + (X[:, 1] * down).astype(int)
    return X, truth, LABELS_PER_CELL * across * down


def against_forest(folder: Path, name: str) -> dict[str, list[float]]:
    errors = defaultdict(list)
    for seed in range(N_DRAWS):
        X, truth, budget = _case(folder, name, seed)
        y = drawn_labels(truth, budget, seed)
        ours = AutoClassifier(n_jobs=1, random_state=0).fit(X, y).transduction_
        forest = RandomForestClassifier(200, random_state=0).fit(X[y >= 0], y[y >= 0])
        errors["Auto"].append(error(ours, truth, y))
        errors["forest"].append(error(forest.predict(X), truth, y))
    return dict(errors)


def widths_table(results: dict[str, dict[str, list[float]]]) -> str:
    rows = [[name, *(f"{np.mean(e):.1f}" for e in own.values())] for name, own in results.items()]
    return markdown(["data", "Auto", "forest"], rows)
