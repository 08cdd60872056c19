"""What the classifiers share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from sparsetc._runtime.checks import check_choice
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.pairing import computed_together, in_fixed_order
from sparsetc.estimators._base import Estimator, label_new_rows, using_fit
from sparsetc.graph._graph import METRICS
from sparsetc.model._class_learner import ClassLearner
from sparsetc.model._fit import Fit
from sparsetc.model._input_checks import warn_of_index
from sparsetc.model._new_rows import Inference, warn_of_guesses
from sparsetc.model.classes._hints import without_markers
from sparsetc.model.classes._markers import is_unlabeled_beside
from sparsetc.model.classes._odd_classes import warn_of_ordered_classes
from sparsetc.model.classes._reading import label_values, natural_type
from sparsetc.model.classes._relabeling import relabeled
from sparsetc.model.classes._targets import Classes


class Classifier(ClassifierMixin, Estimator, ABC):
    class_prior: Any
    unlabeled: Any

    @abstractmethod
    def _learner(self) -> ClassLearner: ...

    def fit(self, X: Any, y: Any, graph: Any = None, *, groups: Any = None) -> Self:
        """Label every row of X.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_columns)
            It is kept, not copied, to predict new rows. With a graph it may be None, except for
            the local and global regularizers. It may be a Dask array or DataFrame. If it is too
            large for memory, the model is solved on a core of it, with a warning.
        y : array of shape (n_rows,)
            Labels of any type, with unlabelled rows marked as `unlabeled` describes.
        graph : NeighborGraph or WeightedGraph, optional
            The first saves the search, and brings its own metric. The second holds your own edges.
        groups : array of shape (n_rows,), optional
            Each row's patient, device or author, say. A group's labels are withheld together, in
            choosing the model and in estimating its error. A blank is a group of its own.
        """
        return self._fitted(X, y, graph, groups, None)

    def _fitted(self, X: Any, y: Any, graph: Any, groups: Any, hints: Any) -> Self:
        if hints is not None:
            X, y, groups, hints = computed_together(X, y, groups, hints)
            hints = without_markers(hints, y, self.unlabeled)
        fit = self._fit_to(X, y, graph, groups, hints)
        warn_of_ordered_classes(fit.space.X, fit.targets)
        return self

    def add_labels(self, rows: Any, labels: Any) -> Self:
        """Add, correct or withdraw labels, starting from the last solution.

        Parameters
        ----------
        rows : integer array
            Positions among the fitted rows, even if X had an index.
        labels : array, or one label for all of them
            New classes are welcome. None, NaN or the `unlabeled` marker withdraws a row's label.
        """
        self._add_labels(rows, labels)
        return self

    def predict(self, X: Any) -> Array:
        """The classes of new rows. Those of the fitted rows are in `transduction_`."""
        decisions = self._new_decisions(X)
        return self.classes_[decisions.argmax(axis=1)]

    def decision_function(self, X: Any) -> Array:
        """The scores of new rows, shifted by any `class_prior`; of shape (n,) for two classes."""
        decisions = self._new_decisions(X)
        return (decisions[:, 1] - decisions[:, 0]) / 2 if decisions.shape[1] == 2 else decisions

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class for new rows."""
        with using_fit(self) as fit:
            return fit.calibration.probabilities(self._new_decisions(X))

    @property
    def label_distributions_(self) -> Array:
        """The probability of each class for the fitted rows; even for a row that is not reached."""
        with using_fit(self) as fit:
            return fit.distributions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on those rows of X that y labels."""
        X, y, sample_weight = in_fixed_order(X, y, sample_weight)
        predicted = self.predict(X)
        values = label_values(y, len(predicted))
        warn_of_index(X, y)
        scored = ~is_unlabeled_beside(values, self.unlabeled, self.classes_)
        if not scored.any():
            warn("y labels none of these rows, so their score is NaN")
            return np.nan
        weights = None if sample_weight is None else np.asarray(sample_weight)[scored]
        return float(np.average(predicted[scored] == natural_type(values[scored]), weights=weights))

    def _shared_parameters(self) -> tuple[str, Any, Any]:
        return check_choice("metric", self.metric, METRICS), self.class_prior, self.unlabeled

    def _relabeled(self, last: Fit, rows: Any, labels: Any) -> Classes:
        return relabeled(last.targets, rows, labels, self.unlabeled, last.space)

    def _publish(self, fit: Fit) -> None:
        super()._publish(fit)
        self.classes_, self.scores_ = fit.targets.classes, fit.all_rows.scores
        self.transduction_ = self.classes_[fit.all_rows.decided.codes]

    def _new_decisions(self, X: Any) -> Array:
        with using_fit(self) as fit:
            new = label_new_rows(self, X, Inference(fit))
            warn_of_guesses(fit, int(new.guessed.sum()), int(new.guessed.argmax()), len(new.codes))
            return new.decisions(fit)
