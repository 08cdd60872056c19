"""What the rest of the data says of each labelled row, with that row's own label left out."""

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import NotConverged, collecting_warnings, warn
from sparsetc.heads._smoothing import Walk
from sparsetc.model._fit import Fit
from sparsetc.model._member import Member, Recipe
from sparsetc.model._spreading import spread_candidates
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.selection._leave_one_out import Request

VOTE_NEIGHBORS = 10
VOTE_C = 0.1  # weak, so that many labels share each vote; 1 ranked no better in five settings
SMALLEST_SHARE = 1e-3  # below it, a share is mostly the solver's error


def opinions_of(fit: Fit) -> Array:
    """Scores of shape (n_opinions, n_labels, n_classes), which are zero where there is none.

    A model that fits its labels closely repeats the mistakes of the nearest ones, so its own
    leave-one-out scores are joined by a broader vote on the graph.
    """
    opinions = [fit.withheld()] if fit.has_leave_one_out else []
    if fit.space.graph is not None:
        if fit.known_votes is None:
            fit.known_votes = _votes(fit, min(VOTE_NEIGHBORS, fit.space.graph.n_neighbors))
        opinions.append(fit.known_votes)
    return np.stack(opinions)


def _votes(fit: Fit, k: int) -> Array:
    """The logarithm of each class's share among the labels at which a random walk stops."""
    if network := fit.space.network:  # a solve among hubs is slow, and its votes are flat
        known = fit.known_features
        walk = (known.on_edges or known).walk if known else Walk(network.adjacency)
        spread = spread_candidates(walk, network.adjacency, fit.labels, fit.seed, ("near-spread",))
        return spread["near-spread"].withheld
    member = Member(Recipe(Laplacian(k, neighborhood="directed"), VOTE_C), fit.space, fit.labels)
    # Leave-one-out's own warnings would advise settings that do not reach this solve.
    with collecting_warnings() as notices:
        scores = member.leave_one_out(Request(seed=fit.seed, decisions=False)).scores
    if not member.converged or any(isinstance(notice, NotConverged) for notice in notices):
        warn(NotConverged("the audit's solve did not converge, so its ranking is rough"))
    shares = np.maximum((scores + 1) / 2, SMALLEST_SHARE)
    return np.where(scores.any(axis=1, keepdims=True), np.log(shares), 0.0)
