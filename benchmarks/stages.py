"""Each stage's speed as a share of its limit: python -m benchmarks.stages

A limit is the longer of two times: the stage's multiply-adds at the cores' peak, and the bytes that
it must move at the speed of an update in place. Both rates are measured here, on all cores.
"""

from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.data.fashion import fashion_1m
from benchmarks.data.passages import passages
from benchmarks.record import RESULTS, markdown, timed, update
from sparsetc._runtime.matrix import Array, Matrix, as_matrix
from sparsetc._runtime.stored import StoredRows
from sparsetc._runtime.threads import blas_threads, map_blas_ranges, map_ranges
from sparsetc.graph._cells import Cells
from sparsetc.graph._index import Index
from sparsetc.linalg._blocks import width_for
from sparsetc.linalg._cg import ConjugateGradients
from sparsetc.linalg._system import Anchors, Settings
from sparsetc.model.predictors._base import ROWS_PER_BLOCK
from sparsetc.model.predictors._kernel_sums import KernelSums
from sparsetc.model.representations._representations import Representations
from sparsetc.model.representations._smoothing import FAR_ROOTS
from sparsetc.model.representations._walk import LIGHT_STEPS
from sparsetc.regularizers import LocalLinear

K, N_LABELS, CG_STEPS = 10, 1000, 10
BYTE_PRODUCTS = 4  # a register holds four times as many bytes as float32


@dataclass(frozen=True)
class Peak:
    """Each second: float32 multiply-adds by BLAS, and bytes read and written in place."""

    products: float
    traffic: float

    def share(self, seconds: float, products: float = 0, traffic: float = 0) -> dict[str, Any]:
        limits = {"arithmetic": products / self.products, "memory": traffic / self.traffic}
        bound = max(limits, key=limits.__getitem__)
        return {"seconds": round(seconds, 2), "limit_s": round(limits[bound], 3), "bound": bound}


def peak() -> Peak:
    square, values = np.ones((3000, 3000), np.float32), np.ones(1 << 27)

    def negate() -> None:
        map_ranges(lambda a, b: np.negative(values[a:b], values[a:b]), len(values), step=1 << 24)

    product_s, update_s = (
        min(timed(work)[1] for _ in range(5)) for work in (lambda: square @ square, negate)
    )
    return Peak(len(square) ** 3 / product_s, 2 * values.nbytes / update_s)


def size_of(matrix: Any) -> int:
    return matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes


def search(index: Index) -> tuple[Any, float, int]:
    """The graph, its time, and how many pairs of rows the cells' visits held."""
    pairs, visits = [], Cells._visits  # noqa: SLF001

    def counted(cells: Cells, rows: Array, probes: Array) -> Any:
        found = visits(cells, rows, probes)
        pairs.append(int(np.diff(found[0]) @ np.diff(cells.starts)))
        return found

    with patch.object(Cells, "_visits", counted):
        return *timed(lambda: index.graph(K)), sum(pairs)


def stages(X: Matrix, n_classes: int, rates: Peak) -> dict[str, Any]:
    (n, d), index, generator = X.shape, Index(X, "euclidean", 0), np.random.default_rng(0)
    graph, seconds, pairs = search(index)
    found = {"search": rates.share(seconds, pairs * d / BYTE_PRODUCTS)}

    form, seconds = timed(lambda: LocalLinear(K).penalty(X, graph).form)
    row_bytes = d * (X.values if isinstance(X, StoredRows) else X).itemsize
    grams = 2 * n * d * K * (K + 1) / 2  # float64 takes twice as long
    found["local models"] = rates.share(seconds, grams, n * (K + 1) * row_bytes)

    rows = np.sort(generator.choice(n, N_LABELS, replace=False))
    system, seconds = timed(lambda: form.system(Anchors(rows, 10.0, 1e-12, True), Settings()))
    operator, basis = system.layout.operator(np.float32), system.prepared.coarse.basis
    # One read and one write to order, to transpose and to smooth twice, and one read to project.
    found["preconditioner"] = rates.share(seconds, traffic=9 * size_of(operator.matrix))

    targets = np.eye(n_classes)[generator.integers(n_classes, size=N_LABELS)]
    cg = ConjugateGradients(system.prepared, operator, targets, np.float32)
    with blas_threads(1):
        seconds = timed(lambda: [cg.step() for _ in range(CG_STEPS)])[1]
    # The three passes read or write a block 3, 2 and 6 times.
    step = 2 * (size_of(operator.matrix) + size_of(basis)) + 11 * 4 * n * width_for(n_classes)
    found[f"{CG_STEPS} steps of CG"] = rates.share(seconds, traffic=CG_STEPS * step)

    seen = Representations(X, graph, None, index)
    links = size_of(seen.walk.matrix)
    averages, seconds = timed(lambda: seen.averages)
    step = sum(links + 2 * block.nbytes for block in averages.light.blocks)
    found["smoothing"] = rates.share(seconds, traffic=(LIGHT_STEPS + len(FAR_ROOTS)) * step)

    sums = KernelSums.of(X[rows], targets, "gaussian")
    seconds = timed(lambda: map_blas_ranges(lambda a, b: sums(X[a:b]), n, step=ROWS_PER_BLOCK))[1]
    found["scoring by one kernel"] = rates.share(seconds, n * N_LABELS * (d + n_classes))
    return found


if __name__ == "__main__":
    rates = peak()
    results: dict[str, Any] = {"peak": vars(rates)}
    for name, build in {"fashion-1m": fashion_1m, "passages-1m": passages}.items():
        X, truth = build()
        results[name] = stages(as_matrix(X), int(truth.max()) + 1, rates)
        cells = (
            [stage, own["seconds"], own["bound"], f"{own['limit_s'] / own['seconds']:.0%}"]
            for stage, own in results[name].items()
        )
        print(markdown([name, "seconds", "limit", "share"], cells))
    update(RESULTS / "stages.json", results)
