"""A `Fit` as a tree, and back. Each predictor saves and checks its own state."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.saved import State, are_below, is_shaped, require, values_of
from sparsetc.graph._graph import METRICS
from sparsetc.model._fit import AllRows, Fit
from sparsetc.model._space import Core, Hints, Space, Views
from sparsetc.model._targets import Targets
from sparsetc.model.classes._calibration import Calibration
from sparsetc.model.classes._decisions import Decided, is_informed
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.predictors._kinds import predictor_class
from sparsetc.model.real._fit import RealFit
from sparsetc.model.representations._transforms import affine_from
from sparsetc.persistence._parameters import pack, unpack
from sparsetc.persistence._real_fits import real_fit, real_targets, real_tree
from sparsetc.persistence._rows import (
    graph_from,
    graph_tree,
    index_from,
    index_tree,
    network_from,
    rows_from,
    rows_tree,
)
from sparsetc.selection._calibration import usual_temperature
from sparsetc.selection._confidence import Confidence


def fit_tree(fit: Fit | RealFit) -> State:
    space = fit.space
    return {
        "task": fit.targets.task,
        **_searched_tree(space, fit.n_neighbors),
        "views": space.views and _views_tree(space.views, fit.n_neighbors),
        "network": space.network and space.network.adjacency,
        "metric": space.metric,
        "hints": space.hints and values_of(space.hints),
        "core": space.core and values_of(space.core),
        "groups": space.groups,
        "seed": fit.seed,
        "predictor": _predictor_tree(fit.predictor),
        "scores": fit.scores,
        "reached": fit.reached,
        **(_classes_tree(fit) if isinstance(fit, Fit) else real_tree(fit)),
    }


def _classes_tree(fit: Fit) -> State:
    calibration, beyond = fit.calibration, fit.beyond_core
    return {
        "targets": values_of(fit.targets),
        "offsets": fit.decided.offsets,
        "codes": fit.decided.codes,
        "calibration": {
            "temperature": calibration.temperature,
            "confidence": calibration.confidence and values_of(calibration.confidence),
            "is_softmax": calibration.is_softmax,
            "ceiling": calibration.ceiling if calibration.ceiling < math.inf else None,
        },
        "beyond_core": beyond and _beyond_core_tree(beyond),
    }


def _searched_tree(space: Space, n_neighbors: int) -> State:
    return {
        **rows_tree(space.X),
        "index": space.index and index_tree(space.index, n_neighbors),
        "graph": space.graph and graph_tree(space.graph),
    }


def _views_tree(views: Views, n_neighbors: int) -> State:
    """The leading view's rows are those of the fit itself."""
    spaces = {
        name: None if name == views.leading else _searched_tree(space, n_neighbors)
        for name, space in views.spaces.items()
    }
    summaries = {name: values_of(each) for name, each in views.summaries.items()}
    return values_of(views) | {"spaces": spaces, "summaries": summaries}


def fit_from(tree: State) -> Fit | RealFit:
    space, groups = _space(tree), tree["targets"]["groups"]
    n_labels = len(tree["targets"]["rows"])
    require(
        groups is None or (groups.shape == (n_labels,) and are_below(groups, n_labels)), "groups"
    )
    if tree["task"] == "classes":
        return _classes_fit(tree, space)
    targets = real_targets(tree, space)
    return real_fit(tree, space, targets, _predictor(tree["predictor"], space, targets))


def _classes_fit(tree: State, space: Space) -> Fit:
    labels = Classes(**tree["targets"])
    _check_labels(labels, space)
    predictor, scores = _predictor(tree["predictor"], space, labels), tree["scores"]
    decided, n, c = (
        Decided(is_informed(scores), tree["offsets"], tree["codes"]),
        space.n_rows,
        labels.n_columns,
    )
    require(space.graph is not None or not predictor.n_neighbors, "graph")
    require(decided.offsets.shape == (c,), "class prior")
    _check_results(scores, tree["reached"], decided, n, c)
    calibration = Calibration(
        predictor, labels, usual_temperature(scores), decided.offsets, *_learnt(tree["calibration"])
    )
    beyond = (
        None if tree["beyond_core"] is None else _beyond_core(tree["beyond_core"], space, decided)
    )
    return Fit(
        space,
        labels,
        predictor,
        scores,
        tree["reached"],
        decided,
        calibration,
        int(tree["seed"]),
        beyond,
    )


def _space(tree: State) -> Space:
    metric, seed = tree["metric"], int(tree["seed"])
    require(metric in METRICS and seed >= 0, "metric or seed")

    def part(name: str, read: Callable[[Any], Any], of: State = tree) -> Any:
        return None if of[name] is None else read(of[name])

    network = part("network", network_from)

    def searched(of: State) -> Space:
        X = rows_from(of)
        index = part("index", lambda own: index_from(own, X, metric, seed), of)
        space = Space(X, part("graph", graph_from, of), metric, index, network=network)
        require(X is None or X.shape[0] == space.n_rows, "X")
        return space

    space = searched(tree)
    space = replace(
        space,
        hints=part("hints", lambda own: Hints(**own)),
        core=part("core", lambda own: Core(own["rows"], int(own["n_rows"]))),
        views=part("views", lambda own: _views(own, space, searched)),
        groups=tree["groups"],
    )
    n, core = space.n_rows, space.core
    require(space.network is None or space.network.adjacency.shape == (n, n), "graph")
    require(core is None or (core.rows.shape == (n,) and are_below(core.rows, core.n_rows)), "core")
    require(is_shaped(space.groups, "i", n), "groups")
    return space


def _views(tree: State, leading: Space, searched: Callable[[State], Space]) -> Views:
    spaces = {name: searched(own) if own else leading for name, own in tree["spaces"].items()}
    summaries = {name: affine_from(own) for name, own in tree["summaries"].items()}
    views = Views(int(tree["n_columns"]), tree["columns"], spaces, tree["leading"], summaries)
    require(spaces[views.leading] is leading, "views")
    require(all(are_below(own, views.n_columns) for own in views.columns.values()), "views")
    space = replace(leading, views=views)
    shapes = {
        name: (space.n_rows, own.shape[1]) for name, own in space.split(space.any_row()).items()
    }
    require(shapes == {name: own.X.shape for name, own in spaces.items()}, "views")
    require(all(own.graph and own.n_rows == space.n_rows for own in spaces.values()), "views")
    return views


def _check_labels(labels: Classes, space: Space) -> None:
    n, (c,), (m,) = space.n_rows, labels.classes.shape, labels.rows.shape
    if (hints := space.hints) is not None:
        is_among = set(hints.classes.tolist()) <= set(labels.classes.tolist())
        require(
            is_among and is_shaped(hints.evidence, "f", n, len(hints.classes)), "table of hints"
        )
    if m or hints is None:
        require(are_below(labels.rows, n) and are_below(labels.codes, c), "list of labels")
    require(labels.codes.shape == (m,), "list of labels")


def _check_results(scores: Array, reached: Array, decided: Decided, n: int, c: int) -> None:
    require(
        decided.codes.shape == reached.shape == decided.informed.shape == (n,), "list of classes"
    )
    require(are_below(decided.codes, c), "list of classes")
    require(reached.dtype == decided.informed.dtype == bool, "list of classes")
    require(scores.dtype.kind == "f" and scores.shape == (n, c), "table of scores")


def _predictor_tree(predictor: Predictor) -> State:
    """Two keys of a state hold objects: a pool's `members`, and a solve's `regularizer`."""
    state = predictor.state()
    if "members" in state:
        state["members"] = {name: _predictor_tree(each) for name, each in state["members"].items()}
    if "regularizer" in state:
        state["regularizer"] = pack(state["regularizer"])
    return {"kind": predictor.kind, **state}


def _predictor(tree: State, space: Space, labels: Targets) -> Predictor:
    state = {name: value for name, value in tree.items() if name != "kind"}
    if "members" in state:
        members, own = (
            state["members"].items(),
            space.by_view[state["view"]] if "view" in state else space,
        )
        state["members"] = {name: _predictor(each, own, labels) for name, each in members}
    if "regularizer" in state:
        state["regularizer"] = unpack(state["regularizer"])
    return predictor_class(tree["kind"]).from_state(state, space, labels)


def _learnt(tree: State) -> tuple[float | None, Confidence | None, bool, float]:
    temperature, confidence = tree["temperature"], tree["confidence"]
    require(temperature is None or float(temperature) > 0, "calibration")
    if confidence is not None:
        weights, covariance = confidence["weights"], confidence["covariance"]
        require(weights.shape == (3,) and covariance.shape == (3, 3), "calibration")
        counts = int(confidence["n_labels"]), float(confidence["labelled_error"])
        confidence = Confidence(weights, covariance, *counts)
    ceiling = math.inf if tree["ceiling"] is None else float(tree["ceiling"])
    require(ceiling > 0, "calibration")
    return temperature, confidence, bool(tree["is_softmax"]), ceiling


def _beyond_core_tree(results: AllRows) -> State:
    own = {name: getattr(results, name) for name in ("scores", "reached", "novelty")}
    return own | {"informed": results.decided.informed, "codes": results.decided.codes}


def _beyond_core(tree: State, space: Space, of_core: Decided) -> AllRows:
    n, decided = (
        cast(Core, space.core).n_rows,
        Decided(tree["informed"], of_core.offsets, tree["codes"]),
    )
    _check_results(tree["scores"], tree["reached"], decided, n, len(decided.offsets))
    require(tree["novelty"].shape == (n,), "core")
    return AllRows(tree["scores"], tree["reached"], tree["novelty"], decided)
