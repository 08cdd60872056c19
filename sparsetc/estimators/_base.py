"""What the three classifiers share: parameters in, a `Fit` inside, attributes out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsetc._runtime.checks import check_choice, draw_seed
from sparsetc._runtime.containers import is_dask, refuse_other_than_matrix
from sparsetc._runtime.errors import InputError, blaming_input
from sparsetc._runtime.lazy import LazyRows
from sparsetc._runtime.matrix import Array, as_matrix
from sparsetc._runtime.notices import warn
from sparsetc._runtime.pairing import computed_together, in_fixed_order
from sparsetc._runtime.progress import showing
from sparsetc._runtime.threads import use_threads
from sparsetc.graph._graph import METRICS
from sparsetc.model._fit import Fit
from sparsetc.model._input_checks import own_index, warn_of_index, warn_of_keys
from sparsetc.model._large import fit_any_size
from sparsetc.model._learner import Learner
from sparsetc.model._new_rows import Inference, NewRows, warn_of_guesses
from sparsetc.model.classes._hints import without_markers
from sparsetc.model.classes._markers import is_unlabeled_beside
from sparsetc.model.classes._odd_classes import warn_of_ordered_classes
from sparsetc.model.classes._reading import label_values, natural_type
from sparsetc.model.classes._relabeling import relabeled


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    metric: str
    class_prior: Any
    unlabeled: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool | str
    _fit: Fit | None = None
    _index: Any = None  # of the fitted frame, if its numbers could be mistaken for positions

    @abstractmethod
    def _learner(self) -> Learner:
        """The parameters, checked."""

    def fit(self, X: Any, y: Any, graph: Any = None) -> Self:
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
        """
        return self._fitted(X, y, graph, None)

    def _fitted(self, X: Any, y: Any, graph: Any, hints: Any) -> Self:
        self._fit = None
        with working(self):
            learner, seed = self._learner(), draw_seed(self.random_state)
            if hints is not None:
                X, y, hints = computed_together(X, y, hints)
                hints = without_markers(hints, y, self.unlabeled)
            note_columns(self, X)
            self._publish(fit := fit_any_size(learner, X, y, graph, seed, hints))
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
        with using_fit(self) as last:
            if last.space.core:
                raise InputError(
                    "this model was solved on a core of its rows; fit it again instead"
                )
            rows, labels = computed_together(rows, labels)
            warn_of_rows(self, rows, labels)
            changed = relabeled(last.targets, rows, labels, self.unlabeled, last.space)
            self._publish(self._learner().fit(last.space, changed, last.seed, last))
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __dir__(self) -> list[str]:
        # scikit-learn and notebooks read whatever is listed, and this one runs leave-one-out.
        names = set(object.__dir__(self)) - {"label_distributions_"}
        return [name for name in names if hasattr(self, name)]

    def _shared_parameters(self) -> tuple[str, Any, Any]:
        return check_choice("metric", self.metric, METRICS), self.class_prior, self.unlabeled

    def _publish(self, fit: Fit) -> None:
        self._fit, self.classes_ = fit, fit.targets.classes
        self.scores_, self.reached_ = fit.all_rows.scores, fit.all_rows.reached
        self.transduction_ = self.classes_[fit.all_rows.decided.codes]
        self.converged_, self.n_iter_ = fit.predictor.convergence

    def _new_decisions(self, X: Any) -> Array:
        with using_fit(self) as fit:
            new = label_new_rows(self, X, Inference(fit))
            warn_of_guesses(fit, int(new.guessed.sum()), int(new.guessed.argmax()), len(new.codes))
            return new.decisions(fit)


# The rest of the package reaches a classifier's insides through these functions alone. As methods
# they would be public, and so promised for good.


def learner_of(model: Classifier) -> Learner:
    return model._learner()  # noqa: SLF001


def publish(model: Classifier, fit: Fit) -> None:
    model._publish(fit)  # noqa: SLF001


def fit_of(model: Classifier) -> Fit:
    check_is_fitted(model)
    return cast(Fit, model._fit)  # noqa: SLF001


def note_columns(model: Classifier, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_`, and keep any index for `warn_of_rows`."""
    model.__dict__.pop("_index", None)
    if (index := own_index(X)) is not None:
        model._index = index  # noqa: SLF001
    if X is not None:
        if not is_dask(X):
            refuse_other_than_matrix(X)
        validate_data(model, _header(X), skip_check_array=True)


def warn_of_rows(model: Any, rows: Any, labels: Any) -> None:
    """Warn if `rows`, which are read as positions, seem to be values of the fitted index."""
    warn_of_keys(final_classifier(model)[0]._index, rows, labels)  # noqa: SLF001


@contextmanager
def working(model: Classifier) -> Iterator[None]:
    with use_threads(model.n_jobs), showing(model.verbose):
        yield


def label_new_rows(model: Classifier, X: Any, inference: Inference) -> NewRows:
    if fit_of(model).space.X is None:
        raise InputError(
            "this model was fitted on a graph with X=None, so it cannot predict new rows"
        )
    # Each view checks its own columns, and the others may hold anything.
    rows = LazyRows(X) if is_dask(X) else X if inference.fit.space.views else as_matrix(X)
    with blaming_input():
        validate_data(model, _header(X), skip_check_array=True, reset=False)
    if not is_dask(X):
        return inference.label(rows)
    inference.label(inference.fit.space.any_row())  # or each thread would arrange the index
    return NewRows.joined(rows.mapped(Inference.label, inference))


def _header(X: Any) -> Any:
    """For scikit-learn, which does not see the names of a Dask DataFrame's columns."""
    return X.head(0) if is_dask(X) and hasattr(X, "columns") else X


def final_classifier(model: Any, X: Any = None) -> tuple[Any, Any]:
    """What a search or a pipeline ends in, and any X as it arrives there."""
    while any(hasattr(model, name) for name in ("steps", "best_estimator_", "refit", "param_grid")):
        check_is_fitted(model)
        if not hasattr(model, "steps") and not hasattr(model, "best_estimator_"):
            raise InputError(f"this {type(model).__name__} keeps no model; fit it with refit=True")
        if X is not None and len(getattr(model, "steps", ())) > 1:
            X = model[:-1].transform(X)
        model = model.steps[-1][1] if hasattr(model, "steps") else model.best_estimator_
    if isinstance(model, FrozenEstimator):
        return final_classifier(model.estimator, X)
    return model, X


@contextmanager
def using_fit(model: Any, caller: str = "this") -> Iterator[Fit]:
    """The fit of a classifier, a search or a pipeline, under its threads and its verbosity."""
    model = final_classifier(model)[0]
    if not isinstance(model, Classifier):
        raise TypeError(
            f"{caller} needs a fitted classifier of sparsetc, got {type(model).__name__}"
        )
    with working(model):
        yield fit_of(model)
