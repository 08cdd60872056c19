"""Built data sets, kept as .npy files under $SPARSETC_BENCH_DATA or ~/.cache/sparsetc-bench."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

Data = tuple[np.ndarray, np.ndarray]


def folder() -> Path:
    path = Path(os.environ.get("SPARSETC_BENCH_DATA", Path.home() / ".cache" / "sparsetc-bench"))
    path.mkdir(parents=True, exist_ok=True)
    return path


def cached(name: str, build: Callable[[], Data]) -> Data:
    paths = [folder() / f"{name}-{part}.npy" for part in "Xy"]
    if not all(path.exists() for path in paths):
        for path, array in zip(paths, build(), strict=True):
            partial = path.with_suffix(f".{os.getpid()}.npy")
            np.save(partial, array)
            partial.replace(path)
    return np.load(paths[0]), np.load(paths[1])
