"""`AutoClassifier`: several models, weighted by how they score on withheld labels."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.estimators._base import learner_of, note_columns
from sparsetc.estimators._classifier import Classifier
from sparsetc.estimators._transductive import TransductiveClassifier
from sparsetc.model._class_learner import ClassLearner
from sparsetc.model._fit import Fit
from sparsetc.model._views import checked_views
from sparsetc.model.auto._default import DefaultLearner
from sparsetc.model.auto._stacking import StackingLearner
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._recipe import Recipe


class AutoClassifier(Classifier):
    """Label all rows with no tuning, by a pool of models that the labels choose.

    Each candidate is judged on labels that it did not see. With one label a class none can be, and
    the pool has fixed weights, which every further label moves. `loo_error_` is NaN while most
    classes have fewer than three labels.

    Parameters
    ----------
    candidates : list or dict, optional
        By default: kernels on the rows and on their averages over the graph, a mixture, trees, and
        the local and Laplacian models. Or give regularizers, or `TransductiveClassifier`s for their
        regularizer, C and solver. Those are all solved, one at a time on all cores, unless
        ``joblib.parallel_config`` names workers for them. The first serves while labels are few.
    views : dict, optional
        From a name to some columns of X, by place or by name, that describe a row by themselves:
        a slice, a list or a mask. Each view has its own graph and candidates, and the labels weigh
        them all, so a useless one does no harm. Views may overlap. Other columns are left out.
    metric, class_prior, unlabeled, n_jobs, random_state, verbose
        As in `TransductiveClassifier`, whose attributes it also has.

    Attributes
    ----------
    weights_ : dict
        Each candidate's share in the pool. They are non-negative, and sum to 1. Those of a view
        are named as in "body/forest".
    loo_error_ : float
        The expected error on rows like the labelled ones: the pool's leave-one-out error, with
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

    views: Any = None  # for a pickle from before there were any

    def __init__(
        self,
        candidates: Any = None,
        *,
        views: Any = None,
        metric: str = "euclidean",
        class_prior: Any = None,
        unlabeled: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.candidates = candidates
        self.views = views
        self.metric = metric
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any = None, graph: Any = None, hints: Any = None, *, groups: Any = None
    ) -> Self:
        """Label every row of X.

        Parameters
        ----------
        X, y, graph, groups
            As in `TransductiveClassifier.fit`. With hints, y may be None or have no labels.
        hints : dict or DataFrame, optional
            From each class to a score for each row: probabilities, logits, similarities or votes,
            with NaN for no opinion. The labels decide their weight. With none, they are spread
            over the graph, and the error is unknown. New rows get theirs from their neighbours.
        """
        if hints is not None and self.candidates is not None:
            raise InputError("hints are weighed among the default candidates; pass candidates=None")
        if self.views is not None and self.candidates is not None:
            raise InputError("views are weighed among the default candidates; pass candidates=None")
        note_view_columns(self, X)
        return self._fitted(X, y, graph, groups, hints)

    def _learner(self) -> ClassLearner:
        shared = self._shared_parameters()
        if self.candidates is None:
            return DefaultLearner(*shared, view_columns(self))
        return StackingLearner(*shared, _given_recipes(self.candidates), self.n_jobs)

    def _publish(self, fit: Fit) -> None:
        super()._publish(fit)
        predictor = fit.predictor
        if isinstance(predictor, Pool):
            self.weights_ = dict(predictor.shares)
            self.loo_error_ = predictor.loo_error(fit.decided.offsets)
        else:
            self.weights_, self.loo_error_ = {predictor.kind: 1.0}, np.nan


def note_view_columns(model: Any, X: Any) -> None:
    if model.views is not None and X is None:
        raise InputError("views are columns of X, but X is None")
    note_columns(model, X)


def view_columns(model: Any) -> dict[str, Array] | None:
    if model.views is None:
        return None
    names = getattr(model, "feature_names_in_", None)
    return checked_views(model.views, model.n_features_in_, names)


def _given_recipes(candidates: Any) -> dict[str, Recipe]:
    if isinstance(candidates, list | tuple):
        names = [" ".join(repr(candidate).split()) for candidate in candidates]
        unique = (f"{name} #{i}" if names.count(name) > 1 else name for i, name in enumerate(names))
        candidates = dict(zip(unique, candidates, strict=True))
    if not isinstance(candidates, Mapping) or not candidates:
        raise InputError(
            "candidates must be None, or a non-empty list or dict of regularizers or "
            f"TransductiveClassifiers; got {candidates!r}"
        )
    return {str(name): _recipe(candidate) for name, candidate in candidates.items()}


def _recipe(candidate: Any) -> Recipe:
    is_model = isinstance(candidate, TransductiveClassifier)
    return learner_of(candidate if is_model else TransductiveClassifier(candidate)).recipes[0]
