"""MultiLinear SVM: a linear SVM for each cluster."""

import math
from typing import Any

import numpy as np

from sparsetc._runtime.checks import check_count, is_auto
from sparsetc._runtime.grouping import grouped
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import map_ranges
from sparsetc.graph._kmeans import kmeans, nearest_centres
from sparsetc.kernel_check._base import ScaledSVC
from sparsetc.kernel_check._problems import linear_scores
from sparsetc.kernel_check._svm import Plan, fit_biased_svm


class MultiLinearSVC(ScaledSVC):
    """Cluster the rows by k-means, and fit a linear L2-loss SVM to each cluster.

    A row is classified by the SVM of its nearest centre (Huang and Lin, 2016).

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" is ⌊5 ln n⌋ for n rows. With 1, this is a plain linear SVM.
    C : float or "auto"
        The weight of the loss. "auto" chooses each cluster's by cross-validation.
    scaling : "feature", "row" or None
        Divide each column by its largest absolute value, or each row by its length, or neither.
    n_jobs : int or None
        Threads; −1 uses every core.
    random_state : int, NumPy generator or None
        Seeds the clusters and the folds.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    cluster_centers_ : array of shape (n_clusters, n_features)
        Of the scaled rows. Empty clusters are dropped.
    cluster_classes_ : boolean array of shape (n_clusters, n_classes)
        The classes seen in each cluster, which predicts no others.
    coef_ : array of shape (n_clusters, n_classes, n_features)
    intercept_ : array of shape (n_clusters, n_classes)
    C_ : array of shape (n_clusters,)
        NaN for a cluster of one class, which needs no SVM.
    offset_, scale_ : arrays of shape (n_features,)
        Scaling by feature is (X − offset_) / scale_.
    converged_ : bool

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> MultiLinearSVC(random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95
    True
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        C: float | str = "auto",
        scaling: str | None = "feature",
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.C = C
        self.scaling = scaling
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _place_centers(self, X: Matrix, n_clusters: int, seed: int) -> Array:
        return kmeans(X, n_clusters, seed)

    def _count_clusters(self, n: int) -> int:
        if is_auto(self.n_clusters):
            return min(n, int(5 * math.log(n)))
        return min(n, check_count("n_clusters, unless 'auto',", self.n_clusters))

    def _fit_scaled(self, X: Matrix, codes: Array, plan: Plan) -> bool:
        (n, width), n_classes = X.shape, len(self.classes_)
        n_clusters = self._count_clusters(n)
        require_memory(
            8 * n_clusters * (n_classes + 3) * width,
            f"a model of {n_clusters:,} clusters, {n_classes:,} classes and {width:,} columns",
            "use fewer clusters or columns",
        )
        centers = self._place_centers(X, n_clusters, plan.seed)
        used, clusters = np.unique(nearest_centres(X, centers), return_inverse=True)
        members = _members(clusters, len(used))
        self.cluster_centers_ = centers[used]
        self.cluster_classes_ = np.zeros((len(used), n_classes), bool)
        self.coef_ = np.zeros((len(used), n_classes, width))
        self.intercept_ = np.zeros((len(used), n_classes))
        self.C_ = np.full(len(used), np.nan)

        def fit_cluster(cluster: int, _: int) -> bool:
            rows = members[cluster]
            present, local_codes = np.unique(codes[rows], return_inverse=True)
            self.cluster_classes_[cluster, present] = True
            if len(present) == 1:
                self.intercept_[cluster, present] = 1
                return True
            solution = fit_biased_svm(X if len(rows) == n else X[rows], local_codes, plan)
            weights = solution.weights * [[-1], [1]] if len(present) == 2 else solution.weights
            self.coef_[cluster, present] = weights[:, :-1]
            self.intercept_[cluster, present] = weights[:, -1]
            self.C_[cluster] = solution.C
            return solution.converged

        if len(used) == 1:  # the threads then go to its folds and classes
            return fit_cluster(0, 1)
        return all(map_ranges(fit_cluster, len(used), step=1))

    def _score_scaled(self, X: Matrix) -> Array:
        scores = np.empty((X.shape[0], len(self.classes_)))
        clusters = nearest_centres(X, self.cluster_centers_)
        for cluster, rows in enumerate(_members(clusters, len(self.cluster_centers_))):
            if len(rows):
                local = linear_scores(X[rows], self.coef_[cluster]) + self.intercept_[cluster]
                # A class that the cluster never saw scores 0 so far; put it below all the others.
                floor = np.minimum(local.min(axis=1, keepdims=True), 0) - 1
                scores[rows] = np.where(self.cluster_classes_[cluster], local, floor)
        return scores


def _members(clusters: Array, n_clusters: int) -> list[Array]:
    starts, rows = grouped(clusters, n_clusters)
    return np.split(rows, starts[1:-1])
