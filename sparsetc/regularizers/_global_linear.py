"""The paper's special case k = n − 1."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import check_flag, check_positive
from sparsetc._runtime.matrix import Matrix, column_means
from sparsetc.graph._graph import NeighborGraph
from sparsetc.linalg._low_rank import LowRankPenalty
from sparsetc.linalg._penalty import Penalty
from sparsetc.linalg._spectrum import Spectrum, centred_gram, from_gram, from_kernel
from sparsetc.linalg._wide import Centred, WidePenalty
from sparsetc.regularizers._base import GlobalModel
from sparsetc.regularizers._features import Columns, InnerProducts

MOST_DECOMPOSED = 2000  # rows or columns; an eigendecomposition of this size takes a second
SPARSE_GRAM_DENSITY = 0.05  # above it, BLAS on small dense blocks is faster


class GlobalLinear(GlobalModel):
    """All scores should lie near one ridge regression on X (eq. 17 and 18).

    The solution is exact for X of any shape, and builds nothing n × n for a large n.

    Parameters
    ----------
    reg : float
        The ridge.
    relative : bool
        If true, λ is `reg` times the largest squared singular value of the centred X. If false,
        `reg` is the paper's λ.
    """

    def __init__(self, reg: float = 0.01, *, relative: bool = True) -> None:
        self.reg = reg
        self.relative = relative

    def _check(self) -> None:
        check_positive("reg", self.reg)
        check_flag("relative", self.relative)

    def penalty(self, X: Any, graph: NeighborGraph | None = None) -> Penalty:
        """R = (I − A)ᵀ(I − A) with the A of eq. 18. A graph gives only its metric."""
        self._check()
        return self._family(self._rows(X, graph))(self.reg)

    def _family(self, X: Matrix) -> Callable[[float], Penalty]:
        """The penalty for any `reg`, from one decomposition."""

        def ridge(reg: float, largest: float) -> float:
            return reg * (largest or 1.0) if self.relative else reg

        if min(X.shape) > MOST_DECOMPOSED:
            centred = Centred(X)
            largest = float(centred.principal_axes(1)[0][0])
            return lambda reg: WidePenalty(centred, largest, ridge(reg, largest))
        spectrum = linear_spectrum(X)
        return lambda reg: LowRankPenalty(spectrum, ridge(reg, spectrum.squares.max(initial=0)))


def linear_spectrum(X: Matrix) -> Spectrum:
    n, d = X.shape
    if d > n:
        return from_kernel(X, InnerProducts(X))
    if sp.issparse(X) and X.nnz < SPARSE_GRAM_DENSITY * n * d:
        values, mean = X.astype(np.float64), column_means(X)
        return from_gram(
            X, Columns(X), mean, (values.T @ values).toarray() - n * np.outer(mean, mean)
        )
    return from_gram(X, Columns(X), *centred_gram(X, Columns(X)))
