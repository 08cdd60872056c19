"""The models that turn X and its neighbour graph into a `Penalty`, the matrix R of eq. 2."""

from sparsetc.linalg._penalty import Penalty
from sparsetc.regularizers._global_kernel import GlobalKernel
from sparsetc.regularizers._global_linear import GlobalLinear
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.regularizers._local_kernel_ridge import LocalKernelRidge
from sparsetc.regularizers._local_linear import LocalLinear
from sparsetc.regularizers._locally_linear_embedding import LocallyLinearEmbedding
from sparsetc.regularizers._normalized_laplacian import NormalizedLaplacian

__all__ = [
    "GlobalKernel",
    "GlobalLinear",
    "Laplacian",
    "LocalKernelRidge",
    "LocalLinear",
    "LocallyLinearEmbedding",
    "NormalizedLaplacian",
    "Penalty",
]
