"""The learner that stacks a user's own candidates on their leave-one-out scores."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._batches import run_batches
from sparsetc.model._class_learner import ClassLearner
from sparsetc.model._fit import Fit
from sparsetc.model._space import Space
from sparsetc.model.classes._relabeling import carried_over, count_changes
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import scores_in_blocks
from sparsetc.model.predictors._graph_solve import GraphSolve, graph_solves
from sparsetc.model.predictors._recipe import Recipe, sharing_key
from sparsetc.model.predictors._stack import Stack, withheld_by
from sparsetc.selection._leave_one_out import Request

# Stacking again takes seconds from this many rows on, so `add_labels` then keeps the weights until
# a share of the labels has changed that could move them.
RESTACKED_ROWS, RESTACKING_SHARE = 50_000, 0.02


@dataclass(frozen=True)
class StackingLearner(ClassLearner):
    candidates: dict[str, Recipe]
    n_jobs: int | None

    @property
    def recipes(self) -> list[Recipe]:
        return list(self.candidates.values())

    def solve(self, space: Space, labels: Classes, seed: int, last: Fit | None) -> Fit:
        earlier = last and last.predictor
        if not (
            last and isinstance(earlier, Stack) and list(earlier.members) == list(self.candidates)
        ):
            return self._fit_of(self._first_stack(space, labels, seed), space, labels, seed)

        solves = {name: solve.with_targets(labels) for name, solve in earlier.solves.items()}
        for name, solve in earlier.solves.items():
            if earlier.weights[name]:
                solves[name].solve(carried_over(solve.solved(), last.targets, labels))
        changes = earlier.n_changes + count_changes(last.targets, labels)
        is_slight = space.n_rows > RESTACKED_ROWS and changes <= RESTACKING_SHARE * len(labels.rows)
        if not is_slight or not np.array_equal(labels.classes, last.targets.classes):
            request = Request(seed=seed, decisions=False)
            withheld = [withheld_by(solve, request) for solve in solves.values()]
            return self._fit_of(Stack.of(solves, withheld), space, labels, seed)
        error = earlier.loo_error(last.decided.offsets)
        stack = Stack(labels, dict(solves), earlier.weights, earlier.shares, None, changes, error)
        fit = self._fit_of(stack, space, labels, seed)
        fit.calibration.temperature = last.calibration.fitted_temperature()
        fit.calibration.confidence = last.calibration.fitted_confidence()
        return fit

    def _first_stack(self, space: Space, labels: Classes, seed: int) -> Stack:
        keys = [sharing_key(recipe.regularizer) for recipe in self.recipes]
        shared, threads = (space, labels, seed), self.n_jobs
        results = run_batches(
            _assess, self.recipes, keys, *shared, n_workers=None, n_threads=threads
        )
        solves, withheld = zip(*results, strict=True)
        for solve in solves:
            solve.space = space  # a worker returns its own copy
        return Stack.of(dict(zip(self.candidates, solves, strict=True)), list(withheld))

    def _fit_of(self, stack: Stack, space: Space, labels: Classes, seed: int) -> Fit:
        dtypes, has_global = [], False
        for name, solve in stack.solves.items():
            if stack.weights[name]:
                dtypes.append(solve.solved().dtype)
                has_global |= solve.is_global
            solve.release(scores=not stack.weights[name])
        on_graph = [solve.reached for solve in stack.solves.values() if solve.n_neighbors]
        reached = np.logical_or.reduce(on_graph or [np.ones(space.n_rows, bool)])
        if has_global and not reached.all():
            reached |= _cut_off_by_copies(max(stack.solves.values(), key=lambda s: s.n_neighbors))
        scores = scores_in_blocks(stack, space.n_rows, np.result_type(*dtypes))
        scores[~reached] = 0
        return self.decide(space, labels, stack, scores, reached, seed)


def _assess(
    recipes: list[Recipe], space: Space, labels: Classes, seed: int
) -> list[tuple[GraphSolve, Array]]:
    request, solves = (
        Request(seed=seed, decisions=False),
        graph_solves(recipes, space, labels, seed),
    )
    return [(solve, withheld_by(solve, request)) for solve in solves]


def _cut_off_by_copies(widest: GraphSolve) -> Array:
    """A mask of the components that hold duplicate rows, which the global models can score."""
    components = widest.form.components()
    return np.isin(components, components[widest.space.among_copies(widest.n_neighbors)])
