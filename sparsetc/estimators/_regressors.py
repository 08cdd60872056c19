"""`TransductiveRegressor` and `AutoRegressor`: a number for every row, with an interval."""

from abc import ABC
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sparsetc._runtime.checks import check_choice
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.pairing import in_fixed_order
from sparsetc.estimators._base import fit_of, working
from sparsetc.estimators._real import AutoRealEstimator, RealEstimator, merged
from sparsetc.estimators._transductive import OneModel
from sparsetc.graph._graph import METRICS
from sparsetc.model._input_checks import warn_of_index
from sparsetc.model.classes._relabeling import checked_rows
from sparsetc.model.numbers._targets import Numbers, number_values
from sparsetc.model.real._fit import RealFit
from sparsetc.model.real._learner import SingleRealLearner


class Regressor(RegressorMixin, RealEstimator, ABC):
    def fit(self, X: Any, y: Any, graph: Any = None, *, groups: Any = None) -> Self:
        """Estimate the number of every row of X.

        Parameters
        ----------
        X, graph, groups
            As in `TransductiveClassifier.fit`.
        y : array of shape (n_rows,)
            Numbers, with NaN or None in the unlabelled rows. −1 is a value.
        """
        self._fit_to(X, y, graph, groups)
        return self

    def add_labels(self, rows: Any, labels: Any) -> Self:
        """Add, correct or withdraw numbers, without another search.

        Parameters
        ----------
        rows : integer array
            Positions among the fitted rows, even if X had an index.
        labels : array, or one number for all of them
            NaN or None withdraws a row's number.
        """
        self._add_labels(rows, labels)
        return self

    def predict(self, X: Any) -> Array:
        """The numbers of new rows. Those of the fitted rows are in `transduction_`."""
        return fit_of(self).answers(self._estimates(X).scores)

    def predict_interval(self, X: Any) -> Array:
        """The low and the high end of a 90% interval for each new row."""
        return fit_of(self).bounds(self._estimates(X, with_spreads=True))

    @property
    def intervals_(self) -> Array:
        """The low and the high end of a 90% interval for each fitted row."""
        with working(self):
            fit = fit_of(self)
            return fit.bounds(fit.beyond_core or fit.estimates())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of `predict` on those rows of X that y labels."""
        X, y, sample_weight = in_fixed_order(X, y, sample_weight)
        predicted = self.predict(X)
        values = number_values(y, len(predicted))
        warn_of_index(X, y)
        if not (known := ~np.isnan(values)).any():
            warn("y labels none of these rows, so their score is NaN")
            return np.nan
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(values[known], predicted[known], sample_weight=weights))

    def _relabeled(self, last: RealFit, rows: Any, labels: Any) -> Numbers:
        rows = checked_rows(rows, last.space.n_rows)
        values = number_values([labels] * len(rows) if np.ndim(labels) == 0 else labels, len(rows))
        numbers = Numbers.of(*merged(last.targets, rows, values, ~np.isnan(values)))
        if not numbers.can_be_fitted:
            raise InputError("that would leave fewer than 2 known values")
        return numbers

    def _publish(self, fit: RealFit) -> None:
        super()._publish(fit)
        self.transduction_ = fit.answers(fit.all_rows.scores)


class TransductiveRegressor(OneModel, Regressor):
    """Estimate a number for all rows by solving (R + C) f = C y (eq. 3).

    y is measured from its mean, and on a logarithmic scale if it is skewed and that predicts it
    better. For the equation with nothing added, use `sparsetc.solve`.

    Parameters
    ----------
    regularizer, C, C_unlabeled, solver, tol, max_iter, metric, n_jobs, random_state, verbose
        As in `TransductiveClassifier`.

    Attributes
    ----------
    transduction_ : array of shape (n_rows,)
    intervals_ : array of shape (n_rows, 2)
        90% intervals, which are wider where a row is harder. They are learnt on first use.
    reached_ : boolean array of shape (n_rows,)
        False where no label is connected to the row. It then has the labels' usual value.
    converged_, n_iter_

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 101)[:, None]
    >>> y = np.where(np.arange(101) % 10 == 0, 3 * X[:, 0], np.nan)
    >>> float(TransductiveRegressor().fit(X, y).transduction_[45].round(2))
    1.35
    """

    def __init__(
        self,
        regularizer: Any = None,
        *,
        C: float = 10.0,
        C_unlabeled: float | str = "auto",
        solver: str = "auto",
        tol: float | str = "auto",
        max_iter: int | None = None,
        metric: str = "euclidean",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.regularizer = regularizer
        self.C = C
        self.C_unlabeled = C_unlabeled
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _learner(self) -> SingleRealLearner:
        metric = check_choice("metric", self.metric, METRICS)
        return SingleRealLearner(metric, "number", self._recipe())


class AutoRegressor(Regressor, AutoRealEstimator):
    """Estimate a number for all rows with no tuning, by a pool of models that the labels choose.

    A skewed target, such as a price, needs no transform.

    Parameters
    ----------
    views, metric, n_jobs, random_state, verbose
        As in `AutoClassifier`.

    Attributes
    ----------
    transduction_, intervals_, reached_, converged_, n_iter_
        As in `TransductiveRegressor`.
    weights_ : dict
        Each candidate's share in the pool.
    loo_error_ : float
        The root mean squared error of the labels, each withheld. NaN for fewer than ten.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_friedman1
    >>> X, truth = make_friedman1(2000, noise=0.5, random_state=0)
    >>> model = AutoRegressor(random_state=0).fit(X, np.where(np.arange(2000) < 300, truth, np.nan))
    >>> low, high = model.intervals_.T
    >>> bool(0.85 < np.mean((low <= truth) & (truth <= high)) < 0.95)
    True
    """

    _task = "number"
