"""LLE-Reg, of the paper's section 4.2."""

from typing import Any

from sparsetc._runtime.checks import check_positive
from sparsetc._runtime.matrix import Matrix
from sparsetc.regularizers._alpha import local_weights
from sparsetc.regularizers._base import LocalModel


class LocallyLinearEmbedding(LocalModel):
    """Scores are combined with the weights that rebuild a row from its neighbours (eq. 21 to 23).

    Parameters
    ----------
    n_neighbors : int
    reg : float
        A small ridge, as a share of the mean squared distance to the row's neighbours. It makes
        the weights unique where there are more neighbours than columns.
    neighborhood : {"directed", "mutual", "union"}
    """

    def __init__(
        self, n_neighbors: int = 10, *, reg: float = 1e-3, neighborhood: str = "directed"
    ) -> None:
        self.n_neighbors = n_neighbors
        self.reg = reg
        self.neighborhood = neighborhood

    def check_parameters(self) -> None:
        super().check_parameters()
        check_positive("reg", self.reg, zero=True)

    def _weights(self, X: Matrix, Q: Matrix, edges: Any) -> Any:
        return local_weights(X, Q, edges, self.reg, relative=True)
