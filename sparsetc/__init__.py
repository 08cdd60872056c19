"""Label millions of rows from a few, by local learning regularization.

The public names are those below, in `sparsetc.regularizers` and in `sparsetc.kernel_check`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsetc.estimators._transductive import TransductiveClassifier
    from sparsetc.graph._graph import NeighborGraph
    from sparsetc.graph._search import neighbor_graph

__version__ = "0.1.0"

__all__ = [
    "NeighborGraph",
    "TransductiveClassifier",
    "neighbor_graph",
]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "NeighborGraph": "graph._graph",
    "TransductiveClassifier": "estimators._transductive",
    "neighbor_graph": "graph._search",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"sparsetc.{_HOMES[name]}"), name)
    if name in ("regularizers", "kernel_check"):
        return import_module(f"sparsetc.{name}")
    raise AttributeError(f"module 'sparsetc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
