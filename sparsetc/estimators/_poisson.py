"""`PoissonClassifier`: for a few labels in each class."""

from typing import Any

from sparsetc.estimators._classifier import Classifier
from sparsetc.model._single import PoissonLearner
from sparsetc.model.predictors._poisson import poisson_recipe
from sparsetc.model.predictors._recipe import checked_settings


class PoissonClassifier(Classifier):
    """Label all rows from one to five labels per class, by Poisson learning.

    Each label is a source on the graph's Laplacian, not a fixed value, so the scores do not flatten
    out far from the labels. Its probabilities are calibrated on folds, which takes four more
    solves on first use.

    Parameters
    ----------
    n_neighbors : int
    tol, max_iter, metric, class_prior, unlabeled, n_jobs, random_state, verbose
        As in `TransductiveClassifier`, whose attributes it also has.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> PoissonClassifier().fit(X, [0, -1, -1, -1, -1, 2]).transduction_.tolist()
    [0, 0, 0, 2, 2, 2]
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        tol: float | str = "auto",
        max_iter: int | None = None,
        metric: str = "euclidean",
        class_prior: Any = None,
        unlabeled: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_iter = max_iter
        self.metric = metric
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _learner(self) -> PoissonLearner:
        recipe = poisson_recipe(self.n_neighbors, checked_settings("auto", self.tol, self.max_iter))
        return PoissonLearner(*self._shared_parameters(), recipe)
