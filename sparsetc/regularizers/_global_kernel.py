"""The global model of eq. 17, on the features of a Gaussian kernel."""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from sparsetc._runtime.checks import check_bandwidth, check_count, check_positive, is_auto
from sparsetc._runtime.matrix import Matrix, sample_rows
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.threads import factorising
from sparsetc.linalg._direct import cholesky
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._low_rank import LowRankForm
from sparsetc.linalg._spectrum import (
    Features,
    Spectrum,
    centred_gram,
    descending_eigen,
    from_kernel,
)
from sparsetc.regularizers._base import GlobalModel
from sparsetc.regularizers._features import Gaussians, total_variance

GRAM_WORK = 3e11  # rows × landmarks²: about five seconds on two cores
FEWEST_LANDMARKS, MOST_LANDMARKS = 500, 2000
JITTERS = (1e-6, 1e-4)  # near-copies among the landmarks make their kernel matrix singular
MATRICES_HELD = 16


class GlobalKernel(GlobalModel):
    """All scores should lie near one Gaussian kernel ridge regression, on Nyström features.

    Parameters
    ----------
    reg : float
        λ, as a share of the largest eigenvalue of the centred kernel matrix.
    bandwidth : float or "auto"
        γ in exp(−d²/γ). "auto" is half the mean squared distance between rows.
    n_components : int or "auto"
        The number of landmark rows, a fixed pseudo-random sample. With every row a landmark the
        kernel is exact. "auto" takes up to 2,000, and down to 500 for a million rows or more.
    """

    def __init__(
        self,
        reg: float = 0.01,
        *,
        bandwidth: float | str = "auto",
        n_components: int | str = "auto",
    ) -> None:
        self.reg = reg
        self.bandwidth = bandwidth
        self.n_components = n_components

    def check_parameters(self) -> None:
        check_positive("reg", self.reg)
        check_bandwidth(self.bandwidth)
        if not is_auto(self.n_components):
            check_count("n_components", self.n_components)

    def _forms(self, X: Matrix) -> Callable[[float], GlobalForm]:
        spectrum = self._spectrum(X)
        return lambda reg: LowRankForm(spectrum, reg * (spectrum.squares.max(initial=0) or 1.0))

    def _kernel(self, X: Matrix, landmarks: Matrix) -> Features:
        bandwidth = total_variance(X) if is_auto(self.bandwidth) else float(self.bandwidth)
        return Gaussians(landmarks, bandwidth)

    def _spectrum(self, X: Matrix) -> Spectrum:
        n = X.shape[0]
        automatic = np.clip(np.sqrt(GRAM_WORK / n), FEWEST_LANDMARKS, MOST_LANDMARKS)
        count = min(n, int(automatic if is_auto(self.n_components) else self.n_components))
        require_memory(
            8 * MATRICES_HELD * count**2, f"a kernel on {count:,} landmarks", "lower n_components"
        )
        landmarks = X[sample_rows(n, count)]
        kernel = self._kernel(X, landmarks)
        if count == n:
            return from_kernel(X, kernel)
        with factorising(count):
            whitening = scipy.linalg.lapack.dtrtri(
                cholesky(kernel(landmarks), JITTERS), lower=True
            )[0]
        centre, gram = centred_gram(X, kernel)
        squares, axes = descending_eigen(whitening @ gram @ whitening.T)
        return Spectrum(X, kernel, centre, whitening.T @ axes, squares)
