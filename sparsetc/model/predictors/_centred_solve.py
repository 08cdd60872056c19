"""A solve of eq. 3, on the scale on which `AutoClassifier` pools its candidates."""

import numpy as np

from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._supervised import means_of_others
from sparsetc.model.predictors._training import Training
from sparsetc.selection._leave_one_out import Request


def fit_centred_solve(training: Training, recipe: Recipe) -> Predictor:
    return centred(training.graph_solve(recipe))


def centred(solve: GraphSolve) -> ScoreTable:
    """Each class's score as a share, less that class's share of the labels."""
    targets, reached, responses = solve.targets, solve.reached, solve.targets.responses()
    shares = responses.mean(axis=0)
    scores = (solve.solve() / 2 + 0.5 - shares).astype(np.float32)
    # Few labels shift each class's scores by more than they shape them. Without that shift, this
    # is close to Poisson learning.
    shift = scores[reached].mean(axis=0) * (len(shares) / len(responses)) ** 0.5
    scores -= shift
    scores[~reached] = 0
    withheld = np.zeros_like(responses)
    if targets.usable.any():
        method = "auto" if solve.system.exact_is_cheap() else "stochastic"
        own = solve.leave_one_out(Request(method, seed=solve.seed, decisions=False)).scores
        withheld[:] = own / 2 + 0.5 - means_of_others(responses) - shift
        withheld[~own.any(axis=1)] = 0
    solve.release(scores=True)
    return ScoreTable(scores, Withheld(targets.rows, withheld), solve.convergence)
