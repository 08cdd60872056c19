"""Name the cure for an X that holds a matrix, or stands for one, without being one."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import InputError

ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def refuse_other_than_matrix(X: Any) -> None:
    """NumPy would read such an X one element at a time, or fail in words of its own."""
    if cure := _cure(X):
        raise InputError(f"X must be a matrix of numbers, got {type(X).__name__}; {cure}")


def _cure(X: Any) -> str | None:
    if X is None or sp.issparse(X):
        return None
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        return "impute its masked values, or drop their rows"
    if hasattr(type(X), "obsm"):
        return "pass one of its matrices, such as adata.obsm['X_pca'] or adata.X"
    if isinstance(X, str | bytes | os.PathLike):
        return "read the file first, or use the command 'sparsetc fit'"
    if isinstance(X, Mapping):
        return "pass the entry that holds the rows, or a DataFrame of all of them"
    if hasattr(type(X), "detach"):
        try:
            np.asarray(X)
        except (TypeError, RuntimeError):  # bfloat16, a gradient or another device
            return "pass X.detach().float().cpu().numpy()"
    if not isinstance(X, Sequence) and not any(hasattr(X, name) for name in ARRAY_PROTOCOLS):
        return "pass np.array(list(X))" if isinstance(X, Iterator) else "convert it to an array"
    flat = isinstance(X, Sequence) or len(getattr(X, "shape", ())) == 1
    head = next(iter(X), None) if flat else None
    if isinstance(head, str):
        return "turn the texts into vectors first, by embedding them or with TfidfVectorizer"
    if isinstance(head, np.ndarray | list) and not isinstance(X, Sequence):
        return "each of its cells holds a vector, so pass np.stack(X)"
    return None
