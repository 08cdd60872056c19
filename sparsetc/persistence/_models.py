"""Save and load estimators and graphs. docs/file-format.md describes the tree."""

from collections.abc import Mapping
from typing import Any

from sparsetc._runtime.atomic import PathLike
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import warn
from sparsetc._runtime.saved import require
from sparsetc.estimators._base import Estimator, fit_of, publish
from sparsetc.estimators._search import LeaveOneOutSearch
from sparsetc.graph._graph import NeighborGraph
from sparsetc.graph._weighted import WeightedGraph
from sparsetc.persistence._archive import read_versioned, write_archive
from sparsetc.persistence._fits import fit_from, fit_tree
from sparsetc.persistence._parameters import KERNEL_CHECK, pack, unpack
from sparsetc.persistence._rows import graph_from, graph_tree, network_from
from sparsetc.persistence.legacy._upgrade import upgraded

INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
SVC_STATE = (
    *(*INPUT_ATTRIBUTES, "classes_", "offset_", "scale_", "converged_", "C_"),
    *("cluster_centers_", "cluster_classes_", "coef_", "intercept_"),
    *("_form", "_basis", "_terms", "_weights"),
)


def save(model: Any, path: PathLike) -> None:
    """Write an estimator, fitted or not, or a graph of either kind, as arrays and JSON.

    The file holds no pickle, so it is safe to open and later releases can read it. It is replaced
    atomically. A fitted estimator's file includes X, which predicting new rows needs.
    """
    write_model(path, model, None)


def load(path: PathLike) -> Any:
    """The estimator or graph that `save`, `Labeler.save` or ``sparsetc fit --save`` wrote.

    Raises ValueError for a file that is damaged, or that a newer release saved.
    """
    model, preprocessing = read_model(path)
    if preprocessing and preprocessing["scale"] is not None:
        warn(
            f"a Labeler scaled the columns before it fitted the model in {path}, so predict "
            "needs rows scaled alike; Labeler.load and 'sparsetc predict' do that"
        )
    elif preprocessing and any(each.get("encoder") for each in preprocessing.get("columns") or ()):
        warn(f"the model in {path} predicts from vectors here; Labeler.load takes its text")
    fit = fit_of(model) if isinstance(model, Estimator) and model.__sklearn_is_fitted__() else None
    if fit and (core := fit.space.core) and not fit.beyond_core:
        warn(
            f"the model in {path} holds a core of {len(core.rows):,} of {core.n_rows:,} rows, so "
            "transduction_ is of those alone; the output of its job has all"
        )
    return model


def write_model(path: PathLike, model: Any, preprocessing: Any) -> None:
    write_archive(path, {"object": _tree(model), "preprocessing": preprocessing})


def read_model(path: PathLike) -> tuple[Any, Any]:
    version, tree = read_versioned(path)
    try:
        steps = tree["preprocessing"]
        require(steps is None or (isinstance(steps, dict) and "scale" in steps), "preprocessing")
        return _object(tree["object"], version), steps
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or holds no model or graph that sparsetc saved ({error!r})"
        ) from error


def _tree(model: Any) -> dict[str, Any]:
    if isinstance(model, NeighborGraph):
        return {"graph": graph_tree(model)}
    if isinstance(model, WeightedGraph):
        return {"network": model.adjacency}
    if not hasattr(model, "fit"):
        raise TypeError(f"save takes an estimator or a graph, then a path; got {model!r}")
    tree = {"estimator": pack(model)}
    if isinstance(model, Estimator) and model.__sklearn_is_fitted__():
        tree["fit"] = fit_tree(fit_of(model)) | {"input": _picked(vars(model), INPUT_ATTRIBUTES)}
    elif isinstance(model, LeaveOneOutSearch) and hasattr(model, "best_estimator_"):
        tree["search"] = {
            "best": _tree(model.best_estimator_),
            "best_index": model.best_index_,
            "results": pack(model.results_),
        }
    elif type(model).__name__ in KERNEL_CHECK and hasattr(model, "classes_"):
        tree["state"] = _picked(vars(model), SVC_STATE)
    return tree


def _object(tree: dict[str, Any], version: int) -> Any:
    if "graph" in tree:
        return graph_from(tree["graph"])
    if "network" in tree:
        return network_from(tree["network"])
    model = unpack(tree["estimator"])
    if "fit" in tree:
        vars(model).update(_picked(tree["fit"]["input"], INPUT_ATTRIBUTES))
        publish(model, fit_from(upgraded(tree["fit"], version)))
    elif search := tree.get("search"):
        model.best_estimator_ = _object(search["best"], version)
        model.best_index_ = search["best_index"]
        model.results_ = unpack(search["results"])
        model.best_params_ = model.results_["params"][model.best_index_]
    elif "state" in tree:
        vars(model).update(_picked(tree["state"], SVC_STATE))
    return model


def _picked(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}
