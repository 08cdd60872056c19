"""LL-Reg, the paper's own regularizer."""

from typing import Any

from sparsetc._runtime.checks import check_flag, check_positive
from sparsetc._runtime.matrix import Matrix
from sparsetc.regularizers._alpha import local_weights
from sparsetc.regularizers._base import LocalModel


class LocalLinear(LocalModel):
    """Each row's score is predicted by ridge regression on its neighbours (eq. 11 to 16).

    Parameters
    ----------
    n_neighbors : int
    reg : float
        The ridge.
    relative : bool
        If true, λ is `reg` times the mean squared distance to the row's neighbours, so that the
        units of X do not matter. If false, `reg` is the paper's λ.
    neighborhood : {"directed", "mutual", "union"}
        The paper uses "mutual", which can leave rows with no neighbours.

    Examples
    --------
    >>> from sparsetc import neighbor_graph
    >>> X = [[0.0], [1.0], [2.0]]
    >>> LocalLinear(2).penalty(X, neighbor_graph(X, 2)).weights.toarray()[1].round(9).tolist()
    [0.5, 0.0, 0.5]
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        reg: float = 1.0,
        relative: bool = True,
        neighborhood: str = "directed",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.reg = reg
        self.relative = relative
        self.neighborhood = neighborhood

    def check_parameters(self) -> None:
        super().check_parameters()
        check_positive("reg", self.reg)
        check_flag("relative", self.relative)

    def _weights(self, X: Matrix, Q: Matrix, edges: Any) -> Any:
        return local_weights(X, Q, edges, self.reg, relative=self.relative)
