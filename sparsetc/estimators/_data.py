"""The rows that a model was fitted on, and how other rows relate to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import warn
from sparsetc._runtime.matrix import Array, Matrix, rows_as_stored, sample_rows
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._index import Index, nearest_rows

SCALE_SAMPLE_VALUES = 500_000
MOST_CHECKED_COLUMNS = 1000  # wider X is text or pixels, whose columns share one unit
OUTSIZED_SPREAD = 10.0  # times the median column's
OUTSIZED_SHARE = 0.9  # of the total variance
FAR = 3.0  # times the radius of the widest neighbourhoods in the data
WIDE_RADIUS_QUANTILE = 0.999
SUPPORT_ROWS, SUPPORT_NEIGHBORS = 2000, 10  # what "far" is judged by, for a model with no graph


@dataclass(frozen=True, eq=False)
class Data:
    """X is already in the metric. Either X or the graph may be None.

    A model from a version 1 file has no index, and searches X anew for each batch, as it did then.
    """

    X: Matrix
    graph: NeighborGraph | None
    metric: str
    index: Index | None = None

    @property
    def n_rows(self) -> int:
        return len(self.graph.indices) if self.graph else self.X.shape[0]

    def nearest(self, rows: Matrix, k: int, members: Array | None = None) -> NeighborGraph:
        if self.index is not None and members is None:
            return self.index.query(rows, k)
        return nearest_rows(self.X, rows, k, self.metric, members)

    def nearest_among(self, members: Array, rows: Array) -> Array:
        """For each of `rows`, its nearest row where `members` is true; −1 if there is none."""
        found = np.full(len(rows), -1)
        if self.graph is not None:
            listed = self.graph.indices[rows]
            usable = members[listed] & (listed >= 0)
            found = np.where(
                usable.any(axis=1), listed[np.arange(len(rows)), usable.argmax(axis=1)], -1
            )
        if self.X is not None and (missing := found < 0).any() and members.any():
            queries = rows_as_stored(self.X, rows[missing])
            found[missing] = self.nearest(queries, 1, np.flatnonzero(members)).indices[:, 0]
        return found

    def crowded(self, k: int) -> Array:
        """Which rows have only copies of themselves for their k nearest."""
        if self.graph is None:
            return np.zeros(self.n_rows, bool)
        return self.graph.distances[:, min(k, self.graph.n_neighbors) - 1] == 0

    def crowded_copies(self, labelled: Array) -> tuple[Array, Array]:
        """Unlabelled rows with only copies for neighbours, and for each the first such copy.

        They differ only in who lists them, or by rounding, which must not decide their class.
        """
        if self.graph is None:
            return np.zeros(0, int), np.zeros(0, int)
        rows = np.setdiff1d(np.flatnonzero(self.graph.distances[:, -1] == 0), labelled)
        lowest = np.minimum(rows, self.graph.indices[rows].min(axis=1))
        _, first, groups = np.unique(lowest, return_index=True, return_inverse=True)
        return rows, rows[first[groups]]

    def far(self, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        """Which new rows lie far from every fitted row."""
        support, radius = self._support
        if neighbors is None or support is not None:
            neighbors = self.nearest(rows, 1, support)
        return neighbors._squared(neighbors.distances[:, 0]) > FAR**2 * radius

    @cached_property
    def _support(self) -> tuple[Array | None, float]:
        support, lists = None, self.graph
        if lists is None:
            support = sample_rows(self.X.shape[0], SUPPORT_ROWS)
            lists = self.nearest(rows_as_stored(self.X, support), SUPPORT_NEIGHBORS + 1, support)
        return support, float(lists._squared(np.quantile(lists._radii(), WIDE_RADIUS_QUANTILE)))


def warn_of_units(X: Matrix, names: Any) -> None:
    """Warn if a few columns all but decide every distance."""
    if X.shape[1] > MOST_CHECKED_COLUMNS:
        return
    sample = X[sample_rows(X.shape[0], SCALE_SAMPLE_VALUES // X.shape[1])]
    sample = np.asarray(sample.toarray() if sp.issparse(sample) else sample, np.float64)
    variances = (sample - sample[0]).var(axis=0)
    if not variances.any():
        return
    typical = np.quantile(variances[variances > 0], 0.5, method="lower")
    outsized = np.flatnonzero(variances > OUTSIZED_SPREAD**2 * typical)
    share = variances[outsized].sum() / variances.sum()
    if share > OUTSIZED_SHARE:
        outsized = outsized[np.argsort(-variances[outsized])]
        listed = ", ".join(str(c) if names is None else repr(list(names)[c]) for c in outsized[:5])
        more = f" and {len(outsized) - 5} more" if len(outsized) > 5 else ""
        warn(
            f"{'columns' if len(outsized) > 1 else 'column'} {listed}{more} of X, with {share:.1%} "
            "of the variance, will all but decide which rows are neighbours; if the columns are in "
            "different units, scale them first, for instance with StandardScaler"
        )
