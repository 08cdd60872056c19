"""`AutoMultiLabelClassifier`: any number of tags for every row."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.pairing import in_fixed_order
from sparsetc.estimators._base import fit_of, working
from sparsetc.estimators._real import AutoRealEstimator, merged
from sparsetc.model._input_checks import warn_of_index
from sparsetc.model.classes._relabeling import checked_rows
from sparsetc.model.tags._fit import TagFit, f1_score
from sparsetc.model.tags._targets import UNKNOWN, Tags, checked_tags, one_class_values, tag_values


class AutoMultiLabelClassifier(ClassifierMixin, AutoRealEstimator):
    """Give all rows their tags with no tuning, by a pool of models that the labels choose.

    A row is given the tags that make the expected F1 of all rows highest. That takes less than an
    even chance, so `predict` is not `predict_proba` above one half.

    Parameters
    ----------
    views, metric, n_jobs, random_state, verbose
        As in `AutoClassifier`.

    Attributes
    ----------
    transduction_ : array of shape (n_rows, n_tags)
        1 or 0.
    label_distributions_ : array of shape (n_rows, n_tags)
        Each tag's probability, calibrated on withheld labels.
    thresholds_ : array of shape (n_tags,)
        The probability from which each tag is given.
    classes_ : array of shape (n_tags,)
        The names of y's columns, or else their positions.
    weights_ : dict
        Each candidate's share in the pool.
    loo_error_ : float
        1 − F1 over all known cells, each row withheld. NaN for fewer than ten labelled rows.
    reached_, converged_, n_iter_

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> truth = (X > 0.5).astype(int)
    >>> y = np.where(np.arange(1000)[:, None] < 200, truth, -1)
    >>> model = AutoMultiLabelClassifier(random_state=0).fit(X, y)
    >>> bool(np.mean(model.transduction_ == truth) > 0.95)
    True
    """

    _task = "tags"

    def fit(self, X: Any, y: Any, graph: Any = None, *, groups: Any = None) -> Self:
        """Give every row of X its tags.

        Parameters
        ----------
        X, graph, groups
            As in `TransductiveClassifier.fit`.
        y : array or DataFrame of shape (n_rows, n_tags)
            1 where a row has a tag, 0 where it does not, and −1 or NaN where that is unknown.
            A flat y is one class for each row, and the results are then flat too.
        """
        self._fit_to(X, y, graph, groups)
        return self

    def add_labels(self, rows: Any, labels: Any) -> Self:
        """Replace what is known of some rows' tags, without another search.

        Parameters
        ----------
        rows : integer array
            Positions among the fitted rows, even if X had an index.
        labels : array of shape (len(rows), n_tags)
            As y. A row of −1 withdraws all that was known.
        """
        self._add_labels(rows, labels)
        return self

    def predict(self, X: Any) -> Array:
        """1 or 0 for each tag of new rows. Those of the fitted rows are in `transduction_`."""
        return self._as_y(fit_of(self), self._estimates(X).scores, int)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each tag for new rows."""
        return fit_of(self).probabilities(self._estimates(X).scores).astype(float)

    @property
    def label_distributions_(self) -> Array:
        """The probability of each tag for the fitted rows."""
        with working(self):
            fit = fit_of(self)
            return fit.probabilities(fit.all_rows.scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """F1 of `predict`, over all cells of y that are known."""
        X, y, sample_weight = in_fixed_order(X, y, sample_weight)
        predicted = fit_of(self).answers(self._estimates(X).scores)
        values = self._table(y, len(predicted))
        warn_of_index(X, y)
        if (values == UNKNOWN).all():
            warn("y labels none of these rows, so their score is NaN")
            return np.nan
        return f1_score(predicted, values, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _table(self, y: Any, n_rows: int) -> Array:
        """y with the fitted tags' columns, which a frame may have in another order."""
        if fit_of(self).targets.are_exclusive:
            return one_class_values(y, n_rows, self.classes_)
        names = self.classes_.tolist()
        if hasattr(y, "columns") and self.classes_.dtype.kind not in "iu":
            if set(y.columns) != set(names):
                raise InputError(f"the labels need the columns {names}, got {list(y.columns)}")
            y = y[names]
        if (values := tag_values(y, n_rows)).shape[1] != len(names):
            raise InputError(f"the labels have {values.shape[1]} columns for {len(names)} tags")
        return values

    def _relabeled(self, last: TagFit, rows: Any, labels: Any) -> Tags:
        rows, old = checked_rows(rows, last.space.n_rows), last.targets
        values = self._table(labels, len(rows))
        changed = merged(old, rows, values, (values != UNKNOWN).any(axis=1))
        return checked_tags(old.relabeled(*changed))

    def _publish(self, fit: Any) -> None:
        super()._publish(fit)
        self.classes_, self.thresholds_ = fit.targets.classes, fit.chances.thresholds
        self.transduction_ = self._as_y(fit, fit.all_rows.scores, np.int8)

    def _as_y(self, fit: TagFit, scores: Array, dtype: type) -> Array:
        chosen = fit.answers(scores)
        return (
            self.classes_[chosen.argmax(axis=1)]
            if fit.targets.are_exclusive
            else chosen.astype(dtype)
        )
