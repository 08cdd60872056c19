"""`AutoClassifier`: several models, stacked on their leave-one-out scores."""

from collections.abc import Mapping
from typing import Any

from sparsetc._runtime.errors import InputError
from sparsetc.estimators._base import Classifier, learner_of
from sparsetc.estimators._transductive import TransductiveClassifier
from sparsetc.model._auto import AutoLearner
from sparsetc.model._fit import Fit
from sparsetc.model._member import Recipe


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

    def _learner(self) -> AutoLearner:
        candidates = None if self.candidates is None else _given_recipes(self.candidates)
        return AutoLearner(*self._shared_parameters(), candidates, self.n_jobs)

    def _publish(self, fit: Fit) -> None:
        super()._publish(fit)
        self.loo_error_ = fit.loo_error
        self.weights_ = dict(fit.blend.shares) if fit.blend else {"poisson": 1.0}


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
    return learner_of(candidate if is_model else TransductiveClassifier(candidate)).recipes()[
        "model"
    ]
