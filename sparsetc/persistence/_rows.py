"""X, its graph and its index as trees. Compiled kernels trust them, so reading checks them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.saved import are_below, require, values_of
from sparsetc._runtime.stored import NARROW_TYPES, StoredRows
from sparsetc.graph._cells import Cells
from sparsetc.graph._centres import Centres
from sparsetc.graph._exact import Tree
from sparsetc.graph._graph import METRICS, NeighborGraph, unchecked_graph
from sparsetc.graph._index import Index
from sparsetc.graph._ranking import MOST_CANDIDATES
from sparsetc.graph._sparse_cells import SparseCells
from sparsetc.graph._weighted import WeightedGraph, unchecked_network


def rows_tree(X: Matrix) -> dict[str, Any]:
    narrow = isinstance(X, StoredRows)
    return {"X": X.values, "row_scales": X.scales} if narrow else {"X": X, "row_scales": None}


def rows_from(tree: dict[str, Any]) -> Matrix:
    X, scales = tree["X"], tree["row_scales"]
    if X is None:
        return None
    if sp.issparse(X) or X.dtype not in NARROW_TYPES:
        require(X.ndim == 2 and X.dtype in (np.float32, np.float64), "X")
        return X
    fits = scales is None or (scales.shape == X.shape[:1] and scales.dtype == np.float32)
    require(X.ndim == 2 and fits, "X")
    return StoredRows(X, scales)


def graph_tree(graph: NeighborGraph) -> dict[str, Any]:
    lists = {"indices": graph.indices, "distances": graph.distances}
    return lists | {"metric": graph.metric, "searched": graph.n_searched}


def graph_from(tree: dict[str, Any]) -> NeighborGraph:
    indices, distances = tree["indices"], tree["distances"]
    if indices.shape != distances.shape or indices.min() < -1 or indices.max() >= len(indices):
        raise ValueError("its graph has an index outside its rows")
    require(_is_whole(indices, 2) and distances.dtype.kind == "f", "graph")
    require(tree["metric"] in METRICS and isinstance(tree["searched"], int), "graph")
    graph = unchecked_graph(indices, distances, tree["metric"])
    graph.n_searched = tree["searched"]
    return graph


def network_from(adjacency: Any) -> WeightedGraph:
    is_square = sp.issparse(adjacency) and adjacency.shape[0] == adjacency.shape[1]
    require(is_square and adjacency.dtype == np.float32 and adjacency.data.min() > 0, "graph")
    return unchecked_network(adjacency)


def index_tree(index: Index, width: int) -> dict[str, Any]:
    """A k-d tree is left out: it is exact, and quickly built again."""
    cells = index.arranged(width)
    if cells is None or isinstance(cells, Tree):
        return {"width": index.width if cells is None else 0, "cells": None}
    values = values_of(cells)
    if isinstance(cells, Cells):
        values["centres"] = values_of(cells.centres)
    return {"width": index.width, "cells": values}


def index_from(tree: dict[str, Any], X: Matrix, metric: str, seed: int) -> Index:
    index, values = Index(X, metric, seed), tree["cells"]
    index.width = int(tree["width"])
    if values is not None:
        index.arrangement = (_sparse_cells if sp.issparse(X) else _cells)(values, X)
    return index


def _cells(values: dict[str, Any], X: Matrix) -> Cells:
    centres = Centres(**values["centres"])
    cells = Cells(centres, values["starts"], values["members"], values["n_probes"])
    points, regions, candidates = centres.points, centres.regions, centres.candidates
    require(points.shape[1:] == regions.shape[1:] == X.shape[1:], "index")
    require(points.dtype == regions.dtype == X.dtype, "index")
    require(are_below(candidates, len(points)) and len(candidates) == len(regions), "index")
    require(0 < cells.n_probes <= cells.centres.n_ranks <= MOST_CANDIDATES, "index")
    _check_members(cells, len(points), X)
    return cells


def _sparse_cells(values: dict[str, Any], X: Matrix) -> SparseCells:
    cells = SparseCells(**values)
    require(cells.longest_row == np.diff(X.indptr).max(), "index")
    require(0 < cells.n_probes <= cells.centres.shape[1], "index")
    _check_members(cells, cells.centres.shape[1], X)
    return cells


def _check_members(cells: Cells | SparseCells, n_cells: int, X: Matrix) -> None:
    starts, members = cells.starts, cells.members
    require(starts.shape == (n_cells + 1,) and (np.diff(starts) >= 0).all(), "index")
    require(are_below(starts, len(members) + 1) and are_below(members, X.shape[0]), "index")


def _is_whole(numbers: Array, ndim: int) -> bool:
    return numbers.dtype.kind == "i" and numbers.ndim == ndim
