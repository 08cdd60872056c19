"""The unlabelled rows that are likeliest to be of one class, or to have one tag."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.special import log_softmax

from sparsetc._runtime.matrix import Array, row_blocks, rows_as_stored
from sparsetc.model._fit import BaseFit, Fit
from sparsetc.model._space import Space


def likeliest_rows(fit: BaseFit, column: int, among: Array) -> Array:
    """The rows `among`, likeliest first."""
    if not isinstance(fit, Fit):
        return among[np.argsort(-fit.scores[among, column], kind="stable")]
    temperature, chances = fit.calibration.fitted_temperature(), np.empty(len(fit.scores))
    for rows in row_blocks(fit.scores):
        chances[rows] = log_softmax(fit.decisions(rows) / temperature, axis=1)[:, column]
    return among[np.argsort(-chances[among], kind="stable")]


def rows_like(space: Space, examples: Array, among: Array) -> Array:
    """The rows `among`, nearest to one of the `examples` first. It needs no other class."""
    if space.X is None:
        links = space.representations.links
        distances = dijkstra(links, indices=examples, unweighted=True, min_only=True)[among]
    else:
        distances = space.nearest(rows_as_stored(space.X, among), 1, examples).distances[:, 0]
    return among[np.argsort(distances, kind="stable")]
