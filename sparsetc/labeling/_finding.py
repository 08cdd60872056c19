"""The unlabelled rows that are likeliest to be of one class, or to have one tag."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.special import log_softmax
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from sparsetc._runtime.matrix import Array, row_blocks, rows_as_stored, sample_rows
from sparsetc.model._fit import BaseFit, Fit
from sparsetc.model._space import Space
from sparsetc.model.predictors._base import add_in_blocks

RANK_OFFSET, LINEAR_C = 10, 100.0
MOST_LINEAR = 2000  # labels of the class, and as many of the others


def likeliest_rows(fit: BaseFit, column: int, among: Array) -> Array:
    """The rows `among`, likeliest first, by the product of their ranks under two models.

    The fit follows the clusters that it has found, and may stay in a wrong one for many rounds.
    A linear model does not, and the two together found more than either.
    """
    opinions = [_chances(fit, column)[among]]
    columns = fit.targets.columns()[:, column]
    sides = [fit.targets.rows[own] for own in (columns < 0, columns > 0)]
    if fit.space.X is not None and all(map(len, sides)):
        opinions.append(_linear_scores(fit.space, sides)[among])
    products = np.prod([RANK_OFFSET + rankdata(-own) for own in opinions], axis=0)
    return among[np.argsort(products, kind="stable")]


def _chances(fit: BaseFit, column: int) -> Array:
    if not isinstance(fit, Fit):
        return fit.scores[:, column]
    temperature = fit.calibration.fitted_temperature()
    blocks = (fit.decisions(rows) / temperature for rows in row_blocks(fit.scores))
    return np.concatenate([log_softmax(own, axis=1)[:, column] for own in blocks])


def _linear_scores(space: Space, sides: list[Array]) -> Array:
    source, transform = space.representations.plain()
    assert transform is not None
    sides = [rows[sample_rows(len(rows), MOST_LINEAR)] for rows in sides]
    model = LogisticRegression(C=LINEAR_C, class_weight="balanced", tol=1e-3, max_iter=1000)
    model.fit(transform(source[np.concatenate(sides)]), np.repeat([0, 1], list(map(len, sides))))
    return add_in_blocks(
        lambda rows: transform(source[rows]) @ model.coef_[0], np.zeros(space.n_rows)
    )


def rows_like(space: Space, examples: Array, among: Array) -> Array:
    """The rows `among`, nearest to one of the `examples` first. It needs no other class."""
    if space.X is None:
        links = space.representations.links
        distances = dijkstra(links, indices=examples, unweighted=True, min_only=True)[among]
    else:
        distances = space.nearest(rows_as_stored(space.X, among), 1, examples).distances[:, 0]
    return among[np.argsort(distances, kind="stable")]
