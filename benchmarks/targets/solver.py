"""One solver on one system of a million rows: python -m benchmarks.targets.solver SYSTEM SOLVER

The time is from R to f. Each runs to the same relative residual, which is then computed anew.
"""

import json
import sys
import time
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg
from sklearn.datasets import make_swiss_roll

import sparsetc
from benchmarks.speed.child import peak_gigabytes
from benchmarks.targets.cost import N_LABELS, N_ROWS, clusters
from sparsetc.regularizers import Laplacian, LocalLinear

K, C, C_UNKNOWN, TOLERANCE = 10, 10.0, 1e-6, 1e-6
SYSTEMS = ("Laplacian of clusters", "Laplacian of a surface", "local linear of a surface")
SOLVERS = ("sparsetc", "SciPy CG", "pyamg")


def measure(system: str, solver: str) -> dict[str, Any]:
    X = clusters()[0] if "clusters" in system else make_swiss_roll(N_ROWS, random_state=0)[0]
    regularizer = Laplacian(K) if "Laplacian" in system else LocalLinear(K)
    R = regularizer.penalty(X, sparsetc.neighbor_graph(X, K, random_state=0))
    known = np.arange(N_ROWS) < N_LABELS
    y, weights = np.where(known, np.sin(X[:, 0]), np.nan), np.where(known, C, C_UNKNOWN)
    loads = weights * np.nan_to_num(y)

    def whole() -> Any:
        return sp.csr_matrix(R.tocsr() + sp.diags_array(weights))

    matrix, started = None if solver == "sparsetc" else whole(), time.perf_counter()
    if matrix is None:
        f = sparsetc.solve(R, y, weights, tol=TOLERANCE, max_iter=100_000).values
    else:
        f = cg(matrix, loads, rtol=TOLERANCE, M=_preconditioner(matrix, solver))[0]
    seconds, peak = time.perf_counter() - started, peak_gigabytes()
    residual = np.linalg.norm(whole() @ f - loads) / np.linalg.norm(loads)
    return {"seconds": round(seconds, 1), "peak_gb": round(peak, 2), "residual": float(residual)}


def _preconditioner(matrix: Any, solver: str) -> Any:
    from pyamg import smoothed_aggregation_solver

    if solver == "pyamg":
        return smoothed_aggregation_solver(matrix).aspreconditioner()
    return sp.diags_array(1 / matrix.diagonal())


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
