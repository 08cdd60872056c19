"""What the estimators of a number and of tags share."""

from abc import ABC
from typing import Any, ClassVar

import numpy as np

from sparsetc._runtime.checks import check_choice
from sparsetc._runtime.matrix import Array
from sparsetc.estimators._auto import note_view_columns, view_columns
from sparsetc.estimators._base import Estimator, fit_of, label_new_rows, working
from sparsetc.graph._graph import METRICS
from sparsetc.model._new_rows import warn_of_guesses
from sparsetc.model.auto._default import DefaultRealLearner
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.real._fit import Estimates, RealFit, RealInference
from sparsetc.model.real._targets import RealTargets
from sparsetc.selection._leave_one_out import Request


class RealEstimator(Estimator, ABC):
    def _estimates(self, X: Any, *, with_spreads: bool = False) -> Estimates:
        with working(self):
            fit = fit_of(self)
            new = label_new_rows(self, X, RealInference(fit, with_spreads))
        warn_of_guesses(fit, int(new.guessed.sum()), int(new.guessed.argmax()), len(new.scores))
        return new


class AutoRealEstimator(RealEstimator, ABC):
    _task: ClassVar[str]

    def __init__(
        self,
        *,
        views: Any = None,
        metric: str = "euclidean",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.views = views
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit_to(self, X: Any, y: Any, graph: Any, groups: Any, hints: Any = None) -> Any:
        note_view_columns(self, X)
        return super()._fit_to(X, y, graph, groups)

    def _learner(self) -> DefaultRealLearner:
        metric = check_choice("metric", self.metric, METRICS)
        return DefaultRealLearner(metric, self._task, view_columns(self))

    def _publish(self, fit: RealFit) -> None:
        super()._publish(fit)
        assert isinstance(fit.predictor, Pool)
        self.weights_ = dict(fit.predictor.shares)
        self.loo_error_ = fit.leave_one_out(Request()).error if fit.targets.are_enough else np.nan


def merged(old: RealTargets, rows: Array, values: Array, is_known: Array) -> tuple[Array, Array]:
    """The rows and the values, once these have replaced the old ones or withdrawn them."""
    kept = ~np.isin(old.rows, rows)
    all_rows = np.concatenate([old.rows[kept], rows[is_known]])
    order = np.argsort(all_rows)
    return all_rows[order], np.concatenate([old.values[kept], values[is_known]])[order]
