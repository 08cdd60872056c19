"""The paper's special case k = n − 1."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import check_flag, check_positive
from sparsetc._runtime.matrix import Matrix, column_means
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._low_rank import LowRankForm
from sparsetc.linalg._spectrum import Spectrum, centred_gram, from_gram, from_kernel
from sparsetc.linalg._wide import Centred, WideForm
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

    def check_parameters(self) -> None:
        check_positive("reg", self.reg)
        check_flag("relative", self.relative)

    def _forms(self, X: Matrix) -> Callable[[float], GlobalForm]:

        def ridge(reg: float, largest: float) -> float:
            return reg * (largest or 1.0) if self.relative else reg

        if min(X.shape) > MOST_DECOMPOSED:
            centred = Centred(X)
            largest = float(centred.principal_axes(1)[0][0])
            return lambda reg: WideForm(centred, largest, ridge(reg, largest))
        spectrum = linear_spectrum(X)
        return lambda reg: LowRankForm(spectrum, ridge(reg, spectrum.squares.max(initial=0)))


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
