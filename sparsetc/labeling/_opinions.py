"""What the rest of the data says of each labelled row, with that row's own label left out."""

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import NotConvergedWarning, collecting_warnings, warn
from sparsetc.model._fit import Fit
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._spreading import Spread, spread_labels
from sparsetc.regularizers._laplacian import Laplacian

VOTE_NEIGHBORS = 10
VOTE_C = 0.1  # weak, so that many labels share each vote; 1 ranked no better in five settings
SMALLEST_SHARE = 1e-3  # below it, a share is mostly the solver's error


def opinions_of(fit: Fit) -> Array:
    """Scores of shape (n_opinions, n_labels, n_classes), which are zero where there is none.

    A model that fits its labels closely repeats the mistakes of the nearest ones, so its own
    leave-one-out scores are joined by a broader vote on the graph.
    """
    opinions = [fit.withheld()] if fit.predictor.has_leave_one_out else []
    if fit.space.graph is not None:
        opinions.append(_votes(fit, min(VOTE_NEIGHBORS, fit.space.graph.n_neighbors)))
    return np.stack(opinions)


def _votes(fit: Fit, k: int) -> Array:
    """The logarithm of each class's share among the labels at which a random walk stops."""
    space, labels = fit.space, fit.targets
    if space.network:  # a solve among hubs is slow, and its votes are flat
        spreads = spread_labels(space.representations.along_edges, labels, fit.seed, only_near=True)
        return spreads[Spread.NEAR].withheld(labels.rows)
    solve = GraphSolve(
        Recipe(Laplacian(k, neighborhood="directed"), VOTE_C), space, labels, fit.seed
    )
    # Leave-one-out's own warnings would advise settings that do not reach this solve.
    with collecting_warnings() as notices:
        scores = solve.withheld(labels.rows)
    if not solve.convergence.converged or any(
        isinstance(notice, NotConvergedWarning) for notice in notices
    ):
        warn(NotConvergedWarning("the audit's solve did not converge, so its ranking is rough"))
    shares = np.maximum((scores + 1) / 2, SMALLEST_SHARE)
    return np.where(scores.any(axis=1, keepdims=True), np.log(shares), 0.0)
