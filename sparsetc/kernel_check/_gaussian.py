"""The Gaussian-kernel SVM itself: the surest probe, and affordable while the labels are few."""

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from sparsetc._runtime.matrix import Array, Matrix, column_means, squared_norms
from sparsetc._runtime.threads import map_ranges
from sparsetc.kernel_check._folds import N_FOLDS, deal_folds, folds_to_hold

C_VALUES = (0.1, 1.0, 10.0, 100.0)
GAMMA_FACTORS = (0.25, 1.0, 4.0)


def tune_gaussian(X: Matrix, codes: Array, seed: int) -> tuple[float, float]:
    """The C and γ that cross-validate best; the smoothest of those that tie."""
    distances, gammas = _squared_distances(X, X), np.multiply(GAMMA_FACTORS, _default_gamma(X))
    folds = deal_folds(codes, N_FOLDS, seed)

    def count_correct(fold: int, _: int) -> Array:
        kept, held = folds != fold, folds == fold
        correct = np.empty((len(C_VALUES), len(gammas)), int)
        for column, gamma in enumerate(gammas):
            K = np.exp(-gamma * distances[:, kept])
            K_kept, K_held = K[kept], K[held]
            for row, C in enumerate(C_VALUES):
                correct[row, column] = np.sum(
                    _predict(K_kept, codes[kept], K_held, C) == codes[held]
                )
        return correct

    correct = np.sum(map_ranges(count_correct, folds_to_hold(len(codes)), step=1), axis=0)
    row, column = np.unravel_index(correct.argmax(), correct.shape)
    return C_VALUES[row], float(gammas[column])


def predict_gaussian(X: Matrix, codes: Array, X_new: Matrix, C: float, gamma: float) -> Array:
    K, K_new = (np.exp(-gamma * _squared_distances(rows, X)) for rows in (X, X_new))
    return _predict(K, codes, K_new, C)


def _squared_distances(A: Matrix, B: Matrix) -> Array:
    return euclidean_distances(A.astype(float), B.astype(float), squared=True)


def _default_gamma(X: Matrix) -> float:
    """One over the columns' total variance: scikit-learn's default, were the columns centred."""
    means = column_means(X)
    variance = squared_norms(X).mean() - means @ means
    return 1 / variance if variance > 0 else 1.0


def _predict(K: Array, codes: Array, K_new: Array, C: float) -> Array:
    if codes.min() == codes.max():
        return np.full(len(K_new), codes[0])
    with config_context(assume_finite=True, skip_parameter_validation=True):
        # The seed decides nothing, but without one SVC draws from NumPy's global generator.
        return SVC(C=C, kernel="precomputed", random_state=0).fit(K, codes).predict(K_new)
