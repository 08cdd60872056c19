"""A solve of eq. 3 for real columns, as a candidate of the default."""

from dataclasses import replace

import numpy as np

from sparsetc.model.predictors._base import Convergence, Predictor, Withheld
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._training import Training
from sparsetc.model.real._targets import Columns, RealTargets


def fit_real_solve(training: Training, recipe: Recipe) -> Predictor:
    return _solved(training.graph_solve(recipe))


def fit_edge_solve(training: Training, recipe: Recipe) -> Predictor:
    """Along the user's own edges. The recipe's C is in units of a typical one."""
    space = training.space
    if space.network:
        typical = float(np.median(space.representations.along_edges.links.data))
        own = replace(recipe, C=recipe.C * typical)
    else:
        assert space.graph is not None
        own = replace(recipe, regularizer=type(recipe.regularizer)(space.graph.n_neighbors))  # type: ignore[call-arg]
    return _solved(GraphSolve(own, space, training.targets, training.seed))


def _solved(whole: GraphSolve) -> ScoreTable:
    """Columns that are known on the same rows share a system."""
    targets = whole.targets
    assert isinstance(targets, RealTargets)
    scores = np.empty((whole.space.n_rows, targets.n_columns), np.float32)
    withheld, solves = np.zeros((len(targets.rows), targets.n_columns), np.float32), []
    for known, columns in targets.patterns():
        solve = whole
        if len(known) < len(targets.rows) or len(columns) < targets.n_columns:
            part = Columns(
                targets.rows[known],
                targets.table[np.ix_(known, columns)],
                groups=targets.groups_at(known),
            )
            solve = whole.with_targets(part)
        scores[:, columns if solve is not whole else slice(None)] = solve.solve()
        withheld[np.ix_(known, columns)] = solve.scores_to_judge()
        solve.release(scores=True)
        solves.append(solve)
    return ScoreTable(scores, Withheld(targets.rows, withheld), Convergence.of_all(solves))
