"""`AutoClassifier`: several models, stacked on their leave-one-out scores."""

from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.estimators._base import Classifier
from sparsetc.estimators._batches import run_batches
from sparsetc.estimators._candidates import MOST_TABLE_COLUMNS, default_recipes, given_recipes
from sparsetc.estimators._data import Data
from sparsetc.estimators._labels import Labels
from sparsetc.estimators._member import Member, Recipe, members_of, sharing_key
from sparsetc.estimators._outcome import Outcome, blend
from sparsetc.estimators._poisson import PoissonMember, poisson_outcome, poisson_recipe
from sparsetc.estimators._relabeling import carried_over
from sparsetc.linalg._global import GlobalPenalty
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, error_of
from sparsetc.selection._stacking import Stack, stack

FEWEST_LABELS = 3  # in the median class; with fewer, leaving one out changes the problem
# On large data, `add_labels` keeps the weights until this share of the labels has changed.
RESTACKING_SHARE = 0.02
RESTACKED_ROWS = 50_000


class AutoClassifier(Classifier):
    """Label all rows with no tuning, by a blend of models that leave-one-out chooses.

    While most classes have only one or two labels, nothing can be learnt by leaving one out. It
    then uses Poisson learning, or the first of the given `candidates`, and `loo_error_` is NaN.

    Parameters
    ----------
    candidates : list or dict, optional
        Regularizers, or `TransductiveClassifier`s for their regularizer, C and solver. The default
        holds local, Laplacian, global linear and kernel models. They are solved one at a time on
        all cores, unless ``joblib.parallel_config`` names workers for them.
    metric, class_prior, unlabeled, n_jobs, random_state, verbose
        As in `TransductiveClassifier`, whose attributes it also has.

    Attributes
    ----------
    weights_ : dict
        Each candidate's share in the blend. They are non-negative, and sum to 1.
    loo_error_ : float
        The expected error on rows like the labelled ones: the blend's leave-one-out error, with
        weights that were fitted without the row in question.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> X, truth = load_digits(return_X_y=True)
    >>> y = np.where(np.arange(len(X)) % 20 == 0, truth, -1)
    >>> model = AutoClassifier(random_state=0).fit(X, y)
    >>> bool(np.mean(model.transduction_ == truth) > 0.9)
    True
    """

    def __init__(
        self,
        candidates: Any = None,
        *,
        metric: str = "euclidean",
        class_prior: Any = None,
        unlabeled: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.candidates = candidates
        self.metric = metric
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _recipes(self, n_columns: int = MOST_TABLE_COLUMNS, n_labels: int = 0) -> dict[str, Recipe]:
        if self.candidates is None:
            return default_recipes(n_columns, n_labels)
        return given_recipes(self.candidates)

    def _solve(self, data: Data, labels: Labels, last: Outcome | None) -> Outcome:
        if self.candidates is None and not _telling(labels):
            return poisson_outcome(poisson_recipe(), data, labels, last)
        if self.candidates is None and data.X is None:
            raise ValueError("AutoClassifier needs X; only the Laplacians work on a graph alone")
        recipes = self._recipes(0 if data.X is None else data.X.shape[1], len(labels.rows))
        if last is None or last.weights is None or list(last.members) != list(recipes):
            return self._stacked(self._solve_anew(recipes, data, labels), labels)

        members = {name: member.with_labels(labels) for name, member in last.members.items()}
        for name, member in members.items():
            if last.weights[name]:
                member.solve(carried_over(last.members[name].solution.scores, last.labels, labels))
        changes = last.later["changes"] + _count_changes(last.labels, labels)
        is_slight = data.n_rows > RESTACKED_ROWS and changes <= RESTACKING_SHARE * len(labels.rows)
        if is_slight and np.array_equal(labels.classes, last.labels.classes):
            outcome = _blended(members, last.weights, labels)
            outcome.later = {name: last.later[name] for name in ("error", "shares")}
            outcome.later |= {"changes": changes, "temperature": self._temperature()}
            return outcome
        request = Request(seed=self._seed, decisions=False)
        return self._stacked({name: _assess_one(m, request) for name, m in members.items()}, labels)

    def _solve_anew(
        self, recipes: dict[str, Recipe], data: Data, labels: Labels
    ) -> dict[str, tuple[Member, Array]]:
        keys = [sharing_key(recipe.regularizer) for recipe in recipes.values()]
        shared = data, labels, Request(seed=self._seed, decisions=False)
        results = run_batches(
            _assess, list(recipes.values()), keys, *shared, n_workers=None, n_threads=self.n_jobs
        )
        for member, _ in results:
            member.data = data  # a worker returns its own copy
        return dict(zip(recipes, results, strict=True))

    def _stacked(self, assessed: dict[str, tuple[Member, Array]], labels: Labels) -> Outcome:
        fitted = self._stack([scores for _, scores in assessed.values()], labels)
        members = {name: member for name, (member, _) in assessed.items()}
        outcome = _blended(
            members, dict(zip(members, fitted.weights.tolist(), strict=True)), labels
        )
        shares = dict(zip(members, fitted.shares.tolist(), strict=True))
        outcome.later = {"changes": 0, "withheld": fitted.scores, "shares": shares}
        return outcome

    def _stack(self, withheld: list[Array], labels: Labels) -> Stack:
        usable = (labels.counts[labels.codes] > 1) & _telling(labels)
        return stack(withheld, labels.targets(), usable, self._seed)

    def _publish(self, data: Data, outcome: Outcome) -> None:
        super()._publish(data, outcome)
        labels = outcome.labels
        if "error" not in outcome.later:
            telling = _telling(labels)
            withheld: Any = outcome.later.get("withheld")
            outcome.later["error"] = (
                error_of(withheld, labels.codes, outcome.offsets) if telling else np.nan
            )
        self.loo_error_ = outcome.later["error"]
        self.weights_ = dict(outcome.later.get("shares", {"poisson": 1.0}))

    def _withhold(self, outcome: Outcome, request: Request) -> LeaveOneOut:
        labels = outcome.labels
        if isinstance(outcome.active()[0], PoissonMember):
            return super()._withhold(outcome, request)
        scores = outcome.later.get("withheld")
        if scores is None or request.method != "auto":
            parts = [_assess_one(member, request)[1] for member in outcome.members.values()]
            scores = self._stack(parts, labels).scores
        unknown = np.full(len(scores), np.nan)
        return LeaveOneOut(
            labels.rows, scores, np.nan, unknown, unknown, np.zeros(len(scores), bool)
        )


def _telling(labels: Labels) -> bool:
    return bool(np.median(labels.counts) >= FEWEST_LABELS)


def _assess(
    recipes: list[Recipe], data: Data, labels: Labels, request: Request
) -> list[tuple[Member, Array]]:
    return [_assess_one(blank.with_labels(labels), request) for blank in members_of(recipes, data)]


def _assess_one(member: Member, request: Request) -> tuple[Member, Array]:
    """With its leave-one-out scores. A global model's own scores wait until they are wanted."""
    if not hasattr(member, "solution"):
        member.solve(scores=not isinstance(member.penalty, GlobalPenalty))
    withheld = member.leave_one_out(request).scores
    member.release()
    return member, withheld


def _blended(members: dict[str, Member], weights: dict[str, float], labels: Labels) -> Outcome:
    parts = []
    for name, member in members.items():
        if weights[name] and not member.solved:
            member.solve()
        if weights[name]:
            parts.append(member.solution.scores)
        member.release(scores=not weights[name])
    on_graph = [member.reached for member in members.values() if member.recipe.width]
    reached = np.logical_or.reduce(on_graph or [np.ones(len(parts[0]), bool)])
    active = [member for name, member in members.items() if weights[name]]
    if not reached.all() and any(isinstance(member.penalty, GlobalPenalty) for member in active):
        reached |= _cut_off_by_copies(list(members.values()))
    scores = blend(parts, weights, labels)
    scores[~reached] = 0
    return Outcome(labels, members, scores, reached, weights)


def _cut_off_by_copies(members: list[Member]) -> Array:
    """Copies isolate rows without setting them apart from the rest, so global models serve them."""
    widest = max(members, key=lambda member: member.recipe.width)
    components = widest.penalty._components()
    return np.isin(components, components[widest.data.crowded(widest.recipe.width)])


def _count_changes(old: Labels, new: Labels) -> int:
    _, before, after = np.intersect1d(old.rows, new.rows, return_indices=True)
    same = np.count_nonzero(old.codes[before] == new.codes[after])
    return max(len(old.rows), len(new.rows)) - int(same)
