"""Which labels are withheld together, since one would give another away."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._index import Index
from sparsetc.graph._lists import first, squared
from sparsetc.model._space import Space
from sparsetc.model.representations._representations import N_NEIGHBORS

NO_GROUP = -1
COPY, NEAR_COPY = 1e-3, 0.5  # times the usual radius of a neighbourhood
BY_CHANCE = 1e-4  # that random labels seem to have more copies than the other rows
COMPARED_ROWS = 20_000
MOST_SEARCHED, SEARCHED_OTHERS = 20_000, 2000  # labels and other rows, for a model with no graph


def read_groups(groups: Any, n_rows: int) -> Array:
    """A number for each row's group, or NO_GROUP for a blank."""
    values = groups if isinstance(groups, pd.Series) else np.asarray(groups, object)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"groups must have one value for each of the {n_rows:,} rows, got the shape "
            f"{values.shape}",
            option="groups",
        )
    codes, names = pd.factorize(values if values.ndim == 1 else values[:, 0])
    is_blank = np.append(np.asarray(names, object) == "", True)
    if is_blank[codes].all():
        raise InputError("every row's group is blank; fill them in, or name none", option="groups")
    return np.where(is_blank[codes], NO_GROUP, codes).astype(np.int32)


def label_groups(space: Space, rows: Array) -> Array | None:
    """For each labelled row a number from 0 up, which it shares with its group and its copies.

    None if each is alone.
    """
    pairs = [np.empty((2, 0), np.intp)]
    if space.groups is not None:
        _, firsts, places = np.unique(own := space.groups[rows], True, True)
        pairs.append(np.array([np.arange(len(rows)), firsts[places]])[:, own != NO_GROUP])
    for view in space.by_view.values():
        if view.X is not None and view.graph is not None:
            pairs += _copies(first(view.graph, N_NEIGHBORS), rows)
        elif view.X is not None and 1 < len(rows) <= MOST_SEARCHED:
            some = np.union1d(rows, sample_rows(view.n_rows, SEARCHED_OTHERS))
            graph = Index(view.X[some], view.metric, 0).graph(min(N_NEIGHBORS, len(some) - 1))
            pairs += _copies(graph, np.searchsorted(some, rows))
    groups = _joined(np.hstack(pairs), len(rows))
    return groups if groups.max(initial=-1) + 1 < len(rows) else None


def _copies(graph: NeighborGraph, rows: Array) -> list[Array]:
    """Pairs of positions among the labelled `rows`, which are copies or nearly so.

    Where unlabelled rows have labelled copies too, as in a table of a few categories, a copy is
    fair evidence. So only as many labels lose theirs as exceed that rate.
    """
    places = np.full(len(graph.indices) + 1, -1)  # the last is for padding
    places[rows] = np.arange(len(rows))
    others = sample_rows(len(graph.indices), COMPARED_ROWS)
    if len(others := others[places[others] < 0]) == 0:
        return []
    own, theirs = (squared(graph, graph.distances[each]) for each in (rows, others))
    radius = np.median(np.where(np.isfinite(theirs), theirs, 0).max(axis=1))
    listed, is_label = places[graph.indices[rows]], places[graph.indices[others]] >= 0
    found = []
    for limit in radius * np.square([COPY, NEAR_COPY]):
        is_copy = (own <= limit) & (listed >= 0)
        usual = (np.count_nonzero((is_label & (theirs <= limit)).any(axis=1)) + 1) / len(others)
        count, expected = np.count_nonzero(is_copy.any(axis=1)), usual * len(rows)
        if count > 1 and pdtrc(count // 2 - 1, expected / 2) < BY_CHANCE:  # they come in pairs
            pairs = np.array([np.nonzero(is_copy)[0], listed[is_copy]])
            luck = np.random.default_rng(0).random(len(rows))[_joined(pairs, len(rows))]
            found.append(pairs[:, luck[pairs[0]] >= expected / count])
    return found


def _joined(pairs: Array, n: int) -> Array:
    links = sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n, n))
    return np.asarray(connected_components(links, directed=False)[1])
