"""How cleanly classes follow the graph, which can be judged without a label."""

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._space import Space

CUT_NEIGHBORS = 5


def cut_share(space: Space, scores: Array) -> float:
    """The share of edges between rows of different classes, over that share by chance."""
    assert space.graph is not None
    codes, lists = scores.argmax(axis=1), space.graph.indices[:, :CUT_NEIGHBORS]
    crossing = np.count_nonzero((codes[lists] != codes[:, None]) & (lists >= 0))
    chance = 1 - np.square(np.bincount(codes) / len(codes)).sum()
    return float((crossing + 1) / (chance * lists.size + 1))
