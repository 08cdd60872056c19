"""Leave-one-out scores for any classifier, including those that have none of their own."""

from typing import Any

from sparsetc._runtime.matrix import Array
from sparsetc.estimators._member import Member, Recipe
from sparsetc.estimators._poisson import PoissonMember
from sparsetc.selection._leave_one_out import Request

# Under a weak C, each label acts as a source on the graph, much as in Poisson learning.
STAND_IN_C = 0.1


def has_leave_one_out(model: Any) -> bool:
    return not isinstance(model._outcome.active()[0], PoissonMember)


def withheld_scores(model: Any) -> Array:
    """The model's own, or for Poisson learning, those of eq. 3 on the same Laplacian."""
    if has_leave_one_out(model):
        return model._withheld_scores()
    outcome = model._outcome
    if "stand-in" not in outcome.later:
        poisson = outcome.active()[0]
        recipe = Recipe(poisson.recipe.regularizer, STAND_IN_C)
        member = Member(recipe, model._data, poisson.penalty).with_labels(outcome.labels)
        member.solve(scores=False)
        request = Request(seed=model._seed, decisions=False)
        outcome.later["stand-in"] = member.leave_one_out(request).scores
    return outcome.later["stand-in"]
