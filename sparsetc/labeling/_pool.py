"""The rows that queries are drawn from, and what their neighbour graph says of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from sparsetc._runtime.grouping import ranks_within
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.graph._copies import copy_groups
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._index import Index
from sparsetc.graph._lists import first, squared_radii
from sparsetc.labeling._regions import N_NEIGHBORS, unit_edges
from sparsetc.model._fit import Fit
from sparsetc.model.real._fit import RealFit

SEARCHED_ROWS = 10_000  # labelled, and as many unlabelled, for a model that has no graph
OUTLYING_RADIUS = 2.0  # times both the neighbours' usual radius and the whole graph's
COPY_DISTANCE = 1e-3  # times the usual radius


@dataclass(frozen=True, eq=False)
class QueryPool:
    """`rows` are positions among the fitted rows. Every other array has one entry for each."""

    rows: Array
    graph: NeighborGraph
    labeled: Array
    reached: Array
    barred: Array

    @cached_property
    def edges(self) -> Any:
        return unit_edges(self.graph)

    @cached_property
    def popularity(self) -> Array:
        """One more than the number of rows that count each row among their neighbours."""
        return 1.0 + np.bincount(self.edges.indices, minlength=len(self.rows))

    @cached_property
    def outlying(self) -> Array:
        """Rows with no neighbours, or with far more distant ones than those have themselves."""
        radii, lists = self._radii, self.graph.indices
        outlying = radii > OUTLYING_RADIUS * self._usual_radius
        around = np.median(radii[lists[outlying]], axis=1)
        outlying[outlying] = radii[outlying] > OUTLYING_RADIUS * around
        return outlying | (lists[:, 0] < 0)

    @cached_property
    def redundant(self) -> Array:
        """Copies of a labelled row, and all but the most popular of any other set of copies."""
        copies = copy_groups(self.graph, COPY_DISTANCE * self._usual_radius)
        settled = self.labeled | self.barred
        return self.barred | (ranks_within(copies, np.where(settled, np.inf, self.popularity)) > 0)

    @cached_property
    def unreached_clusters(self) -> Array:
        """The number of each row's cluster, or −1 for a row that some label reaches."""
        components = _components(self.edges)
        rows = np.flatnonzero(~self.reached | ~np.isin(components, components[self.labeled]))
        clusters = np.full(len(self.rows), -1)
        if len(rows):
            clusters[rows] = _components(self.edges[rows][:, rows])
        return clusters

    @cached_property
    def _radii(self) -> Array:
        return np.sqrt(squared_radii(self.graph))

    @cached_property
    def _usual_radius(self) -> float:
        positive = self._radii[self._radii > 0]
        return float(np.median(positive)) if len(positive) else 0.0


def pool_of(fit: Fit | RealFit, n_queries: int, asked: Array, barred_rows: Array) -> QueryPool:
    """All rows, or for a model with no graph, a sample on which one is quickly made.

    The rows `asked` for already count as labelled.
    """
    space = fit.space
    labeled, barred = np.zeros((2, space.n_rows), bool)
    labeled[fit.targets.rows] = labeled[asked] = barred[barred_rows] = True
    if space.graph is not None:
        graph = first(space.graph, N_NEIGHBORS)
        return QueryPool(np.arange(space.n_rows), graph, labeled, fit.reached, barred)
    given, free = np.flatnonzero(labeled), np.flatnonzero(~labeled)
    rows = np.union1d(
        given[sample_rows(len(given), SEARCHED_ROWS, fit.seed)],
        free[sample_rows(len(free), max(SEARCHED_ROWS, 2 * n_queries), fit.seed)],
    )
    graph = Index(space.X[rows], space.metric, fit.seed).graph(N_NEIGHBORS)
    return QueryPool(rows, graph, labeled[rows], fit.reached[rows], barred[rows])


def _components(edges: Any) -> Array:
    return connected_components(edges, directed=False)[1]
