"""What the tree of a fit holds where its task is a number or tags."""

from dataclasses import astuple

import numpy as np

from sparsetc._runtime.saved import State, are_below, is_shaped, require, values_of
from sparsetc.model._space import Space
from sparsetc.model.numbers._targets import Numbers
from sparsetc.model.numbers._warp import Warp
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.real._fit import Estimates, RealFit
from sparsetc.model.real._learner import REAL_TASKS
from sparsetc.model.real._targets import RealTargets
from sparsetc.model.tags._targets import Tags


def real_tree(fit: RealFit) -> State:
    targets = values_of(fit.targets)
    if isinstance(fit.targets, Numbers):
        targets["warp"] = values_of(fit.targets.warp)
    beyond = fit.beyond_core and values_of(fit.beyond_core)
    return {"targets": targets, "learnt": fit.learnt_state(), "beyond_core": beyond}


def real_targets(tree: State, space: Space) -> RealTargets:
    own = tree["targets"]
    rows, values = own["rows"], own["values"]
    require(rows.ndim == 1 and are_below(rows, space.n_rows), "list of labels")
    if tree["task"] == "number":
        warp = Warp(**{name: float(value) for name, value in own["warp"].items()})
        require(np.isfinite(astuple(warp)).all() and warp.scale > 0, "scale")
        require(is_shaped(values, "f", len(rows)), "list of labels")
        return Numbers(rows, values, warp, groups=own["groups"])
    (count,) = (targets := Tags(**own)).classes.shape
    require(is_shaped(values, "i", len(rows), count), "list of labels")
    require(is_shaped(targets.shares, "f", count), "list of labels")
    require(isinstance(targets.separator, str) and targets.separator, "separator")
    return targets


def real_fit(tree: State, space: Space, targets: RealTargets, predictor: Predictor) -> RealFit:
    def check(scores: np.ndarray, reached: np.ndarray, n_rows: int) -> None:
        require(scores is not None and reached is not None, "table of scores")
        require(is_shaped(scores, "f", n_rows, targets.n_columns), "table of scores")
        require(is_shaped(reached, "b", n_rows), "table of scores")

    check(tree["scores"], tree["reached"], space.n_rows)
    require(space.graph is not None or not predictor.n_neighbors, "graph")
    if beyond := tree["beyond_core"] and Estimates(**tree["beyond_core"]):
        require(space.core and is_shaped(beyond.spreads, "f", space.core.n_rows), "core")
        check(beyond.scores, beyond.reached, len(beyond.spreads))
    results = tree["scores"], tree["reached"], int(tree["seed"]), beyond
    fit = REAL_TASKS[tree["task"]].fit(space, targets, predictor, *results)
    fit.restore(tree["learnt"])
    return fit
