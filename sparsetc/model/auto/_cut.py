"""How cleanly classes follow the graph, which can be judged without a label."""

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._space import Space

CUT_NEIGHBORS = 5


def cut_share(space: Space, scores: Array) -> float:
    """The share of edges between rows of different classes, over that share by chance."""
    assert space.graph is not None
    codes, lists = scores.argmax(axis=1), space.graph.indices[:, :CUT_NEIGHBORS]
    has_class = np.append(scores.any(axis=1), False)  # the last is for padding
    counted = has_class[lists] & has_class[:-1, None]
    crossing = np.count_nonzero((codes[lists] != codes[:, None]) & counted)
    shares = np.bincount(codes[has_class[:-1]]) / max(has_class.sum(), 1)
    return float((crossing + 1) / ((1 - shares @ shares) * counted.sum() + 1))
