"""`novelty_scores`: how far a row seems to belong to no labelled class."""

from typing import Any

from sparsetc._runtime.matrix import Array
from sparsetc.estimators._base import final_classifier, label_new_rows, using_fit
from sparsetc.model._new_rows import Inference


def novelty_scores(model: Any, X: Any = None) -> Array:
    """A score from 0 to 1 for each row, which is high where it is of no labelled class.

    It finds both scattered rows and clusters of their own. Above one half, a row deserves a look.
    It is a ranking, and no probability: a class that mingles with labelled ones scores low.

    Parameters
    ----------
    model : a fitted classifier of sparsetc, or a search or pipeline that ends in one
    X : array, optional
        New rows, as `predict` takes them. The default is the fitted rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from sparsetc import AutoClassifier
    >>> X, truth = make_blobs(600, centers=[[0, 0], [6, 0], [12, 0]], random_state=0)
    >>> y = np.where((truth < 2) & (np.arange(600) < 60), truth, -1)
    >>> novel = novelty_scores(AutoClassifier(random_state=0).fit(X, y)) > 0.5
    >>> bool(np.mean(novel == (truth == 2)) > 0.9)
    True
    """
    with using_fit(model, "novelty_scores") as fit:
        if X is not None:
            inference = Inference.with_novelty(fit)
            return label_new_rows(*final_classifier(model, X), inference).novelty
        results = fit.beyond_core
        return (results.novelty if results else fit.novelty.scores).copy()
