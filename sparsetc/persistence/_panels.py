"""A `Panel` as a tree, and back. Compiled kernels trust its nodes, so reading checks them."""

from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.heads._head import Head
from sparsetc.heads._kernels import SHAPES, KernelHead, Landmarks
from sparsetc.heads._trees import TreeHead
from sparsetc.heads._views import Affine, Ranks, View
from sparsetc.model._panel import Panel
from sparsetc.model._space import Space
from sparsetc.persistence._rows import are_below, require, values_of

NODE_TYPES = {"columns": np.int16, "cuts": np.int16, "children": np.int32, "values": np.float32}


def panel_tree(panel: Panel) -> dict[str, Any]:
    return values_of(panel) | {
        "heads": [[weight, _head_tree(head)] for weight, head in panel.heads]
    }


def panel_from(tree: dict[str, Any], space: Space, n_classes: int) -> Panel:
    X = space.X
    heads = [(float(weight), _head(head, X.shape[1])) for weight, head in tree["heads"]]
    shares = {name: float(share) for name, share in tree["shares"].items()}
    on_graph = tree["on_graph"]
    require(on_graph.shape == (space.n_rows, n_classes) and on_graph.dtype == np.float32, "panel")
    require(all(head.scores(X[:1]).shape == (1, n_classes) for _, head in heads), "panel")
    return Panel(shares, heads, on_graph, bool(tree["converged"]), int(tree["n_iter"]))


def _head_tree(head: Head) -> dict[str, Any]:
    if isinstance(head, KernelHead):
        marks = head.landmarks
        return values_of(head) | {"landmarks": marks.points, "view": values_of(marks.view)}
    assert isinstance(head, TreeHead)
    return values_of(head) | {"view": values_of(head.view)}


def _head(tree: dict[str, Any], n_columns: int) -> Head:
    view = _view(tree["view"], n_columns)
    if "landmarks" in tree:
        points = tree["landmarks"]
        ranks_fit = points.dtype == np.int16 and points.shape[1:] == (n_columns,)
        require(ranks_fit if isinstance(view, Ranks) else points.dtype == view.precision, "panel")
        require(set(tree["coefficients"]) <= set(SHAPES), "panel")
        return KernelHead(Landmarks(view, points), tree["coefficients"], tree["bias"])
    parts: dict[str, Any] = tree | {"view": view}
    head = TreeHead(**parts)
    size = len(head.columns)
    for name, dtype in NODE_TYPES.items():
        require(tree[name].shape == (size,) and tree[name].dtype == dtype, "panel")
    splits: Array = np.flatnonzero(head.columns >= 0)
    onwards = (splits < head.children[splits]) & (head.children[splits] < size - 1)
    require(isinstance(view, Ranks) and head.columns.max() < n_columns and onwards.all(), "panel")
    require(head.roots.ndim == 2 and are_below(head.roots, size), "panel")
    return head


def _view(tree: dict[str, Any], n_columns: int) -> View:
    if "steps" not in tree:
        require(tree["precision"] in ("float32", "float64"), "panel")
        return Affine(tree["origin"], float(tree["scale"]), tree["precision"], tree["axes"])
    steps = tree["steps"]
    require(steps.ndim == 2 and len(steps) == n_columns and steps.dtype == np.float64, "panel")
    return Ranks(steps)
