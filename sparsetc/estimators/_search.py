"""`LeaveOneOutSearch`: a grid search that needs no validation rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import check_is_fitted

from sparsetc._runtime.checks import check_choice, draw_seed
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.pairing import computed_together
from sparsetc.estimators._base import learner_of, note_columns, publish, working
from sparsetc.estimators._transductive import TransductiveClassifier
from sparsetc.model._batches import run_batches
from sparsetc.model._class_learner import ClassLearner
from sparsetc.model._space import Space
from sparsetc.model.classes._odd_classes import warn_of_ordered_classes
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._graph_solve import graph_solves
from sparsetc.model.predictors._recipe import sharing_key
from sparsetc.selection._leave_one_out import Request

SCORINGS = ("error", "squared")
FROM_BEST = (
    "classes_",
    "converged_",
    "feature_names_in_",
    "label_distributions_",
    "n_features_in_",
    "reached_",
    "scores_",
    "transduction_",
)


class LeaveOneOutSearch(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Choose a `TransductiveClassifier`'s parameters by their leave-one-out error (eq. 24).

    Neighbours are searched once. Candidates that differ only in C or the solver share one penalty,
    and global models that differ only in `reg` share one decomposition.

    Parameters
    ----------
    estimator : TransductiveClassifier
    param_grid : dict or list of dicts
        As in scikit-learn's `GridSearchCV`.
    scoring : {"error", "squared"}
        The share of misclassified labels, or the mean squared error of their scores. The other
        breaks ties.
    n_jobs : int, optional
        Candidates solved at once, through joblib. With None they take turns, each on all cores.

    Attributes
    ----------
    best_params_ : dict
    best_estimator_ : TransductiveClassifier
        Fitted. Its attributes, such as `transduction_`, can be read from the search too.
    best_index_ : int
    results_ : dict of columns, ready for ``pandas.DataFrame``
        "params", one "param_…" for each parameter, "error", "squared", "converged" and "rank".
        The best error is optimistic, since it is the best of many.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[1::2] = -1
    >>> grid = {"regularizer__n_neighbors": [10, 20], "C": [1.0, 10.0]}
    >>> len(LeaveOneOutSearch(TransductiveClassifier(), grid).fit(X, y).results_["error"])
    4
    """

    def __init__(
        self, estimator: Any, param_grid: Any, *, scoring: str = "error", n_jobs: int | None = None
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, graph: Any = None, *, groups: Any = None) -> Self:
        """Score every candidate and fit the best. The arguments are the estimator's own."""
        check_choice("scoring", self.scoring, SCORINGS)
        if not isinstance(self.estimator, TransductiveClassifier):
            raise TypeError(
                f"estimator must be a TransductiveClassifier, got {type(self.estimator).__name__}; "
                "put any scaling before the search, in a Pipeline"
            )
        grid = list(ParameterGrid(self.param_grid))
        if not grid:
            raise InputError("param_grid holds no candidates")
        models = [self._candidate(parameters) for parameters in grid]
        with working(models[0]):
            learners, seed = (
                [learner_of(model) for model in models],
                draw_seed(models[0].random_state),
            )
            X, y, groups = computed_together(X, y, groups)
            # Under each metric, search once, for the most neighbours that any candidate wants.
            widest = {
                each.metric: each for each in sorted(learners, key=lambda each: each.n_neighbors)
            }
            prepared = {
                metric: each.prepare(X, y, graph, seed, groups) for metric, each in widest.items()
            }
            keys = [(each.metric, sharing_key(each.recipes[0].regularizer)) for each in learners]
            threads = self.estimator.n_jobs
            rows = run_batches(
                _assess, learners, keys, prepared, seed, n_workers=self.n_jobs, n_threads=threads
            )
            self._tabulate(grid, rows)
            best, learner = models[self.best_index_], learners[self.best_index_]
            note_columns(best, X)
            publish(best, fit := learner.fit(*prepared[learner.metric], seed))
            warn_of_ordered_classes(fit.space.X, fit.targets)
        self.best_estimator_ = best
        return self

    def predict(self, X: Any) -> Array:
        return self._best().predict(X)

    def predict_proba(self, X: Any) -> Array:
        return self._best().predict_proba(X)

    def decision_function(self, X: Any) -> Array:
        return self._best().decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return self._best().score(X, y, sample_weight)

    def __getattr__(self, name: str) -> Any:
        if name in FROM_BEST:
            return getattr(self._best(), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _best(self) -> TransductiveClassifier:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def _candidate(self, parameters: dict[str, Any]) -> TransductiveClassifier:
        if "unlabeled" in parameters:
            raise InputError("unlabeled cannot be searched: it changes which rows are scored")
        # Nested parameters are set on the regularizer itself, so each candidate needs its own.
        own = {name: clone(v) if hasattr(v, "get_params") else v for name, v in parameters.items()}
        model = clone(self.estimator)
        if not hasattr(self.estimator.regularizer, "get_params"):
            model.regularizer = self.estimator.regularizer
        return model.set_params(**own)

    def _tabulate(self, grid: list[dict[str, Any]], rows: list[tuple[float, float, bool]]) -> None:
        error, squared, converged = (np.array(column) for column in zip(*rows, strict=True))
        losses = (squared, error) if self.scoring == "error" else (error, squared)
        order = np.lexsort((*losses, ~converged))
        names = sorted({name for parameters in grid for name in parameters})
        self.results_ = {
            "params": grid,
            **{f"param_{name}": [parameters.get(name) for parameters in grid] for name in names},
            "error": error,
            "squared": squared,
            "converged": converged,
            "rank": np.argsort(order) + 1,
        }
        self.best_index_ = int(order[0])
        self.best_params_ = grid[self.best_index_]
        if not converged.all():
            warn(f"{np.sum(~converged)} of {len(grid)} candidates did not converge, and rank last")


def _assess(
    learners: list[ClassLearner], prepared: dict[str, tuple[Space, Classes]], seed: int
) -> list[tuple[float, float, bool]]:
    """Each candidate's error, its squared error, and whether it converged."""
    space, labels = prepared[learners[0].metric]
    solves = graph_solves([learner.recipes[0] for learner in learners], space, labels, seed)
    rows = []
    for learner, solve in zip(learners, solves, strict=True):
        offsets = np.zeros(1)
        if learner.class_prior is not None:
            fit = learner.decide(space, labels, solve, solve.solve(), solve.reached, seed)
            offsets = fit.decided.offsets
        elif not solve.is_global:
            solve.solve()
        scores = solve.leave_one_out(Request(seed=seed)).scores
        squared = float(np.mean(np.square(scores - labels.columns())))
        rows.append((labels.loss(scores, offsets), squared, solve.convergence.converged))
    return rows
