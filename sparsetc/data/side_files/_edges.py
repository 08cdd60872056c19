"""Read `--edges FILE`: a source, a target and perhaps a weight on each line."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from sparsetc._runtime import memory, progress
from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, first_true, folded, listed, tidy
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data._typed import typed_table
from sparsetc.data.columns._kinds import require_plain
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.delimited._csv import read_csv
from sparsetc.data.delimited._layout import is_comment, split_head
from sparsetc.data.delimited._text import Text, read_text
from sparsetc.data.formats._arrays import load_npy, read_npz
from sparsetc.data.formats._frames import frame_table
from sparsetc.data.formats._json_lines import is_json, read_json_lines
from sparsetc.data.formats._registry import binary_format, read_table
from sparsetc.data.side_files._graph_layouts import refuse_graph_language, refuse_row_per_node
from sparsetc.data.side_files._identifiers import plain_ids, rows_named
from sparsetc.graph._weighted import WeightedGraph, both_ways, one_way, unchecked_network

ENDS = (("source", "target"), ("src", "dst"), ("from", "to"))
END_NAMES = [name for pair in ENDS for name in pair]
WEIGHTS = ("weight", "weights")
DISTANCE = re.compile(r"dist|length|cost", re.IGNORECASE)
NO_WEIGHT = re.compile(r"time|date|year|type|kind|label|(?<![a-z])(ts|id|key)$", re.IGNORECASE)
EARLIEST_TIME = 1e8  # in seconds, 1973; no count on every edge is so large
PERCENT_COMMENTS = re.compile(rb"\A(?:%[^\n]*\n)+")
UNKNOWN = "give the data a row for every node, with a blank label where it has none"


def read_edges(
    edges: Any, n_rows: int, ids: Cells | None, settings: Settings, notes: list[str]
) -> WeightedGraph:
    """The graph in a file, a frame or a matrix. `notes` gain what was merged.

    Without `ids`, the nodes are the numbers of the rows.
    """
    path = edges if isinstance(edges, str) else option("edges")
    progress.report(f"reading {path}")
    if isinstance(edges, WeightedGraph):
        _check_square(edges.adjacency, n_rows, path)
        return edges
    if is_adjacency(edges):
        matrix = read_npz(path).X if isinstance(edges, str) else edges
        sources, targets, weights = _from_adjacency(matrix, n_rows, path)
    else:
        ids = pa.array(np.arange(n_rows)) if ids is None else ids
        sources, targets, weights = _from_table(
            _table(edges, path, ids, settings), ids, settings, notes
        )
    memory.release_freed()
    directed = one_way(sources, targets, weights, n_rows)
    if directed.nnz == 0:
        raise Place(path).error("has no edge between two different nodes")
    adjacency = both_ways(directed)
    loops = int(np.count_nonzero(sources == targets))
    zeros = int(np.count_nonzero((weights == 0) & (sources != targets)))
    counts = {
        "self-loops, which are dropped": loops,
        "edges of weight zero, which are dropped": zeros,
        "repeated edges, whose weights add up": len(sources) - loops - zeros - directed.nnz,
        "edges given both ways, which have the larger weight": directed.nnz - adjacency.nnz // 2,
        "nodes without an edge": int(np.count_nonzero(np.diff(adjacency.indptr) == 0)),
    }
    notes += [f"{what}: {count:,}" for what, count in counts.items() if count]
    return unchecked_network(adjacency)


def is_adjacency(edges: Any) -> bool:
    """Whether the edges are a matrix, in the order of the rows, and so name no node."""
    if isinstance(edges, str):
        return binary_format(edges) == "npz"
    return isinstance(edges, WeightedGraph) or sp.issparse(edges)


def _check_square(matrix: Matrix, n_rows: int, path: str) -> None:
    if matrix.shape != (n_rows, n_rows):
        raise Place(path).error(
            f"has the shape {matrix.shape}, but the adjacency matrix of the data's {n_rows:,} rows "
            "would be square; save a list of edges as .npy, CSV or Parquet"
        )


def _from_adjacency(matrix: Matrix, n_rows: int, path: str) -> tuple[Array, Array, Array]:
    _check_square(matrix, n_rows, path)
    entries = sp.coo_array(matrix)
    if (faulty := _are_faulty(entries.data)).any():
        row = first_true(faulty)
        where = Place(path, row=int(entries.row[row]), column=str(entries.col[row]))
        raise _bad_weight(where, entries.data[row].item())
    return entries.row, entries.col, entries.data


def _table(edges: Any, path: str, ids: Cells, settings: Settings) -> Table:
    if isinstance(edges, pd.DataFrame):
        return frame_table(edges.reset_index(drop=True), path)
    if hasattr(edges, "__arrow_c_stream__"):
        return frame_table(edges, path)
    if not isinstance(edges, str):
        return _from_array(np.asarray(edges), path)
    if (kind := binary_format(path)) and (table := read_table(path, None, END_NAMES)):
        return table
    if kind == "npy":
        return _from_array(load_npy(path), path)
    if kind is not None:
        raise Place(path).error("is HDF5 or Zarr; save its graph with scipy.sparse.save_npz")
    text = read_text(path, settings.encoding, names=ENDS[0])
    if is_json(text):
        return read_json_lines(text)
    if comments := PERCENT_COMMENTS.match(text.content):
        blank = b"\n" * comments[0].count(b"\n")
        text = replace(text, content=blank + text.content[comments.end() :])
    refuse_graph_language(text.content, path)
    return read_csv(text, END_NAMES, no_header=_starts_with_edge(text, ids))


def _from_array(values: Array, path: str) -> Table:
    if values.ndim == 2 and values.shape[0] == 2 and values.shape[1] > 3:  # as PyTorch Geometric's
        values = values.T
    if values.ndim != 2 or values.shape[1] not in (2, 3) or values.dtype.kind not in "iufU":
        raise Place(path).error(
            "must hold a source, a target and any weight in each row, but its array has the type "
            f"{values.dtype} and the shape {values.shape}; save an adjacency matrix with "
            "scipy.sparse.save_npz"
        )
    columns = [np.ascontiguousarray(each, each.dtype.newbyteorder("=")) for each in values.T]
    return typed_table(pa.table(columns, [*ENDS[0], WEIGHTS[0]][: len(columns)]), path, ".npy")


def _starts_with_edge(text: Text, ids: Cells) -> bool:
    """Names are as good identifiers as any, so only the data's own tell an edge from a header."""
    rows = (cells for _, cells in split_head(text)[1] if any(cells) and not is_comment(cells))
    ends = [tidy(cell) for cell in next(rows, [])[:2]]
    if tuple(map(folded, ends)) in ENDS or "" in ends:
        return False
    return bool(pc.any(pc.is_in(plain_ids(ids), plain_ids(pa.array(ends, pa.string())))).as_py())


def _from_table(
    table: Table, ids: Cells, settings: Settings, notes: list[str]
) -> tuple[Array, Array, Array]:
    names = [name for name in table.columns if not name.startswith(UNNAMED)]
    named = ([table.get(name) or "" for name in pair] for pair in ENDS)
    unweighted = [name for name in names if folded(name) not in WEIGHTS]
    ends = next(filter(all, named), None)
    if ends is None:
        ends = unweighted[:2]
        refuse_row_per_node(table, unweighted[2:], ids)
    if len(ends) < 2:
        raise Place(table.path).error(
            f"has only the column {listed(names)}; an edge needs a source and a target"
        )
    sources, targets = (rows_named(table, name, ids, UNKNOWN, settings.id_column) for name in ends)
    others = [name for name in names if name not in ends]
    name, weights = _weights(table, others, settings.decimal)
    weighted = f", weighted by {quoted(name)}" if name else ""
    notes.append(
        f"the edges of {table.path} join {quoted(ends[0])} and {quoted(ends[1])}{weighted}"
    )
    if unused := [each for each in others if each != name]:
        cure = "" if name else "; name a column 'weight' to use it"
        notes.append(f"left out of the edges: {listed(unused)}{cure}")
    return sources, targets, weights


def _weights(table: Table, others: list[str], decimal: str | None) -> tuple[str | None, Array]:
    """The column that is named so, or else the only other one, if it can be a similarity."""
    none = None, np.ones(table.n_rows, np.float32)
    named = next((name for name in others if folded(name) in WEIGHTS), None)
    if named is None and "{'weight':" in (str(table.columns[name][0]) for name in others):
        raise Place(table.path).error(
            "has weights in Python's notation; save it with networkx.write_weighted_edgelist"
        )
    if named is None and (len(others) != 1 or NO_WEIGHT.search(others[0])):
        return none
    name = named or others[0]
    if DISTANCE.search(name):
        raise Place(table.path, column=name).error(
            "seems to hold distances, but a larger weight must mean a closer tie; convert them, as "
            "with 1 / distance, and name the column 'weight'"
        )
    require_plain(table, name)
    numbers = NumberReader(table, [name], decimal).read(name)
    if named is None and (numbers.words.all() or (numbers.values > EARLIEST_TIME).all()):
        return none
    if (faulty := _are_faulty(numbers.values)).any():
        row = first_true(faulty)
        raise _bad_weight(table.where(row, name), table.columns[name][row].as_py())
    return name, numbers.values


def _are_faulty(weights: Array) -> Array:
    return ~(weights >= 0) | np.isinf(weights)


def _bad_weight(where: Place, value: object) -> InputError:
    return where.error(
        f"is {quoted(value)}, but a weight is a similarity: a number that is finite and not "
        "negative; correct it, or remove the edge"
    )
