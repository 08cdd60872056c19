"""Rows that stand for the whole of X between them: one from the middle of each of n clusters."""

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows, squared_norms
from sparsetc.graph._graph import narrowed
from sparsetc.graph._index import Index
from sparsetc.graph._kmeans import nearest_centres
from sparsetc.model._space import Space
from sparsetc.model.representations._representations import N_NEIGHBORS, Representations

SAMPLED_ROWS, ROWS_PER_QUERY = 30_000, 10
MOST_CLUSTERS = 3000  # k-means then takes seconds; further rows are drawn at random
MOST_KNOWN, TRIALS, N_ITERATIONS = 3000, 6, 10


def covering_rows(space: Space, n: int, known: Array, barred: Array, seed: int) -> Array:
    """`n` rows, largest cluster first. A cluster that holds a `known` row needs no other.

    The `barred` rows are never chosen.
    """
    generator, free = np.random.default_rng(seed), np.ones(space.n_rows, bool)
    free[known] = free[barred] = False
    others = np.flatnonzero(free)
    known = known[sample_rows(len(known), MOST_KNOWN, seed)]
    size = max(SAMPLED_ROWS, ROWS_PER_QUERY * min(n, MOST_CLUSTERS))
    rows = np.concatenate([known, others[sample_rows(len(others), size, seed)]])
    points = _points(space, rows, seed)
    centres = points[: len(known)]
    centres = np.vstack([centres, _seeded(points, centres, min(n, MOST_CLUSTERS), generator)])
    for _ in range(N_ITERATIONS):
        clusters = nearest_centres(points, centres)
        sizes, totals = np.bincount(clusters, minlength=len(centres)), np.zeros_like(centres)
        np.add.at(totals, clusters, points)
        centres[sizes > 0] = totals[sizes > 0] / sizes[sizes > 0, None]
    order = np.lexsort((squared_norms(points - centres[clusters]), clusters))
    is_open = sizes > 0
    is_open[clusters[: len(known)]] = False
    middles = order[(np.cumsum(sizes) - sizes)[is_open]]
    chosen = rows[middles[np.argsort(-sizes[is_open], kind="stable")]][:n]
    rest = np.setdiff1d(others, chosen)
    return np.append(chosen, generator.choice(rest, n - len(chosen), replace=False))


def _points(space: Space, rows: Array, seed: int) -> Array:
    """Each row averaged over the graph, far and lightly. Either alone did worse on some data."""
    seen = space.representations
    if space.X is None:
        return seen.positions().source[rows]
    if not seen.has_walk and not space.network:  # then only this call would use the averages
        X, graph = space.X, space.graph
        if graph is None or space.n_rows > 2 * len(rows):
            X, rows = X[np.sort(rows)], np.argsort(np.argsort(rows))
            graph = Index(X, space.metric, seed).graph(N_NEIGHBORS)
        narrowed(graph, N_NEIGHBORS)  # refuses a graph that has too few
        seen = Representations(X, graph, None)
    far, light = seen.along_edges.diffused(), seen.along_edges.smoothed()
    return np.hstack([far.source[rows], light.source[rows]], dtype=np.float32)


def _seeded(points: Array, fixed: Array, n: int, generator: np.random.Generator) -> Array:
    """Greedy k-means++, which scikit-learn's cannot start from given centres."""
    norms = squared_norms(points)
    chosen: list[int] = []
    # With no centre yet, a point that is far from all makes the first choice an even one.
    start = fixed if len(fixed) else points.mean(axis=0, keepdims=True) + 2
    gaps = squared_norms(points - start[nearest_centres(points, start)]).astype(float)
    while len(chosen) < n and gaps.sum() > 0:
        tried = generator.choice(len(points), TRIALS, p=gaps / gaps.sum())
        squares = norms[tried, None] + norms - 2 * points[tried] @ points.T
        left = np.minimum(gaps, squares.clip(0))
        best = left.sum(axis=1).argmin()
        chosen.append(tried[best])
        gaps = left[best]
        gaps[tried[best]] = 0
    return points[chosen]
