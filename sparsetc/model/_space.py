"""`Space`: the rows that a model is fitted on, and how other rows relate to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsetc._runtime.matrix import (
    Array,
    Matrix,
    as_matrix,
    in_metric,
    rows_as_stored,
    sample_rows,
)
from sparsetc.graph._copies import among_copies, copy_groups
from sparsetc.graph._graph import NeighborGraph, check_graph
from sparsetc.graph._index import Index, nearest_rows
from sparsetc.graph._lists import squared, squared_radii
from sparsetc.graph._weighted import WeightedGraph, check_nodes, strongest_lists
from sparsetc.model._views import JOINT, joined_views, joint_rows, summary_of, view_rows
from sparsetc.model.representations._representations import Representations
from sparsetc.model.representations._transforms import Affine

NO_VIEW = ""  # the name of the only space, where there are no views
# A new row is far at three times the radius of the widest neighbourhoods, outliers aside.
FAR, WIDE_RADIUS_QUANTILE = 3.0, 0.999
SUPPORT_ROWS, SUPPORT_NEIGHBORS = 2000, 10  # what "far" is judged by, for a model with no graph


@dataclass(frozen=True, eq=False)
class Hints:
    """`evidence` has a column for each of the ascending `classes`, and is zero for no opinion."""

    classes: Array
    evidence: Array

    def for_classes(self, classes: Array) -> Array:
        """The evidence, with a column of zeros for each further class."""
        if len(classes) == len(self.classes):
            return self.evidence
        evidence = np.zeros((len(self.evidence), len(classes)), np.float32)
        evidence[:, np.searchsorted(classes, self.classes)] = self.evidence
        return evidence


@dataclass(frozen=True, eq=False)
class Core:
    """The ascending `rows` that are fitted, where not all `n_rows` fit in memory."""

    rows: Array
    n_rows: int


@dataclass(frozen=True, eq=False)
class Views:
    """Each view's `columns` among the user's `n_columns`, and its own space. One is `leading`.

    With `summaries` of some views, `spaces` also has the joint view that is made of those.
    """

    n_columns: int
    columns: dict[str, Array]
    spaces: dict[str, "Space"]
    leading: str
    summaries: dict[str, Affine]


@dataclass(frozen=True, eq=False)
class Space:
    """X, already scaled for the metric, and its neighbour graph. Either may be None.

    A `network` holds the user's own edges. Without X, `graph` then lists each row's strongest.
    Without an `index`, X is searched anew for each batch of new rows. With a `core`, the space
    holds only some of the user's rows. With `views`, X, the graph and the index are those of the
    leading view, which thereby serves for queries, audits and novelty. `groups` numbers each row's
    group, if the user has named any.
    """

    X: Matrix
    graph: NeighborGraph | None
    metric: str
    index: Index | None = None
    hints: Hints | None = None
    network: WeightedGraph | None = None
    core: Core | None = None
    views: Views | None = None
    groups: Array | None = None

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "representations"}

    @property
    def n_rows(self) -> int:
        return len(self.graph.indices) if self.graph else self.X.shape[0]

    @property
    def leading(self) -> str:
        return self.views.leading if self.views else NO_VIEW

    @property
    def by_view(self) -> dict[str, "Space"]:
        """The space of each view; without views, this one."""
        return self.views.spaces if self.views else {NO_VIEW: self}

    def led_by(self, view: str) -> Self:
        if self.views is None or view == self.leading:
            return self
        return self._with_views(replace(self.views, leading=view))

    def with_each_view(self, change: Callable[[str, Any], Any]) -> Self:
        """The space in which each of `by_view` has become `change(name, that space)`."""
        spaces = {name: change(name, space) for name, space in self.by_view.items()}
        return (
            self._with_views(replace(self.views, spaces=spaces)) if self.views else spaces[NO_VIEW]
        )

    def _with_views(self, views: Views) -> Self:
        own = views.spaces[views.leading]
        return replace(self, X=own.X, graph=own.graph, index=own.index, views=views)

    def split(self, X: Any) -> dict[str, Matrix]:
        """The user's new rows as each of `by_view` holds its own."""
        if self.views is None:
            return {NO_VIEW: in_metric(X, self.metric)}
        rows = {name: view_rows(X, own) for name, own in self.views.columns.items()}
        if self.views.summaries:
            rows[JOINT] = joint_rows(rows, self.views.summaries)
        return {name: in_metric(own, self.metric) for name, own in rows.items()}

    def any_row(self) -> Matrix:
        """A row that `split` takes."""
        return (
            self.X[:1] if self.views is None else np.ones((1, self.views.n_columns), self.X.dtype)
        )

    @cached_property
    def representations(self) -> Representations:
        """No label changes them, so every fit in this space shares them."""
        if self.views:
            return self.by_view[self.leading].representations
        return Representations(self.X, self.graph, self.network, self.index)

    def release(self) -> None:
        """Free the representations. They are made again if they are needed."""
        for space in (self, *self.by_view.values()):
            vars(space).pop("representations", None)

    def with_hints(self, hints: Hints | None) -> Self:
        space = replace(self, hints=hints)
        vars(space)["representations"] = self.representations
        return space

    def numbered(self, rows: Array) -> Array:
        """These fitted rows, as positions among all that the user gave."""
        return self.core.rows[rows] if self.core else rows

    def nearest(self, rows: Matrix, k: int, members: Array | None = None) -> NeighborGraph:
        """The k nearest fitted rows of each new row, from among any `members`."""
        if self.index is None:
            return nearest_rows(self.X, rows, k, self.metric, members)
        if members is None:
            return self.index.query(rows, k)
        return self.index.query_among(rows, k, members)

    def nearest_among(self, members: Array, rows: Array) -> Array:
        """For each of `rows`, its nearest row where `members` is true; −1 if there is none."""
        found = np.full(len(rows), -1)
        if self.graph is not None:
            listed = self.graph.indices[rows]
            usable = members[listed] & (listed >= 0)
            nearest = listed[np.arange(len(rows)), usable.argmax(axis=1)]
            found = np.where(usable.any(axis=1), nearest, -1)
        if self.X is not None and (missing := found < 0).any() and members.any():
            queries = rows_as_stored(self.X, rows[missing])
            found[missing] = self.nearest(queries, 1, np.flatnonzero(members)).indices[:, 0]
        return found

    def among_copies(self, k: int) -> Array:
        """Which rows have only copies of themselves for their k nearest."""
        return among_copies(self.graph, k) if self.graph else np.zeros(self.n_rows, bool)

    def alike_copies(self, labelled: Array) -> tuple[Array, Array]:
        """The unlabelled rows with only copies for neighbours, and for each the first such copy.

        They differ only in who lists them, or by rounding, which must not decide their class.
        """
        spaces = self.by_view.values()
        are_copies = np.all([each.among_copies(self.n_rows) for each in spaces], axis=0)
        rows = np.setdiff1d(np.flatnonzero(are_copies), labelled)
        if len(rows) == 0:
            return rows, rows
        keys = np.column_stack([copy_groups(each.graph)[rows] for each in spaces if each.graph])
        _, first, groups = np.unique(keys, True, True, axis=0)
        return rows, rows[first[groups.ravel()]]

    def far(self, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        """Which new rows lie far from every fitted row."""
        support, squared_radius = self._support
        if neighbors is None or support is not None:
            neighbors = self.nearest(rows, 1, support)
        return squared(neighbors, neighbors.distances[:, 0]) > FAR**2 * squared_radius

    @cached_property
    def _support(self) -> tuple[Array | None, float]:
        support, lists = None, self.graph
        if lists is None:
            support = sample_rows(self.X.shape[0], SUPPORT_ROWS)
            lists = self.nearest(rows_as_stored(self.X, support), SUPPORT_NEIGHBORS + 1, support)
        return support, float(np.quantile(squared_radii(lists), WIDE_RADIUS_QUANTILE))


def unsearched_space(X: Any, graph: Any, metric: str) -> Space:
    """The user's X and graph, checked against each other. X is not yet in the metric."""
    rows = as_matrix(X) if X is not None or graph is None else None
    network = graph if isinstance(graph, WeightedGraph) else None
    if network:
        check_nodes(network, rows)
        graph = strongest_lists(network, SUPPORT_NEIGHBORS) if rows is None else None
    elif graph is not None:
        metric = check_graph(graph, None if rows is None else rows.shape[0]).metric
    return Space(rows, graph, metric, network=network)


def space_of_views(X: Any, columns: dict[str, Array], graph: Any, metric: str) -> Space:
    """As `unsearched_space`, for each view. A graph of the user's serves them all."""
    rows = {name: view_rows(X, own) for name, own in columns.items()}
    if summaries := {view: summary_of(rows[view]) for view in joined_views(columns)}:
        rows[JOINT] = joint_rows(rows, summaries)
    spaces = {name: unsearched_space(own, graph, metric) for name, own in rows.items()}
    first = next(iter(spaces))
    return replace(spaces[first], views=Views(np.shape(X)[1], columns, spaces, first, summaries))
