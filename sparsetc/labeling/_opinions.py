"""What the rest of the data says of each labelled row, with that row's own label left out."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sparsetc._runtime.checks import collecting_warnings, warn
from sparsetc._runtime.matrix import Array
from sparsetc.estimators._member import Member, Recipe
from sparsetc.estimators._poisson import PoissonMember
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.selection._leave_one_out import Request

VOTE_NEIGHBORS = 10
VOTE_C = 0.1  # weak, so that many labels share each vote; 1 ranked no better in five settings
SMALLEST_SHARE = 1e-3  # below it, a share is mostly the solver's error


def has_leave_one_out(model: Any) -> bool:
    return not isinstance(model._outcome.active()[0], PoissonMember)


def opinions_of(model: Any) -> Array:
    """Scores of shape (n_opinions, n_labels, n_classes), which are zero where there is none.

    A model that fits its labels closely repeats the mistakes of the nearest ones, so its own
    leave-one-out scores are joined by a broader vote on the graph.
    """
    opinions = [model._withheld_scores()] if has_leave_one_out(model) else []
    if model._data.graph is not None:
        later = model._outcome.later
        if "votes" not in later:
            later["votes"] = _votes(model)
        opinions.append(later["votes"])
    return np.stack(opinions)


def _votes(model: Any) -> Array:
    """The logarithm of each class's share among the labels at which a random walk stops."""
    data = model._data
    laplacian = Laplacian(min(VOTE_NEIGHBORS, data.graph.n_neighbors), neighborhood="directed")
    member = Member(Recipe(laplacian, VOTE_C), data).with_labels(model._outcome.labels)
    # Leave-one-out's own warnings would advise settings that do not reach this solve.
    with collecting_warnings() as notes:
        member.solve(scores=False)
        scores = member.leave_one_out(Request(seed=model._seed, decisions=False)).scores
    if not member.solution.converged or any(kind is ConvergenceWarning for _, kind in notes):
        warn("the audit's solve did not converge, so its ranking is rough", ConvergenceWarning)
    shares = np.maximum((scores + 1) / 2, SMALLEST_SHARE)
    return np.where(scores.any(axis=1, keepdims=True), np.log(shares), 0.0)
