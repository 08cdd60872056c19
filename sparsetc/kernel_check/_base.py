"""What the two classifiers share: input checks, scaling and scikit-learn's conventions."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsetc._runtime.checks import check_positive, draw_seed, is_auto
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, as_matrix, widened
from sparsetc._runtime.notices import NotConvergedWarning, warn
from sparsetc._runtime.threads import blas_threads, use_threads
from sparsetc.kernel_check._scaling import apply_scaling, check_scaling, fit_scaling
from sparsetc.kernel_check._svm import Plan
from sparsetc.model._input_checks import warn_of_index
from sparsetc.model.classes._markers import is_unlabeled
from sparsetc.model.classes._reading import check_not_quantities, label_values, labels_of


class ScaledSVC(ClassifierMixin, BaseEstimator, ABC):
    C: float | str
    scaling: str | None
    n_jobs: int | None
    random_state: Any

    @abstractmethod
    def _fit_scaled(self, X: Matrix, codes: Array, plan: Plan) -> bool:
        """Set the fitted attributes, and say whether every solve converged."""

    @abstractmethod
    def _score_scaled(self, X: Matrix) -> Array:
        """A column for each class; for two classes, the last column is the decision."""

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to dense or sparse X. Every row needs a label, and −1 is a class like any other."""
        check_scaling(self.scaling)
        C = None if is_auto(self.C) else check_positive("C, unless 'auto',", self.C)
        plan = Plan(C, draw_seed(self.random_state))
        rows = widened(as_matrix(X))
        values = label_values(y, rows.shape[0])
        if (missing := is_unlabeled(values, None)).any():
            raise InputError(
                f"row {missing.argmax()} of y is missing; {type(self).__name__} learns from "
                "labelled rows alone, so drop the others"
            )
        labels = labels_of(np.arange(len(values)), values)
        check_not_quantities(labels)
        warn_of_index(X, y)
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_, self.classes_ = rows.shape[1], labels.classes
        self.offset_, self.scale_ = fit_scaling(rows, self.scaling)
        rows = apply_scaling(rows, self.scaling, self.offset_, self.scale_)
        with use_threads(self.n_jobs), blas_threads(1):
            self.converged_ = self._fit_scaled(rows, labels.codes, plan)
        if not self.converged_:
            cure = "scale X (scaling='feature') or lower C"
            warn(NotConvergedWarning(f"{type(self).__name__} did not converge", cure))
        return self

    def decision_function(self, X: Any) -> Array:
        """Scores of shape (n, n_classes), or (n,) for two classes, positive for the second."""
        check_is_fitted(self, "converged_")
        rows = widened(as_matrix(X))
        validate_data(
            self, X if hasattr(X, "columns") else rows, skip_check_array=True, reset=False
        )
        rows = apply_scaling(rows, self.scaling, self.offset_, self.scale_)
        with use_threads(self.n_jobs):
            scores = self._score_scaled(rows)
        return scores[:, -1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
