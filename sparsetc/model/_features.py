"""`Features`: all that the default candidates need of a space, which no label changes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.stored import StoredRows
from sparsetc.graph._graph import NeighborGraph, edges_of, narrowed
from sparsetc.graph._lists import first
from sparsetc.heads._positions import positions
from sparsetc.heads._smoothing import Smoothed, Walk
from sparsetc.heads._views import Principal, Ranks, View, softly_unit
from sparsetc.linalg._components import components
from sparsetc.model._space import Space

N_NEIGHBORS = 10
SMOOTHED_AXES = 128
LEADING_AXES = 5  # few enough for clusters to show that noise hides from distances
WHITENING_FLOOR = 0.02
MOST_TABLE_COLUMNS = 256  # wider rows are text, pixels or embeddings, and cost too much to rank


@dataclass(frozen=True, eq=False)
class Directions:
    """A smoothed table, whose rows are read at about unit length."""

    table: Array | StoredRows
    scale: float

    def __getitem__(self, rows: Any) -> Array:
        return softly_unit(self.scale * self.table[rows])


def links_of(space: Space) -> Any:
    """1 for each edge, and 2 where it runs both ways; without X, any weights of the user's."""
    if space.X is None and space.network:
        return space.network.adjacency
    assert space.graph is not None
    edges = edges_of(first(space.graph, N_NEIGHBORS), space.n_rows)
    edges.data = np.ones(edges.nnz, np.float32)
    return edges + edges.T


class Features:
    """They follow the neighbours in X, unless there is none or they are `along_edges`."""

    def __init__(self, space: Space, *, along_edges: bool = False) -> None:
        self.along_edges = along_edges or space.X is None
        self._network = None if self.along_edges else space.network
        self.space = replace(space, network=None) if self._network else space

    @cached_property
    def on_edges(self) -> "Features | None":
        """For a space that has both X and edges of the user's, the features along those."""
        if self._network is None:
            return None
        return Features(replace(self.space, network=self._network), along_edges=True)

    @property
    def is_table(self) -> bool:
        return self.space.X is None or bool(self.space.X.shape[1] <= MOST_TABLE_COLUMNS)

    @property
    def lists(self) -> NeighborGraph:
        assert self.space.graph is not None
        return first(self.space.graph, N_NEIGHBORS)

    @cached_property
    def links(self) -> Any:
        space = self.space
        if space.network:
            return space.network.adjacency
        if space.X is not None and space.graph:
            narrowed(space.graph, N_NEIGHBORS)  # refuses a graph that has too few
        return links_of(space)

    def reached_from(self, rows: Array) -> Array:
        """Which rows any path connects to one of `rows`."""
        numbers = components(self.links + self.on_edges.links if self.on_edges else self.links)
        return np.bincount(numbers[rows], minlength=len(numbers))[numbers] > 0

    @cached_property
    def positions(self) -> Matrix:
        return positions(self.walk, self.links.sum(axis=1))

    @cached_property
    def walk(self) -> Walk:
        return Walk(self.links)

    @cached_property
    def principal(self) -> Principal:
        return Principal.of(self.space.X)

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks.of(self.space.X)

    @cached_property
    def smoothed(self) -> Smoothed:
        return Smoothed.of(self.space.X, self.principal.leading(SMOOTHED_AXES), self.walk)

    def seen_as(self, name: str) -> tuple[Matrix, View | None]:
        """What a kernel's rows are read from, and the view of them."""
        X, principal = self.space.X, self.principal
        if name == "smoothed":
            some = self.smoothed.light[:: 1 + self.space.n_rows // 1000]
            radius = float(np.sqrt(np.square(some).sum(axis=1).mean()))
            return Directions(self.smoothed.light, 1 / (radius or 1.0)), None
        if name == "diffused":
            return Directions(self.smoothed.far, 1.0), None
        if name == "whitened":
            return X, principal.leading(MOST_TABLE_COLUMNS, 0.5, WHITENING_FLOOR)
        if name == "leading":
            return X, principal.leading(LEADING_AXES)
        return X, self.ranks if name == "rank" else principal.plain
