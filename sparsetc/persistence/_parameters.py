"""Estimators' parameters as plain trees. Only sparsetc's own classes are ever constructed."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from sparsetc.persistence.legacy import LEGACY_REGULARIZERS
from sparsetc.regularizers._registry import REGULARIZERS

KERNEL_CHECK = ("MultiLinearSVC", "Degree2SVC")
REAL_ESTIMATORS = ("TransductiveRegressor", "AutoRegressor", "AutoMultiLabelClassifier")
CLASSIFIERS = ("TransductiveClassifier", "AutoClassifier", "PoissonClassifier", "LeaveOneOutSearch")
HOMES = {
    **dict.fromkeys((*CLASSIFIERS, *REAL_ESTIMATORS), "sparsetc"),
    **dict.fromkeys(KERNEL_CHECK, "sparsetc.kernel_check"),
    **dict.fromkeys(REGULARIZERS, "sparsetc.regularizers"),
    **LEGACY_REGULARIZERS,
}


def _class(name: str) -> type:
    return getattr(import_module(HOMES[name]), name)


def pack(value: Any) -> Any:
    """Every dict in the result has one key, which says what it stands for."""
    name = type(value).__name__
    if name in HOMES and type(value).__module__ == _class(name).__module__:
        return {"new": [name, {key: pack(v) for key, v in value.get_params(deep=False).items()}]}
    if isinstance(value, np.random.Generator):
        return {"random": [name, pack(value.bit_generator.state)]}
    if isinstance(value, np.random.RandomState):
        state = dict(value.get_state(legacy=False)).items()
        return {"random": [name, pack({key: part for key, part in state if "gauss" not in key})]}
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    if hasattr(value, "keys"):
        return {"items": [[pack(key), pack(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [pack(item) for item in value]}
    if isinstance(value, slice):
        return {"slice": pack([value.start, value.stop, value.step])}
    if isinstance(value, list | range) or hasattr(value, "get_indexer"):  # or a pandas Index
        return [pack(item) for item in value]
    if value is None or isinstance(value, str | int | float | np.generic | np.ndarray):
        return value
    raise TypeError(
        f"cannot save a {name}: only sparsetc's own estimators and regularizers can be stored "
        "without pickle; use pickle or joblib.dump for this model"
    )


def unpack(node: Any) -> Any:
    match node:
        case {"new": [name, parameters]}:
            return _class(name)(**{key: unpack(value) for key, value in parameters.items()})
        case {"random": [name, state]}:
            return _generator(name, unpack(state))
        case {"items": items}:
            return {unpack(key): unpack(item) for key, item in items}
        case {"tuple": items}:
            return tuple(map(unpack, items))
        case {"slice": [start, stop, step]}:
            return slice(start, stop, step)
        case list():
            return [unpack(item) for item in node]
    return node


def _generator(name: str, state: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]](0)
    bits.state = state
    return np.random.RandomState(bits) if name == "RandomState" else np.random.Generator(bits)
