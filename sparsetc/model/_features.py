"""`Features`: all that the default candidates need of a space, which no label changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.stored import StoredRows
from sparsetc.graph._graph import NeighborGraph, edges_of, narrowed
from sparsetc.heads._smoothing import Smoothed, Walk
from sparsetc.heads._views import Principal, Ranks, View, softly_unit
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


def links_of(graph: NeighborGraph) -> Any:
    """1 for each edge, and 2 where it runs both ways."""
    edges = edges_of(graph, len(graph.indices))
    edges.data = np.ones(edges.nnz, np.float32)
    return edges + edges.T


class Features:
    def __init__(self, space: Space) -> None:
        self.space = space

    @property
    def is_table(self) -> bool:
        return bool(self.space.X.shape[1] <= MOST_TABLE_COLUMNS)

    @cached_property
    def links(self) -> Any:
        assert self.space.graph is not None
        return links_of(narrowed(self.space.graph, N_NEIGHBORS))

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
