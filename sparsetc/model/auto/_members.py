"""Merge the weighed candidates into the few members that a pool keeps."""

from functools import partial

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._space import Space
from sparsetc.model.auto._spec import Candidate
from sparsetc.model.auto._weighting import Weighting
from sparsetc.model.predictors._base import Convergence, Predictor, add_in_blocks
from sparsetc.model.predictors._kernel_ridge import merge_kernels
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._viewed import Viewed

OTHERS = "others"  # the pool's member that holds the sum of those that cannot read new rows


def members_of(
    space: Space, weighting: Weighting, finalists: dict[Candidate, Predictor]
) -> tuple[dict[str, Predictor], dict[str, float]]:
    """The pool's members and weights. In each view, those that are not inductive are one table."""
    members, weights = dict[str, Predictor](), dict[str, float]()

    def weighted(weight: float, predictor: Predictor, rows: slice) -> Array:
        return weight * predictor.scores(rows)

    for view in space.by_view:
        terms = {
            each.name: (weight, finalists[each])
            for each, weight in weighting.weights.items()
            if weight and (each.view or space.leading) == view
        }
        own, others = dict[str, Predictor](), list[tuple[float, Predictor]]()
        for name, (weight, predictor) in merge_kernels(terms).items():
            if predictor.is_inductive:
                own[name], weights[name] = predictor, weight
            else:
                others.append((weight, predictor))
        if others or view == space.leading:
            table = np.tile(weighting.bias * (view == space.leading), (space.n_rows, 1))
            for term in others:
                add_in_blocks(partial(weighted, *term), table, "scoring the rows")
            solved = Convergence.of_all([ScoreTable(table), *(each for _, each in others)])
            name = f"{view}/{OTHERS}".removeprefix("/")
            own[name], weights[name] = ScoreTable(table, None, solved), 1.0
        members |= in_view(space, view, own)
    return members, weights


def in_view(space: Space, view: str, members: dict[str, Predictor]) -> dict[str, Predictor]:
    return {name: Viewed(view, each) if space.views else each for name, each in members.items()}
