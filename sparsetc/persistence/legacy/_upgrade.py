"""Bring the tree of a saved fit from an earlier version of the format to the present one."""

from sparsetc._runtime.saved import State
from sparsetc.selection._calibration import usual_temperature

KEPT_IN_VERSION_4 = (
    *("X", "row_scales", "index", "graph", "network", "metric", "hints", "seed", "input"),
    *("scores", "reached", "offsets", "codes"),
)


def upgraded(fit: State, version: int) -> State:
    steps = (
        _from_version_1,
        _from_version_2,
        _from_version_3,
        _from_version_4,
        _from_version_5,
        _from_version_6,
    )
    for step in steps[version - 1 :]:
        fit = step(fit)
    return fit


def _from_version_1(fit: State) -> State:
    """It has no index, a plain softmax, and an empty array for scores that were not kept."""
    for member in fit["members"].values():
        if (solution := member["solution"]) and not solution["scores"].size:
            solution["scores"] = None
    return dict.fromkeys(("row_scales", "index", "panel", "hints")) | {"plain_softmax": True} | fit


def _from_version_2(fit: State) -> State:
    return dict.fromkeys(("network", "core")) | fit


def _from_version_3(fit: State) -> State:
    """It has no `predictor`, but one member, members with `weights`, or a `panel`."""
    derived, core, predictor = fit["derived"], fit["core"], _predictor(fit)
    temperature = derived.get("temperature")
    if temperature is None and fit["plain_softmax"] and predictor["kind"] == "poisson":
        temperature = usual_temperature(fit["scores"])  # version 1 did not calibrate it
    return {name: fit[name] for name in KEPT_IN_VERSION_4} | {
        "targets": fit["labels"],
        "predictor": predictor | {"withheld": derived.get("withheld")},
        "calibration": {
            "temperature": temperature,
            "confidence": derived.get("confidence"),
            "is_softmax": fit["plain_softmax"],
        },
        "core": core and {"rows": core["rows"], "n_rows": core["n_rows"]},
        "beyond_core": core and core["results"],
    }


def _from_version_4(fit: State) -> State:
    return fit | {"views": None}


def _from_version_5(fit: State) -> State:
    return fit | {"task": "classes"}


def _from_version_6(fit: State) -> State:
    fit = fit | {"groups": None, "targets": fit["targets"] | {"groups": None}}
    fit["predictor"] = {"n_changes": 0} | fit["predictor"]
    if fit["task"] == "classes":
        fit["calibration"] = fit["calibration"] | {"ceiling": None}
    return fit


def _predictor(fit: State) -> State:
    if fit["panel"] is not None:
        return _pool(fit["panel"])
    solves = {name: _solve(member, fit["seed"]) for name, member in fit["members"].items()}
    if fit["weights"] is None:
        (solve,) = solves.values()
        return solve
    derived = fit["derived"]
    mix = {"members": solves, "weights": fit["weights"], "shares": derived["shares"]}
    return {
        "kind": "stack",
        **mix,
        "n_changes": derived["changes"],
        "earlier_error": derived.get("error"),
    }


def _solve(member: State, seed: int) -> State:
    kind = "poisson" if member["poisson"] else "graph-solve"
    return member | {"kind": kind, "seed": seed, "withheld": None}


def _pool(panel: State) -> State:
    members, weights = {}, {}
    for number, (weight, head) in enumerate(panel["heads"]):
        state = {"transform" if key == "view" else key: value for key, value in head.items()}
        members[str(number)] = state | {"kind": "kernel-ridge" if "landmarks" in head else "trees"}
        weights[str(number)] = weight
    solved = {"converged": panel["converged"], "n_iter": panel["n_iter"]}
    members["others"], weights["others"] = (
        {"kind": "table", "values": panel["on_graph"], **solved},
        1,
    )
    return {"kind": "pool", "members": members, "weights": weights, "shares": panel["shares"]}
