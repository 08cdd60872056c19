"""A `Fit` as a tree, and back."""

from typing import Any

from sparsetc._runtime.matrix import Array
from sparsetc.estimators._parameters import checked_settings
from sparsetc.graph._graph import METRICS
from sparsetc.linalg._system import Solution
from sparsetc.model._blend import Blend
from sparsetc.model._core import AllRows, Core
from sparsetc.model._decisions import Decided, is_informed
from sparsetc.model._fit import Fit
from sparsetc.model._hints import Hints
from sparsetc.model._labels import Labels
from sparsetc.model._member import Member, Recipe
from sparsetc.model._poisson import PoissonMember
from sparsetc.model._space import Space
from sparsetc.persistence._panels import panel_from, panel_tree
from sparsetc.persistence._parameters import pack, unpack
from sparsetc.persistence._rows import (
    are_below,
    graph_from,
    graph_tree,
    index_from,
    index_tree,
    network_from,
    require,
    rows_from,
    rows_tree,
    values_of,
)
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.selection._confidence import Confidence

AS_IN_VERSION_1 = dict.fromkeys(("row_scales", "index", "panel", "hints")) | {"plain_softmax": True}
AS_IN_VERSION_2 = dict.fromkeys(("network", "core"))


def fit_tree(fit: Fit) -> dict[str, Any]:
    space, blend = fit.space, fit.blend
    derived = {
        "temperature": fit.known_temperature,
        "confidence": fit.known_confidence and values_of(fit.known_confidence),
        "withheld": fit.known_withheld,
        "error": fit.loo_error,
        "changes": blend and blend.n_changes,
        "shares": blend and blend.shares,
    }
    return {
        **rows_tree(space.X),
        "index": space.index and index_tree(space.index, fit.width),
        "graph": space.graph and graph_tree(space.graph),
        "network": space.network and space.network.adjacency,
        "metric": space.metric,
        "seed": fit.seed,
        "labels": {name: getattr(fit.labels, name) for name in ("classes", "rows", "codes")},
        "members": {name: _member_tree(member) for name, member in fit.members.items()},
        "weights": blend and blend.weights,
        "panel": fit.panel and panel_tree(fit.panel),
        "hints": space.hints and values_of(space.hints),
        "core": fit.core and _core_tree(fit.core),
        "plain_softmax": fit.plain_softmax,
        "scores": fit.scores,
        "reached": fit.reached,
        "offsets": fit.decided.offsets,
        "codes": fit.decided.codes,
        "derived": {name: value for name, value in derived.items() if value is not None},
    }


def fit_from(tree: dict[str, Any]) -> Fit:
    tree = AS_IN_VERSION_1 | AS_IN_VERSION_2 | tree
    X, metric, seed, derived = rows_from(tree), tree["metric"], int(tree["seed"]), tree["derived"]
    index = None if tree["index"] is None else index_from(tree["index"], X, metric, seed)
    graph = None if tree["graph"] is None else graph_from(tree["graph"])
    hints = None if tree["hints"] is None else Hints(**tree["hints"])
    network = None if tree["network"] is None else network_from(tree["network"])
    space = Space(X, graph, metric, index, hints, network)
    labels = Labels(**tree["labels"])
    members = {name: _member(member, space, labels) for name, member in tree["members"].items()}
    blend = None
    if tree["weights"] is not None:
        weights = {name: float(tree["weights"][name]) for name in members}
        blend = Blend(weights, derived["shares"], int(derived["changes"]))
    decided = Decided(is_informed(tree["scores"]), tree["offsets"], tree["codes"])
    fit = Fit(space, labels, seed, members, blend, tree["scores"], tree["reached"], decided)
    if tree["panel"] is not None:
        fit.panel = panel_from(tree["panel"], space, len(labels.classes))
    fit.loo_error, fit.known_withheld = derived.get("error"), derived.get("withheld")
    fit.known_temperature = derived.get("temperature")
    fit.plain_softmax = bool(tree["plain_softmax"])
    if (saved := derived.get("confidence")) is not None:
        counts = int(saved["n_labels"]), float(saved["labelled_error"])
        require(
            saved["weights"].shape == (3,) and saved["covariance"].shape == (3, 3), "confidence"
        )
        fit.known_confidence = Confidence(saved["weights"], saved["covariance"], *counts)
    if tree["core"] is not None:
        fit.core = _core(tree["core"], fit)
    _check(fit)
    return fit


def _check(fit: Fit) -> None:
    """Refuse parts that do not belong together, which would otherwise fail at their first use."""
    space, labels = fit.space, fit.labels
    n, (c,), (m,) = space.n_rows, labels.classes.shape, labels.rows.shape

    def has(array: Array | None, kind: str, *shape: int) -> bool:
        return array is None or (array.dtype.kind == kind and array.shape == shape)

    require(fit.active or (fit.panel and fit.known_withheld is not None), "list of models")
    require(space.X is None or space.X.shape[0] == n, "X")
    require(space.network is None or space.network.adjacency.shape == (n, n), "graph")
    if (hints := space.hints) is not None:
        is_among = set(hints.classes.tolist()) <= set(labels.classes.tolist())
        require(is_among and has(hints.evidence, "f", n, len(hints.classes)), "table of hints")
    require(fit.seed >= 0, "seed")
    require(space.metric in METRICS and (space.graph is not None or not fit.width), "graph")
    if m or space.hints is None:
        require(are_below(labels.rows, n) and are_below(labels.codes, c), "list of labels")
    require(labels.codes.shape == (m,) and are_below(fit.decided.codes, c), "list of classes")
    require(fit.decided.codes.shape == fit.reached.shape == (n,), "list of classes")
    require(has(fit.reached, "b", n) and has(fit.scores, "f", n, c), "table of scores")
    require(fit.decided.offsets.shape == (c,) and has(fit.known_withheld, "f", m, c), "calibration")
    require(fit.known_temperature is None or float(fit.known_temperature) > 0, "calibration")
    for solution in (member.solution for member in fit.members.values() if member.solution):
        require(has(solution.scores, "f", n, c) and solution.forces.shape == (m, c), "solution")


def _core_tree(core: Core) -> dict[str, Any]:
    results = core.results and {
        **{name: getattr(core.results, name) for name in ("scores", "reached", "novelty")},
        **{name: getattr(core.results.decided, name) for name in ("informed", "codes")},
    }
    return {"rows": core.rows, "n_rows": core.n_rows, "results": results}


def _core(tree: dict[str, Any], fit: Fit) -> Core:
    rows, n, c, saved = tree["rows"], int(tree["n_rows"]), len(fit.labels.classes), tree["results"]
    require(rows.shape == (fit.space.n_rows,) and are_below(rows, n), "core")
    if saved is None:
        return Core(rows, n)
    decided = Decided(saved["informed"], fit.decided.offsets, saved["codes"])
    masks = saved["reached"], decided.informed
    require(all(each.shape == (n,) for each in (*masks, decided.codes, saved["novelty"])), "core")
    require(all(each.dtype == bool for each in masks) and are_below(decided.codes, c), "core")
    require(saved["scores"].shape == (n, c) and saved["scores"].dtype.kind == "f", "core")
    return Core(rows, n, AllRows(saved["scores"], saved["reached"], saved["novelty"], decided))


def _member_tree(member: Member) -> dict[str, Any]:
    recipe = member.recipe
    return {
        "poisson": isinstance(member, PoissonMember),
        "regularizer": pack(recipe.regularizer),
        "C": recipe.C,
        "C_unlabeled": recipe.C_unlabeled,
        **vars(recipe.settings),
        "solution": member.solution and vars(member.solution),
    }


def _member(tree: dict[str, Any], space: Space, labels: Labels) -> Member:
    settings = checked_settings(tree["solver"], tree["tol"] or "auto", tree["max_iter"])
    regularizer = unpack(tree["regularizer"])
    regularizer.check_parameters()
    C_u = None if tree["C_unlabeled"] is None else float(tree["C_unlabeled"])
    recipe = Recipe(regularizer, float(tree["C"]), C_u, settings)
    require(recipe.C > 0 and (C_u is None or 0 <= C_u <= recipe.C), "C")
    require(not tree["poisson"] or isinstance(regularizer, Laplacian), "list of models")
    member = (PoissonMember if tree["poisson"] else Member)(recipe, space, labels)
    if solution := tree["solution"]:
        # Version 1 holds an empty array for scores that were not kept.
        kept = solution["scores"] is not None and solution["scores"].size
        flags = {name: bool(solution[name]) for name in ("converged", "rough")}
        member.solution = Solution(**solution | flags | ({} if kept else {"scores": None}))
    return member
