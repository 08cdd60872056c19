"""Save and load estimators and graphs. docs/file-format.md describes the tree."""

from typing import Any

from sparsetc._runtime.atomic import PathLike
from sparsetc._runtime.checks import warn
from sparsetc.estimators._base import Classifier
from sparsetc.estimators._data import Data
from sparsetc.estimators._labels import Labels
from sparsetc.estimators._member import Member, Recipe
from sparsetc.estimators._outcome import Outcome
from sparsetc.estimators._poisson import PoissonMember
from sparsetc.estimators._search import LeaveOneOutSearch
from sparsetc.graph._graph import NeighborGraph
from sparsetc.linalg._system import Settings, Solution
from sparsetc.persistence._archive import read_archive, write_archive
from sparsetc.persistence._parameters import KERNEL_CHECK, pack, unpack
from sparsetc.persistence._rows import (
    graph_from,
    graph_tree,
    index_from,
    index_tree,
    rows_from,
    rows_tree,
)

KEPT = ("temperature", "withheld", "error", "changes", "shares")  # of `Outcome.later`
INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
SVC_STATE = (
    *(*INPUT_ATTRIBUTES, "classes_", "offset_", "scale_", "converged_", "C_"),
    *("cluster_centers_", "cluster_classes_", "coef_", "intercept_"),
    *("_form", "_basis", "_terms", "_weights"),
)


def save(model: Any, path: PathLike) -> None:
    """Write an estimator, fitted or not, or a `NeighborGraph`, as arrays and JSON.

    The file holds no pickle, so it is safe to open and later releases can read it. It is replaced
    atomically. A fitted classifier's file includes X, which predicting new rows needs.
    """
    write_model(path, model, None)


def load(path: PathLike) -> Any:
    """Read what `save` or ``sparsetc fit --save`` wrote.

    Raises ValueError for a file that is damaged, or that a newer release saved.
    """
    model, preprocessing = read_model(path)
    if preprocessing and preprocessing["scale"] is not None:
        warn(
            f"the command line scaled the columns before it fitted the model in {path}, so predict "
            "needs rows scaled alike; 'sparsetc predict' does that"
        )
    return model


def write_model(path: PathLike, model: Any, preprocessing: Any) -> None:
    write_archive(path, {"object": _tree(model), "preprocessing": preprocessing})


def read_model(path: PathLike) -> tuple[Any, Any]:
    tree = read_archive(path)
    try:
        return _object(tree["object"]), tree["preprocessing"]
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged, or holds no model or graph that sparsetc saved ({error!r})"
        ) from error


def _tree(model: Any) -> dict[str, Any]:
    if isinstance(model, NeighborGraph):
        return {"graph": graph_tree(model)}
    if not hasattr(model, "fit"):
        raise TypeError(f"save takes an estimator or a NeighborGraph, then a path; got {model!r}")
    tree = {"estimator": pack(model)}
    if isinstance(model, Classifier) and model.__sklearn_is_fitted__():
        tree["fit"] = _fit_tree(model)
    elif isinstance(model, LeaveOneOutSearch) and hasattr(model, "best_estimator_"):
        tree["search"] = {
            "best": _tree(model.best_estimator_),
            "best_index": model.best_index_,
            "results": pack(model.results_),
        }
    elif type(model).__name__ in KERNEL_CHECK and hasattr(model, "classes_"):
        tree["state"] = _picked(model.__dict__, SVC_STATE)
    return tree


def _object(tree: dict[str, Any]) -> Any:
    if "graph" in tree:
        return graph_from(tree["graph"])
    model = unpack(tree["estimator"])
    if "fit" in tree:
        _restore_fit(model, tree["fit"])
    elif search := tree.get("search"):
        model.best_estimator_, model.best_index_ = _object(search["best"]), search["best_index"]
        model.results_ = unpack(search["results"])
        model.best_params_ = model.results_["params"][model.best_index_]
    elif "state" in tree:
        model.__dict__.update(_picked(tree["state"], SVC_STATE))
    return model


def _picked(values: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _fit_tree(model: Classifier) -> dict[str, Any]:
    data, outcome, labels = model._data, model._outcome, model._outcome.labels
    return {
        **rows_tree(data.X),
        "index": data.index and index_tree(data.index, min(outcome.width, data.n_rows - 1)),
        "graph": data.graph and graph_tree(data.graph),
        "metric": data.metric,
        "seed": model._seed,
        "input": _picked(model.__dict__, INPUT_ATTRIBUTES),
        "labels": {"classes": labels.classes, "rows": labels.rows, "codes": labels.codes},
        "members": {name: _member_tree(member) for name, member in outcome.members.items()},
        "weights": outcome.weights,
        "scores": outcome.scores,
        "reached": outcome.reached,
        "offsets": outcome.offsets,
        "codes": outcome.codes,
        "derived": _picked(outcome.later, KEPT),
    }


def _restore_fit(model: Classifier, tree: dict[str, Any]) -> None:
    tree = {"row_scales": None, "index": None} | tree  # version 1 has neither
    X, metric = rows_from(tree), tree["metric"]
    index = tree["index"] and index_from(tree["index"], X, metric, tree["seed"])
    data = Data(X, tree["graph"] and graph_from(tree["graph"]), metric, index)
    labels = Labels(*(tree["labels"][name] for name in ("classes", "rows", "codes")))
    whole = data.X is None or data.X.shape[0] == data.n_rows
    if not (whole and labels.rows.min() >= 0 and labels.rows.max() < data.n_rows):
        raise ValueError("its arrays do not have the same rows")
    members = {name: _member(member, data, labels) for name, member in tree["members"].items()}
    outcome = Outcome(
        labels, members, tree["scores"], tree["reached"], tree["weights"], tree["derived"]
    )
    outcome.offsets, outcome.codes = tree["offsets"], tree["codes"]
    model.__dict__.update(_picked(tree["input"], INPUT_ATTRIBUTES))
    model._seed = tree["seed"]
    model._publish(data, outcome)


def _member_tree(member: Member) -> dict[str, Any]:
    recipe, settings = member.recipe, member.recipe.settings
    solution = getattr(member, "solution", None)
    return {
        "poisson": isinstance(member, PoissonMember),
        "regularizer": pack(recipe.regularizer),
        "C": recipe.C,
        "C_unlabeled": recipe.C_unlabeled,
        "solver": settings.solver,
        "tol": settings.tol,
        "max_iter": settings.max_iter,
        "solution": solution
        and {
            "scores": solution.scores,
            "forces": solution.forces,
            "converged": solution.converged,
            "n_iter": solution.n_iter,
            "rough": solution.rough,
        },
    }


def _member(tree: dict[str, Any], data: Data, labels: Labels) -> Member:
    settings = Settings(tree["solver"], tree["tol"], tree["max_iter"])
    recipe = Recipe(unpack(tree["regularizer"]), tree["C"], tree["C_unlabeled"], settings)
    member = (PoissonMember if tree["poisson"] else Member)(recipe, data)
    member.labels = labels
    if tree["solution"]:
        member.solution = Solution(**tree["solution"])
    return member
