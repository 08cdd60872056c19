"""The sets of vectors that shaped the methods, and three that shaped nothing."""

from pathlib import Path

import numpy as np

from benchmarks.data.real import VECTORS, real_set
from benchmarks.data.table1 import keel_table

UNSEEN = ("letter", "satimage", "texture")
SETS = (*VECTORS, *UNSEEN)


def rows_and_truth(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name not in UNSEEN:
        X, truth = real_set(folder, name)
    else:
        X, truth = keel_table(name)
        X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    return X, np.unique(truth, return_inverse=True)[1]
