"""The learner that stacks a user's own candidates on their leave-one-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._batches import run_batches
from sparsetc.model._blend import Blend, has_enough_labels, stacked, withheld_by
from sparsetc.model._fit import Fit, active_members
from sparsetc.model._labels import Labels
from sparsetc.model._learner import Learner
from sparsetc.model._member import Member, Recipe, members_of, sharing_key
from sparsetc.model._relabeling import carried_over, count_changes
from sparsetc.model._space import Space
from sparsetc.selection._leave_one_out import Request, error_of

# Stacking again takes seconds from this many rows on, so `add_labels` then keeps the weights until
# a share of the labels has changed that could move them.
RESTACKED_ROWS, RESTACKING_SHARE = 50_000, 0.02


@dataclass(frozen=True)
class StackingLearner(Learner):
    candidates: dict[str, Recipe]
    n_jobs: int | None

    def recipes(self) -> dict[str, Recipe]:
        return self.candidates

    def solve(self, space: Space, labels: Labels, seed: int, last: Fit | None) -> Fit:
        recipes = self.candidates
        request = Request(seed=seed, decisions=False)
        if last is None or last.blend is None or list(last.members) != list(recipes):
            keys = [sharing_key(recipe.regularizer) for recipe in recipes.values()]
            shared = space, labels, request
            assessed = run_batches(
                _assess,
                list(recipes.values()),
                keys,
                *shared,
                n_workers=None,
                n_threads=self.n_jobs,
            )
            members = dict(zip(recipes, (member for member, _ in assessed), strict=True))
            for member in members.values():
                member.space = space  # a worker returns its own copy
            return self._stacked(members, [scores for _, scores in assessed], labels, seed)

        members = {name: member.with_labels(labels) for name, member in last.members.items()}
        for member, earlier in zip(active_members(members, last.blend), last.active, strict=True):
            member.solve(carried_over(earlier.scores(), last.labels, labels))
        changes = last.blend.n_changes + count_changes(last.labels, labels)
        is_slight = space.n_rows > RESTACKED_ROWS and changes <= RESTACKING_SHARE * len(labels.rows)
        if is_slight and np.array_equal(labels.classes, last.labels.classes):
            fit = self._blended(members, replace(last.blend, n_changes=changes), labels, seed)
            fit.known_temperature, fit.known_confidence = last.temperature(), last.confidence()
            return replace(fit, loo_error=last.loo_error)
        withheld = [withheld_by(member, request) for member in members.values()]
        return self._stacked(members, withheld, labels, seed)

    def _stacked(
        self, members: dict[str, Member], withheld: list[Array], labels: Labels, seed: int
    ) -> Fit:
        result = stacked(withheld, labels, seed)
        weights, shares = (
            dict(zip(members, values.tolist(), strict=True))
            for values in (result.weights, result.shares)
        )
        fit = self._blended(members, Blend(weights, shares), labels, seed)
        error = error_of(result.scores, labels.codes, fit.decided.offsets)
        error = error if has_enough_labels(labels) else np.nan
        return replace(fit, loo_error=error, known_withheld=result.scores)

    def _blended(self, members: dict[str, Member], blend: Blend, labels: Labels, seed: int) -> Fit:
        parts = []
        for name, member in members.items():
            if blend.weights[name]:
                parts.append(member.scores())
            member.release(scores=not blend.weights[name])
        on_graph = [member.reached for member in members.values() if member.recipe.width]
        reached = np.logical_or.reduce(on_graph or [np.ones(len(parts[0]), bool)])
        if not reached.all() and any(m.is_global for m in active_members(members, blend)):
            reached |= _cut_off_by_copies(list(members.values()))
        scores = blend.of(parts, labels)
        scores[~reached] = 0
        return self.decide(members, blend, scores, reached, seed)


def _assess(
    recipes: list[Recipe], space: Space, labels: Labels, request: Request
) -> list[tuple[Member, Array]]:
    return [(member, withheld_by(member, request)) for member in members_of(recipes, space, labels)]


def _cut_off_by_copies(members: list[Member]) -> Array:
    """Copies isolate rows without setting them apart from the rest, so global models serve them."""
    widest = max(members, key=lambda member: member.recipe.width)
    components = widest.form.components()
    return np.isin(components, components[widest.space.among_copies(widest.recipe.width)])
