"""Label millions of rows from a few, by local learning regularization.

The public names are those below, and in `regularizers`, `kernel_check`, `report`, `results` and
`exceptions`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparsetc._runtime.startup import imported as _imported

if TYPE_CHECKING:
    from sparsetc.estimators._auto import AutoClassifier
    from sparsetc.estimators._multi_label import AutoMultiLabelClassifier
    from sparsetc.estimators._poisson import PoissonClassifier
    from sparsetc.estimators._regressors import AutoRegressor, TransductiveRegressor
    from sparsetc.estimators._search import LeaveOneOutSearch
    from sparsetc.estimators._solve import solve
    from sparsetc.estimators._transductive import TransductiveClassifier
    from sparsetc.graph._graph import NeighborGraph
    from sparsetc.graph._search import neighbor_graph
    from sparsetc.graph._weighted import WeightedGraph
    from sparsetc.kernel_check import check_kernel
    from sparsetc.labeling._audit import audit_labels
    from sparsetc.labeling._certify import certify
    from sparsetc.labeling._error import estimate_error
    from sparsetc.labeling._first_queries import first_queries
    from sparsetc.labeling._leave_one_out import leave_one_out
    from sparsetc.labeling._novelty import novelty_scores
    from sparsetc.labeling._queries import suggest_queries
    from sparsetc.persistence._models import load, save
    from sparsetc.workflow._labeler import Labeler

__version__ = "0.2.0"

__all__ = [
    "AutoClassifier",
    "AutoMultiLabelClassifier",
    "AutoRegressor",
    "Labeler",
    "LeaveOneOutSearch",
    "NeighborGraph",
    "PoissonClassifier",
    "TransductiveClassifier",
    "TransductiveRegressor",
    "WeightedGraph",
    "audit_labels",
    "certify",
    "check_kernel",
    "estimate_error",
    "first_queries",
    "leave_one_out",
    "load",
    "neighbor_graph",
    "novelty_scores",
    "save",
    "solve",
    "suggest_queries",
]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "AutoClassifier": "estimators._auto",
    "AutoMultiLabelClassifier": "estimators._multi_label",
    "AutoRegressor": "estimators._regressors",
    "TransductiveRegressor": "estimators._regressors",
    "solve": "estimators._solve",
    "Labeler": "workflow._labeler",
    "LeaveOneOutSearch": "estimators._search",
    "NeighborGraph": "graph._graph",
    "PoissonClassifier": "estimators._poisson",
    "TransductiveClassifier": "estimators._transductive",
    "WeightedGraph": "graph._weighted",
    "audit_labels": "labeling._audit",
    "check_kernel": "kernel_check",
    "leave_one_out": "labeling._leave_one_out",
    "load": "persistence._models",
    "neighbor_graph": "graph._search",
    "certify": "labeling._certify",
    "estimate_error": "labeling._error",
    "first_queries": "labeling._first_queries",
    "novelty_scores": "labeling._novelty",
    "save": "persistence._models",
    "suggest_queries": "labeling._queries",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(_imported(f"sparsetc.{_HOMES[name]}"), name)
    if name in ("regularizers", "kernel_check", "report", "results", "exceptions"):
        return import_module(f"sparsetc.{name}")
    raise AttributeError(f"module 'sparsetc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
