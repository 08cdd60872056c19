"""What the estimators share: parameters in, a `Fit` inside, attributes out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.containers import is_dask, refuse_other_than_matrix
from sparsetc._runtime.errors import InputError, blaming_input
from sparsetc._runtime.lazy import LazyRows
from sparsetc._runtime.matrix import as_matrix
from sparsetc._runtime.pairing import computed_together
from sparsetc._runtime.progress import showing
from sparsetc._runtime.threads import use_threads
from sparsetc.model._fit import Fit
from sparsetc.model._input_checks import own_index, warn_of_keys
from sparsetc.model._large import fit_any_size
from sparsetc.model._learner import Learner
from sparsetc.model._new_rows import Inference
from sparsetc.model._targets import Targets
from sparsetc.model.real._fit import RealFit, RealInference

AnyFit: TypeAlias = Fit | RealFit


class Estimator(BaseEstimator, ABC):
    metric: str
    n_jobs: int | None
    random_state: Any
    verbose: bool | str
    _fit: Any = None
    _index: Any = None  # of the fitted frame, if its numbers could be mistaken for positions

    @abstractmethod
    def _learner(self) -> Learner:
        """The parameters, checked."""

    @abstractmethod
    def _relabeled(self, last: Any, rows: Any, labels: Any) -> Targets:
        """The targets of the `last` fit, after these changes."""

    def _fit_to(self, X: Any, y: Any, graph: Any, groups: Any, hints: Any = None) -> Any:
        self._fit = None
        with working(self):
            learner, seed = self._learner(), draw_seed(self.random_state)
            note_columns(self, X)
            self._publish(fit := fit_any_size(learner, X, y, graph, seed, hints, groups))
        return fit

    def _add_labels(self, rows: Any, labels: Any) -> None:
        with using_any_fit(self) as last:
            if last.space.core:
                raise InputError(
                    "this model was solved on a core of its rows; fit it again instead"
                )
            rows, labels = computed_together(rows, labels)
            warn_of_rows(self, rows, labels)
            changed = self._relabeled(last, rows, labels)
            self._publish(self._learner().fit(last.space, changed, last.seed, last))

    def _publish(self, fit: Any) -> None:
        self._fit, self.reached_ = fit, fit.all_rows.reached
        self.converged_, self.n_iter_ = fit.predictor.convergence

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __dir__(self) -> list[str]:
        # scikit-learn and notebooks read whatever is listed, and these run leave-one-out.
        names = set(object.__dir__(self)) - {"label_distributions_", "intervals_"}
        return [name for name in names if hasattr(self, name)]


# The rest of the package reaches an estimator's insides through these functions alone. As methods
# they would be public, and so promised for good.


def learner_of(model: Estimator) -> Any:
    return model._learner()  # noqa: SLF001


def publish(model: Estimator, fit: AnyFit) -> None:
    model._publish(fit)  # noqa: SLF001


def fit_of(model: Estimator) -> Any:
    """A `Fit` for a classifier of single classes, and otherwise a `RealFit`."""
    check_is_fitted(model)
    return model._fit  # noqa: SLF001


def note_columns(model: Estimator, X: Any) -> None:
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
def working(model: Estimator) -> Iterator[None]:
    with use_threads(model.n_jobs), showing(model.verbose):
        yield


def label_new_rows(model: Estimator, X: Any, inference: Inference | RealInference) -> Any:
    """What `inference.label` gives, for X of any kind."""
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
    first = inference.label(inference.fit.space.any_row())  # or each thread would arrange the index
    label: Any = type(inference).label
    return first.joined(rows.mapped(label, inference))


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
def using_any_fit(model: Any, caller: str = "this") -> Iterator[AnyFit]:
    """The fit of an estimator, a search or a pipeline, under its threads and its verbosity."""
    model = final_classifier(model)[0]
    if not isinstance(model, Estimator):
        raise TypeError(
            f"{caller} needs a fitted classifier of sparsetc, got {type(model).__name__}"
        )
    with working(model):
        yield fit_of(model)


@contextmanager
def using_fit(model: Any, caller: str = "this") -> Iterator[Fit]:
    """As `using_any_fit`, for work that needs one class for each row."""
    with using_any_fit(model, caller) as fit:
        if not isinstance(fit, Fit):
            name, task = type(final_classifier(model)[0]).__name__, fit.targets.task
            raise InputError(f"{caller} is for classes, and not for {name}, whose task is {task!r}")
        yield fit
