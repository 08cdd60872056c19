"""Keep neighbour graphs in a folder, each under a key of the rows and the search's settings."""

import hashlib
import os
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import WriteError, check_writable
from sparsetc._runtime.build import build_id
from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.matrix import Matrix, as_matrix, in_metric, row_blocks
from sparsetc._runtime.notices import warn
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._index import Index
from sparsetc.persistence._models import load, save


def prepare_cache(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise WriteError(error.errno, cause, folder) from error
    check_writable(Path(folder, "graph"))


def cached_graph(
    folder: str, X: Matrix, width: int, metric: str, seed: int
) -> tuple[NeighborGraph, bool]:
    """The graph, and whether it was in the cache. A fault of the cache never stops the job."""
    progress.report("looking in the cache")
    path = Path(folder, f"graph-{_key(X, width, metric, seed)}.sparsetc")
    if path.exists():
        try:
            return load(path), True
        except (OSError, ValueError):
            warn(f"the cached graph {path} cannot be read, so the search is run again")
    graph = Index(in_metric(as_matrix(X), metric), metric, draw_seed(seed)).graph(width)
    try:
        save(graph, path)
    except WriteError as error:
        warn(f"the graph is not cached: {error}")
    return graph, False


def _key(X: Matrix, *settings: object) -> str:
    digest = hashlib.sha256(repr((build_id(), X.shape, X.dtype.str, settings)).encode())
    parts = (X.indptr, X.indices, X.data) if sp.issparse(X) else (X[rows] for rows in row_blocks(X))
    for part in parts:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]
