"""The tuned scikit-learn SVMs that the check is judged against."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC, LinearSVC

from sparsetc._runtime.matrix import Array


def scale(X: Array) -> Array:
    return MaxAbsScaler().fit_transform(X)


def search_rbf(X: Array, y: Array) -> GridSearchCV:
    """A 5-fold search on every core, over four values of C and three of γ, for scaled X."""
    default_gamma = 1 / (X.shape[1] * X.var())
    grid = {"C": [0.1, 1, 10, 100], "gamma": [f * default_gamma for f in (0.25, 1, 4)]}
    return GridSearchCV(SVC(cache_size=1000), grid, cv=5, n_jobs=-1, refit=False).fit(X, y)


def search_linear(X: Array, y: Array) -> GridSearchCV:
    grid = {"C": 4.0 ** np.arange(-3, 6)}
    return GridSearchCV(LinearSVC(dual=False), grid, cv=5, n_jobs=-1, refit=False).fit(X, y)
