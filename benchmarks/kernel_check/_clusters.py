"""The appendix's figures II and III: MultiLinear by the number of clusters and the method."""

import math
from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure
from sklearn.cluster import KMeans, MiniBatchKMeans
from threadpoolctl import threadpool_limits

from benchmarks.kernel_check._data import load
from benchmarks.kernel_check._results import Results, save_figure, timed
from sparsetc._runtime.matrix import Array
from sparsetc.graph._kmeans import kmeans
from sparsetc.kernel_check import MultiLinearSVC

CASES = ("banana", "ring", "magic", "satimage", "spambase")
CLUSTER_COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


def _centers_by(clusterer: type, X: Array, n_clusters: int, seed: int) -> Array:
    return clusterer(n_clusters, random_state=seed).fit(X).cluster_centers_


METHODS: dict[str, Callable[[Array, int, int], Array]] = {
    "k-means, 15 iterations": kmeans,
    "k-means++, converged": partial(_centers_by, KMeans),
    "mini-batch k-means": partial(_centers_by, MiniBatchKMeans),
    "random centres": partial(kmeans, n_iterations=0),
}


class _ByMethod(MultiLinearSVC):
    method: str

    def _place_centers(self, X: Array, n_clusters: int, seed: int) -> Array:
        return METHODS[self.method](X, n_clusters, seed)


def measure(case: str) -> Results:
    X, y = load(case)
    n = len(y) * 3 // 4

    def run(method: str, n_clusters: int) -> dict[str, float]:
        model = _ByMethod(n_clusters, n_jobs=1, random_state=0)
        model.method = method
        with threadpool_limits(1):
            _, seconds = timed(lambda: model.fit(X[:n], y[:n]))
        return {"accuracy": 100 * model.score(X[n:], y[n:]), "seconds": seconds}

    for method in METHODS:  # so that compilation is not timed
        run(method, 2)
    runs = {method: [run(method, count) for count in CLUSTER_COUNTS] for method in METHODS}
    return {"default_clusters": int(5 * math.log(n)), "runs": runs}


def report(results: Results) -> None:
    figure = Figure(figsize=(12, 5.2), layout="constrained")
    grid = figure.subplots(2, len(results), sharex=True, squeeze=False)
    for column, (case, result) in zip(grid.T, results.items(), strict=True):
        for axes, quantity in zip(column, ("accuracy", "seconds"), strict=True):
            for method, runs in result["runs"].items():
                axes.semilogx(CLUSTER_COUNTS, [run[quantity] for run in runs], ".-", label=method)
            axes.axvline(result["default_clusters"], color="grey", linestyle=":", label="default")
        column[0].set_title(case)
        column[1].set_xlabel("clusters")
    grid[0, 0].set_ylabel("held-out accuracy (%)")
    grid[1, 0].set_ylabel("time to fit (s)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    save_figure(figure, "clusters")
