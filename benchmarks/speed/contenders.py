"""Each contender in two stages, X to graph and graph to labels. Imports are part of the stages.

A search returns what its solve needs, and each row's neighbours without the row itself. A
contender in a race of searches has no solve.
"""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.accuracy.supervised import kernel_ridge

K, C, C_UNLABELED = 10, 10.0, 1e-12
PEER_TOLERANCE = 1e-4  # loose, in the peers' favour: the table shows the error that it leaves
TIGHT_TOLERANCE = 1e-6
PEER_ITERATIONS = 100_000
# Our kernels without vector extensions, and BLAS without FMA.
PORTABLE = {"NUMBA_CPU_NAME": "generic", "OPENBLAS_CORETYPE": "Nehalem"}

Search = tuple[Any, np.ndarray]


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def _floats(X: Any) -> Any:
    """The peers have no kernels for narrower types."""
    return X if X.dtype in (np.float32, np.float64) else X.astype(np.float32)


def _without_self(indices: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(indices == np.arange(len(indices))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)


def our_search(X: Any) -> Search:
    from sparsetc import neighbor_graph

    graph = neighbor_graph(X, K, random_state=0)
    return graph, graph.indices


def our_fit(
    X: Any, y: np.ndarray, graph: Any, name: str = "TransductiveClassifier", n_jobs: int = -1
) -> np.ndarray:
    import sparsetc

    model = getattr(sparsetc, name)(n_jobs=n_jobs, random_state=0).fit(X, y, graph)
    if not model.converged_:
        raise RuntimeError("did not converge")
    return model.transduction_


def graphlearning_search(X: Any) -> Search:
    """The two steps of weightmatrix.knn(X, 10), apart so that the neighbours can be checked."""
    import graphlearning

    indices, distances = graphlearning.weightmatrix.knnsearch(_floats(_dense(X)), K + 1)
    W = graphlearning.weightmatrix.knn(None, K, knn_data=(indices, distances))
    return W, _without_self(indices, distances)[0]


def graphlearning_fit(X: Any, y: np.ndarray, W: Any) -> np.ndarray:
    import graphlearning

    return graphlearning.ssl.laplace(W).fit_predict(np.flatnonzero(y >= 0), y[y >= 0])


def no_search(X: Any) -> Search:
    return None, np.empty((0, K), int)


def label_spreading(X: Any, y: np.ndarray, _: None) -> np.ndarray:
    from sklearn.semi_supervised import LabelSpreading

    return LabelSpreading(kernel="knn", n_jobs=-1).fit(_floats(X), y).transduction_


def ridge_fit(X: Any, y: np.ndarray, _: None) -> np.ndarray:
    return kernel_ridge(_dense(X), np.flatnonzero(y >= 0), y[y >= 0])


def faiss_search(X: Any, n_probes: int = 8) -> Search:
    import faiss

    rows = np.ascontiguousarray(_dense(X), np.float32)
    index: Any = faiss.index_factory(rows.shape[1], f"IVF{int(2 * np.sqrt(len(rows)))},Flat")
    index.train(rows)
    index.add(rows)
    index.nprobe = n_probes
    squares, indices = index.search(rows, K + 1)
    found = _without_self(indices, np.sqrt(squares.clip(0)))
    return found, found[0]


def descent_search(X: Any, width: int = 16) -> Search:
    """Its docs' way to a higher recall is to ask for more neighbours; the default is 30."""
    from pynndescent import NNDescent

    search = NNDescent(_floats(X), n_neighbors=width, n_jobs=-1)
    indices, distances = _without_self(*search.neighbor_graph)
    return (indices[:, :K], distances[:, :K]), indices[:, :K]


def pipnn_search(X: Any, runs: int = 1) -> Search:
    """Its docs' way to a higher recall is more runs."""
    from pipnn import self_knn_graph

    found = _without_self(*self_knn_graph(_floats(X), K, runs=runs))
    return found, found[0]


def tree_search(X: Any) -> Search:
    from scipy.spatial import KDTree

    found = _without_self(*KDTree(X).query(X, K + 1, workers=-1)[::-1])
    return found, found[0]


def diffusion(X: Any, y: np.ndarray, found: Any) -> np.ndarray:
    from sknetwork.classification import DiffusionClassifier

    rows, places = np.nonzero(found[0] >= 0)
    edges = sp.csr_matrix((np.ones(len(rows)), (rows, found[0][rows, places])), (len(y),) * 2)
    return DiffusionClassifier().fit_predict(edges.maximum(edges.T), labels=y)


def same_system(
    X: Any, y: np.ndarray, found: Any, multigrid: bool, rtol: float = PEER_TOLERANCE
) -> np.ndarray:
    """sparsetc's own R, solved by SciPy's CG with Jacobi, or with pyamg's stock preconditioner."""
    from scipy.sparse.linalg import cg

    from sparsetc import NeighborGraph
    from sparsetc.regularizers import LocalLinear

    R = LocalLinear(K).penalty(X, NeighborGraph(*found)).tocsr()
    matrix = sp.csr_matrix(R + sp.diags_array(np.where(y >= 0, C, C_UNLABELED)))
    preconditioner = sp.diags_array(1 / matrix.diagonal())
    if multigrid:
        from pyamg import smoothed_aggregation_solver

        preconditioner = smoothed_aggregation_solver(matrix).aspreconditioner()

    def solve(loads: np.ndarray) -> np.ndarray:
        return cg(matrix, C * loads, rtol=rtol, maxiter=PEER_ITERATIONS, M=preconditioner)[0]

    if y.max() == 1:
        return (solve((y == 1) * 1.0 - (y == 0)) > 0).astype(int)
    return np.argmax([solve((y == label) * 1.0) for label in range(y.max() + 1)], axis=0)


CONTENDERS: dict[str, tuple[Any, Any]] = {
    "sparsetc": (no_search, our_fit),
    "sparsetc-1-thread": (no_search, partial(our_fit, n_jobs=1)),
    "sparsetc-auto": (no_search, partial(our_fit, name="AutoClassifier")),
    "sparsetc-auto-portable": (no_search, partial(our_fit, name="AutoClassifier")),
    "sparsetc-portable": (no_search, our_fit),
    "kernel-ridge": (no_search, ridge_fit),
    "sparsetc-on-graph": (our_search, our_fit),
    "graphlearning": (graphlearning_search, graphlearning_fit),
    "LabelSpreading": (no_search, label_spreading),
    "scikit-network": (faiss_search, diffusion),
    "faiss+cg": (faiss_search, partial(same_system, multigrid=False)),
    "pynndescent+pyamg": (descent_search, partial(same_system, multigrid=True)),
    "exact+cg": (tree_search, partial(same_system, multigrid=False)),
    "exact+pyamg": (tree_search, partial(same_system, multigrid=True)),
    "exact+pyamg-tight": (tree_search, partial(same_system, multigrid=True, rtol=TIGHT_TOLERANCE)),
    "sparsetc-search": (our_search, None),
    **{f"pipnn-{runs}": (partial(pipnn_search, runs=runs), None) for runs in (1, 2)},
    **{f"pynndescent-{k}": (partial(descent_search, width=k), None) for k in (30, 45, 60)},
    **{f"faiss-{n}": (partial(faiss_search, n_probes=n), None) for n in (8, 32, 64)},
}
