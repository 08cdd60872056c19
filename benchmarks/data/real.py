"""Ten public sets of embeddings, spectra and tables, from a folder of `.npz` files with X and y.

docs/accuracy.md says where each comes from, and how it is prepared.
"""

from pathlib import Path

import numpy as np

VECTORS = ("banking77", "clinc150", "worm", "pines", "mnist5k")
TABLES = ("sleep", "fars", "adult", "shuttle", "krkopt")
MOST_PER_CLASS = 10


def real_set(folder: Path, name: str, out_of_scope: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """clinc150 has rows of no class, whose y is −1. They are dropped unless asked for."""
    with np.load(folder / f"{name}.npz") as arrays:
        X, truth = arrays["X"].astype(np.float32), arrays["y"].astype(int)
    return (X, truth) if out_of_scope else (X[truth >= 0], truth[truth >= 0])


def drawn_labels(truth: np.ndarray, budget: int, seed: int) -> np.ndarray:
    """y, with a small budget spent on each class, or a large one on all with none left out."""
    generator, y = np.random.default_rng(seed), np.full(len(truth), -1)
    per_class = budget if budget <= MOST_PER_CLASS else 1
    for label in np.unique(truth[truth >= 0]):
        y[generator.choice(np.flatnonzero(truth == label), per_class, replace=False)] = label
    if budget > MOST_PER_CLASS:
        free = np.flatnonzero((y < 0) & (truth >= 0))
        rows = generator.choice(free, budget - np.sum(y >= 0), replace=False)
        y[rows] = truth[rows]
    return y
