"""A solve of eq. 3, on the scale on which `AutoClassifier` pools its candidates."""

import numpy as np

from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._training import Training


def fit_centred_solve(training: Training, recipe: Recipe) -> Predictor:
    return centred(training.graph_solve(recipe))


def centred(solve: GraphSolve) -> ScoreTable:
    """Each class's score as a share, less that class's share of the labels."""
    targets, reached, responses = solve.targets, solve.reached, solve.targets.responses()
    shares, others = targets.baselines()
    solved, own = solve.solve(), np.zeros_like(responses)
    if targets.usable.any():
        own = solve.scores_to_judge()
    solve.release(scores=True)
    scores = solved.astype(np.float32, copy=False)
    scores *= 0.5
    scores += 0.5 - shares
    # Few labels shift each class's scores by more than they shape them. Without that shift, this
    # is close to Poisson learning.
    means = scores.mean(axis=0, where=reached[:, None], dtype=float)
    scores -= (shift := means * (len(shares) / len(responses)) ** 0.5).astype(np.float32)
    scores[~reached] = 0
    withheld = np.zeros_like(responses)
    if (has_scores := own.any(axis=1)).any():
        withheld[has_scores] = (own / 2 + 0.5 - others - shift)[has_scores]
    return ScoreTable(scores, Withheld(targets.rows, withheld), solve.convergence)
