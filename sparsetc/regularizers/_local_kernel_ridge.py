"""The non-linear local model that the paper's section 4.1 points to."""

from typing import Any

from sparsetc._runtime.checks import check_bandwidth, check_positive, is_auto
from sparsetc._runtime.matrix import Matrix
from sparsetc.regularizers._alpha import OWN_RADIUS, local_weights
from sparsetc.regularizers._base import LocalModel


class LocalKernelRidge(LocalModel):
    """Each row's score is predicted by Gaussian kernel ridge regression on its neighbours.

    Parameters
    ----------
    n_neighbors : int
    reg : float
        The ridge, as a share of the neighbours' mean squared distance in the kernel's space.
    bandwidth : float or "auto"
        γ in exp(−d²/γ). "auto" gives each row the squared distance to its farthest neighbour.
    neighborhood : {"directed", "mutual", "union"}
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        reg: float = 1.0,
        bandwidth: float | str = "auto",
        neighborhood: str = "directed",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.reg = reg
        self.bandwidth = bandwidth
        self.neighborhood = neighborhood

    def check_parameters(self) -> None:
        super().check_parameters()
        check_positive("reg", self.reg)
        check_bandwidth(self.bandwidth)

    def _weights(self, X: Matrix, Q: Matrix, edges: Any) -> Any:
        bandwidth = OWN_RADIUS if is_auto(self.bandwidth) else float(self.bandwidth)
        return local_weights(X, Q, edges, self.reg, relative=True, bandwidth=bandwidth)
