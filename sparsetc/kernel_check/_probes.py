"""The models that the check compares."""

from abc import ABC, abstractmethod

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc.kernel_check._degree2 import Degree2SVC
from sparsetc.kernel_check._expansion import count_terms
from sparsetc.kernel_check._folds import HELD_OUT_ROWS
from sparsetc.kernel_check._gaussian import predict_gaussian, tune_gaussian
from sparsetc.kernel_check._multilinear import MultiLinearSVC
from sparsetc.kernel_check._result import DEGREE2, GAUSSIAN, LINEAR, MULTILINEAR

# The degree-2 probe trains on a sample of tall data: with this many rows, more add little accuracy.
ROWS_PER_TERM, SMALLEST_SAMPLE = 50, 50_000
# Tuning is most of a probe's cost, and a coarse grid cannot overfit this many rows, so from here
# up the later splits keep the first one's parameters.
TUNE_ONCE_ROWS = HELD_OUT_ROWS


class Model(ABC):
    name: str

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def predict_held(self, X: Matrix, codes: Array, held: Array) -> Array:
        """The classes of the `held` rows, learned from the others."""
        rows = self.training_rows(held, X.shape[1])
        if codes[rows].min() == codes[rows].max():
            return np.full(held.sum(), codes[rows[0]])
        return self._fit_predict(X[rows], codes[rows], X[held])

    def training_rows(self, held: Array, width: int) -> Array:
        return np.flatnonzero(~held)

    @abstractmethod
    def _fit_predict(self, X: Matrix, codes: Array, X_new: Matrix) -> Array: ...


class MultiLinearModel(Model):
    name = MULTILINEAR
    n_clusters: int | str = "auto"

    def _fit_predict(self, X: Matrix, codes: Array, X_new: Matrix) -> Array:
        svm = MultiLinearSVC(self.n_clusters, scaling=None, random_state=self.seed)
        return svm.fit(X, codes).predict(X_new)


class LinearModel(MultiLinearModel):
    name = LINEAR
    n_clusters = 1


class Degree2Model(Model):
    name = DEGREE2
    C: float | str = "auto"

    def training_rows(self, held: Array, width: int) -> Array:
        rows, most = np.flatnonzero(~held), max(SMALLEST_SAMPLE, ROWS_PER_TERM * count_terms(width))
        return rows[sample_rows(len(rows), most, self.seed)]

    def _fit_predict(self, X: Matrix, codes: Array, X_new: Matrix) -> Array:
        svm = Degree2SVC(self.C, scaling=None, random_state=self.seed).fit(X, codes)
        if len(codes) >= TUNE_ONCE_ROWS:
            self.C = svm.C_
        return svm.predict(X_new)


class GaussianModel(Model):
    name = GAUSSIAN
    parameters: tuple[float, float] | None = None

    def _fit_predict(self, X: Matrix, codes: Array, X_new: Matrix) -> Array:
        parameters = self.parameters or tune_gaussian(X, codes, self.seed)
        if len(codes) >= TUNE_ONCE_ROWS:
            self.parameters = parameters
        return predict_gaussian(X, codes, X_new, *parameters)
