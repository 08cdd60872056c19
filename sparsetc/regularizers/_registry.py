"""Every regularizer by name. This imports none of them, so the command line starts at once."""

from importlib import import_module
from typing import NamedTuple


class Entry(NamedTuple):
    module: str
    method: str


REGULARIZERS = {
    "LocalLinear": Entry("_local_linear", "local-linear"),
    "LocalKernelRidge": Entry("_local_kernel_ridge", "local-kernel-ridge"),
    "LocallyLinearEmbedding": Entry("_locally_linear_embedding", "locally-linear-embedding"),
    "Laplacian": Entry("_laplacian", "laplacian"),
    "NormalizedLaplacian": Entry("_normalized_laplacian", "normalized-laplacian"),
    "GlobalLinear": Entry("_global_linear", "global-linear"),
    "GlobalKernel": Entry("_global_kernel", "global-kernel"),
}
BY_METHOD = {entry.method: name for name, entry in REGULARIZERS.items()}
METHODS = ("auto", *BY_METHOD, "poisson")


def regularizer_class(name: str) -> type:
    return getattr(import_module(f"sparsetc.regularizers.{REGULARIZERS[name].module}"), name)
