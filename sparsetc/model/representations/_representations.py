"""`Representations`: the forms in which predictors read a space's rows, each made on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc.graph._graph import NeighborGraph, weighted_edges
from sparsetc.graph._index import Index
from sparsetc.graph._lists import first
from sparsetc.graph._weighted import WeightedGraph
from sparsetc.linalg._components import components
from sparsetc.model.representations._positions import positions
from sparsetc.model.representations._smoothing import Averages, Smoothed
from sparsetc.model.representations._transforms import (
    Principal,
    Ranks,
    Transform,
    softly_unit,
)
from sparsetc.model.representations._walk import Walk

N_NEIGHBORS = 10
SMOOTHED_AXES = 128
LEADING_AXES = 5  # few enough for clusters to show that noise hides from distances
WHITENING_FLOOR, WHITENED_VALUES = 0.02, 2_000_000  # very wide rows get fewer axes


class Points(NamedTuple):
    """Row i is `transform(source[i])`, or without a transform, `source[i]` itself."""

    source: Matrix
    transform: Transform | None = None


class Representations:
    """Averages follow the neighbours in `graph`, or the user's own edges if there is no X.

    Where there are both X and such edges, `along_edges` has the averages along those.
    """

    def __init__(
        self,
        X: Matrix,
        graph: NeighborGraph | None,
        network: WeightedGraph | None,
        index: Index | None = None,
    ) -> None:
        self._X, self._network, self._index = X, network, index
        self._graph = None if X is None and network else graph
        self._along_edges = Representations(X, None, network) if self._graph and network else None

    @property
    def along_edges(self) -> "Representations":
        return self._along_edges or self

    @cached_property
    def links(self) -> Any:
        """A symmetric matrix: the user's weights, or 1 for a neighbour and 2 for a mutual one."""
        if self._graph is None:
            assert self._network is not None
            return self._network.adjacency
        edges = self._edges()
        return edges + edges.T

    def _edges(self) -> Any:
        assert self._graph is not None
        lists = first(self._graph, N_NEIGHBORS).indices
        return weighted_edges(lists, np.ones(lists.shape, np.float32), len(lists))

    def reached_from(self, rows: Array) -> Array:
        """A mask of the rows that a path of neighbours and edges connects to one of `rows`."""
        numbers = self.walk.components
        if self._along_edges:
            theirs = numbers.max() + 1 + self._along_edges.walk.components
            pairs = np.ones(len(numbers), bool), (numbers, theirs)
            numbers = components(sp.csr_array(pairs, (theirs.max() + 1,) * 2))[numbers]
        return np.bincount(numbers[rows], minlength=len(numbers))[numbers] > 0

    @cached_property
    def walk(self) -> Walk:
        if self._graph is None:
            return Walk(self.links)
        return Walk(self._edges(), self._index.row_order() if self._index else None, one_way=True)

    @property
    def has_walk(self) -> bool:
        """Whether the walk has been made, after which averages over all rows cost little more."""
        return "walk" in vars(self)

    @cached_property
    def averages(self) -> Smoothed:
        return Smoothed.of(self._X, self._principal.leading(SMOOTHED_AXES), self.walk)

    def plain(self) -> Points:
        """The rows, centred and at a radius of 1."""
        return Points(self._X, self._principal.plain)

    def whitened(self) -> Points:
        count = WHITENED_VALUES // self._X.shape[1] + 1
        return Points(self._X, self._principal.leading(count, 0.5, WHITENING_FLOOR))

    def leading(self) -> Points:
        """The first few principal components."""
        return Points(self._X, self._principal.leading(LEADING_AXES))

    def ranked(self) -> Points:
        """Each value's rank in its column."""
        return Points(self._X, self._ranks)

    def smoothed(self) -> Points:
        """Each row averaged with those a few steps away."""
        light = self.averages.light
        some = light[:: 1 + light.shape[0] // 1000]
        radius = float(np.sqrt(np.square(some).sum(axis=1).mean()))
        return Points(_Directions(light, 1 / (radius or 1.0)))

    def diffused(self) -> Points:
        """Each row averaged with those many steps away."""
        return Points(_Directions(self.averages.far, 1.0))

    def positions(self) -> Points:
        """Where each row lies in the graph. It needs no X."""
        return Points(self._positions)

    @cached_property
    def _principal(self) -> Principal:
        return Principal.of(self._X)

    @cached_property
    def _ranks(self) -> Ranks:
        return Ranks.of(self._X)

    @cached_property
    def _positions(self) -> Matrix:
        return positions(self.walk, self.links.sum(axis=1))


@dataclass(frozen=True, eq=False)
class _Directions:
    """A table of averages, whose rows are scaled to about unit length as they are read."""

    table: Averages
    scale: float

    def __getitem__(self, rows: Any) -> Array:
        return softly_unit(self.scale * self.table[rows])
