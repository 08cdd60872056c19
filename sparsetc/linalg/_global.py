"""What the forms of a global model's penalty share. Its A and R are full matrices."""

from abc import abstractmethod
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix
from sparsetc.linalg._form import Form

MOST_ASSEMBLED_ROWS = 5000


class GlobalForm(Form):
    _last_fit: tuple[Array, Array] | None = None

    @abstractmethod
    def _coefficients(self, values: Array) -> Array:
        """w of eq. 17, for centred values."""

    @abstractmethod
    def _combine(self, rows: Matrix, coefficients: Array) -> Array:
        """wᵀx, for these rows less the mean of the fitted ones."""

    @abstractmethod
    def _centred_hat(self) -> Array:
        """A of eq. 18, less 11ᵀ/n."""

    def predict(self, scores: Array, rows: Matrix) -> Array:
        """Eq. 17's fit to `scores`, at new rows."""
        mean, last = scores.mean(axis=0), self._last_fit
        if last is None or last[0] is not scores:
            last = self._last_fit = scores, self._coefficients(scores - mean)
        return mean + self._combine(rows, last[1])

    def _hat(self) -> Array:
        if self.n_rows > MOST_ASSEMBLED_ROWS:
            raise MemoryError(
                f"a global model's A and R are full, and would take {12e-9 * self.n_rows**2:,.1f} "
                f"GB for {self.n_rows:,} rows; they are only assembled for up to "
                f"{MOST_ASSEMBLED_ROWS:,} rows, and fitting needs neither"
            )
        return self._centred_hat() + 1 / self.n_rows

    def weights(self) -> Any:
        return sp.csr_array(self._hat())

    def tocsr(self) -> Any:
        residuals = self._hat() - np.eye(self.n_rows)
        return sp.csr_array(residuals.T @ residuals)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_fit": None}
