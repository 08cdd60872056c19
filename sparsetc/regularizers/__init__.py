"""The models that turn X and its neighbour graph into a `Penalty`, the matrix R of eq. 2."""

from importlib import import_module
from typing import TYPE_CHECKING

from sparsetc.regularizers import _registry

if TYPE_CHECKING:
    from sparsetc.regularizers._global_kernel import GlobalKernel as GlobalKernel
    from sparsetc.regularizers._global_linear import GlobalLinear as GlobalLinear
    from sparsetc.regularizers._laplacian import Laplacian as Laplacian
    from sparsetc.regularizers._local_kernel_ridge import LocalKernelRidge as LocalKernelRidge
    from sparsetc.regularizers._local_linear import LocalLinear as LocalLinear
    from sparsetc.regularizers._locally_linear_embedding import (
        LocallyLinearEmbedding as LocallyLinearEmbedding,
    )
    from sparsetc.regularizers._normalized_laplacian import (
        NormalizedLaplacian as NormalizedLaplacian,
    )
    from sparsetc.regularizers._penalty import Penalty as Penalty

__all__ = sorted([*_registry.BY_METHOD.values(), "Penalty"])


def __getattr__(name: str) -> type:
    if name == "Penalty":
        return import_module("sparsetc.regularizers._penalty").Penalty
    if name in __all__:
        return _registry.regularizer_class(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
