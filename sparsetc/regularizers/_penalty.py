"""`Penalty`: the matrix R of eq. 2, as regularizers return it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import InputError
from sparsetc.linalg._form import Form
from sparsetc.linalg._sparse import SparseForm

SYMMETRY_TOLERANCE = 1e-6  # of the largest entry, which allows for float32


class Penalty:
    """The matrix R of a regularizer fᵀ R f. It knows nothing of labels.

    A regularizer's ``penalty(X, graph)`` returns one. For a regularizer of your own, make it with
    `from_weights` or `from_matrix`.

    Examples
    --------
    >>> Penalty.from_weights([[0.0, 1.0], [1.0, 0.0]]).tocsr().toarray().tolist()
    [[2.0, -2.0], [-2.0, 2.0]]
    """

    def __init__(self, form: Form) -> None:
        self.form = form

    @staticmethod
    def from_weights(weights: Any) -> "Penalty":
        """R = (I − A)ᵀ(I − A), as in eq. 16: row i of A predicts f_i from the other rows."""
        return Penalty(SparseForm(_square("weights", weights), factored=True))

    @staticmethod
    def from_matrix(matrix: Any) -> "Penalty":
        """R itself, which must be symmetric and positive semi-definite."""
        R = _square("matrix", matrix)
        if abs(R - R.T).max() > SYMMETRY_TOLERANCE * abs(R).max():
            raise InputError("a penalty's matrix must be symmetric; pass (R + R.T) / 2")
        if (diagonal := R.diagonal()).min() < 0:
            raise InputError(
                "a penalty's matrix must be positive semi-definite, but its diagonal is "
                f"{diagonal.min():g} in row {diagonal.argmin()}"
            )
        return Penalty(SparseForm(sp.csr_array((R + R.T) / 2), factored=False))

    @property
    def weights(self) -> Any:
        """A of eq. 15 as a SciPy CSR array, or None for a model that has none."""
        return self.form.weights()

    def tocsr(self) -> Any:
        """R as a SciPy CSR array. A global model's is full, and is refused for many rows."""
        return self.form.tocsr()

    def __repr__(self) -> str:
        return f"Penalty(n_rows={self.form.n_rows})"


def _square(name: str, matrix: Any) -> Any:
    matrix = sp.csr_array(
        matrix if sp.issparse(matrix) else np.asarray(matrix), dtype=float, copy=True
    )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"a penalty's {name} must be square, got the shape {matrix.shape}")
    if not (finite := np.isfinite(matrix.data)).all():
        row = np.searchsorted(matrix.indptr, finite.argmin(), side="right") - 1
        raise InputError(f"row {row} of a penalty's {name} holds NaN or infinity")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
