"""The Gaussian-kernel SVM itself, which is the surest probe while the labels are few."""

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from sparsetc._runtime.matrix import Array, Matrix, squared_norms
from sparsetc.kernel_check._folds import deal_folds
from sparsetc.kernel_check._svm import N_FOLDS

C_VALUES = (0.1, 1.0, 10.0, 100.0)
GAMMA_FACTORS = (0.25, 1.0, 4.0)


def predict_gaussian(X: Matrix, codes: Array, X_new: Matrix, seed: int) -> Array:
    """The classes of X_new under the SVC whose C and γ cross-validate best on X."""
    X, X_new = X.astype(float), X_new.astype(float)
    distances = euclidean_distances(X, squared=True)
    folds = deal_folds(codes, N_FOLDS, seed)
    splits = [(folds != fold, folds == fold) for fold in np.unique(folds)]

    def count_correct(setting: tuple[float, float]) -> int:
        C, gamma = setting
        K = np.exp(-gamma * distances)
        return sum(
            int(np.sum(_predict(K[kept][:, kept], codes[kept], K[held][:, kept], C) == codes[held]))
            for kept, held in splits
        )

    unit = _default_gamma(X)
    C, gamma = max(((C, unit * g) for C in C_VALUES for g in GAMMA_FACTORS), key=count_correct)
    K_new = np.exp(-gamma * euclidean_distances(X_new, X, squared=True))
    return _predict(np.exp(-gamma * distances), codes, K_new, C)


def _default_gamma(X: Matrix) -> float:
    """One over the columns' total variance: scikit-learn's default, were the columns centred."""
    means = np.asarray(X.mean(axis=0)).ravel()
    variance = squared_norms(X).mean() - means @ means
    return 1 / variance if variance > 0 else 1.0


def _predict(K: Array, codes: Array, K_new: Array, C: float) -> Array:
    if codes.min() == codes.max():
        return np.full(len(K_new), codes[0])
    with config_context(assume_finite=True, skip_parameter_validation=True):
        # The seed decides nothing, but without one SVC draws from NumPy's global generator.
        return SVC(C=C, kernel="precomputed", random_state=0).fit(K, codes).predict(K_new)
