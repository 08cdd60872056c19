"""Place a sample of the rows in the plane, by t-SNE."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path
from sklearn.manifold import TSNE
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from sparsetc._runtime.matrix import Array
from sparsetc.labeling._regions import regions_around, unit_edges
from sparsetc.model._space import Space

PERPLEXITY = 30.0
ITERATIONS = 400  # the clusters have formed by then, and the usual 1,000 only spread them
FEWEST_ROWS = 20  # t-SNE scatters fewer rows at random, so they keep their principal coordinates
START_SPREAD = 1e-4  # as in scikit-learn's own start


def embed(space: Space, rows: Array, seed: int) -> Array:
    distances = _hops(space.graph, rows) if space.X is None else _distances(space.X[rows])
    if not distances.any():
        return np.zeros((len(rows), 2))
    distances /= distances.max()
    start = _principal_coordinates(distances, seed)
    if len(rows) < FEWEST_ROWS:
        return start
    tsne = TSNE(
        perplexity=min(PERPLEXITY, len(rows) / 4),
        max_iter=ITERATIONS,
        metric="precomputed",
        init=START_SPREAD * start / start.std(),
        random_state=seed,
    ).set_output(transform="default")
    # OpenMP's threads do not survive a fork, and a child that waits for them hangs.
    with threadpool_limits(1, user_api="openmp"):
        return tsne.fit_transform(distances)


def _distances(sample: Any) -> Array:
    sample = sample.astype(np.float64)
    return euclidean_distances(sample if sp.issparse(sample) else sample - sample[0])


def _hops(graph: Any, rows: Array) -> Array:
    """Path lengths between the regions around `rows`; a long border makes a short step."""
    steps = sp.csr_array(regions_around(rows, unit_edges(graph)).links)
    steps.data **= -0.5
    lengths = shortest_path(steps, method="D")
    connected = np.isfinite(lengths)
    return np.where(connected, lengths, 2 * lengths[connected].max() + 1)


def _principal_coordinates(distances: Array, seed: int) -> Array:
    gram = distances**2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    axes, sizes, _ = randomized_svd(gram, 2, random_state=seed)
    return axes * np.sqrt(sizes)
