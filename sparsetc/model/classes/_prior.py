"""Read `class_prior`."""

from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array


def class_shares(prior: Any, classes: Array) -> Array | None:
    """The share of each class, in the order of `classes`; None for no prior."""
    if prior is None:
        return None
    names = classes.tolist()
    if isinstance(prior, str) and prior == "uniform":
        prior = np.ones(len(names))
    elif hasattr(prior, "keys"):
        if set(prior.keys()) != set(names):
            raise InputError(f"class_prior names {list(prior.keys())}, but the classes are {names}")
        prior = [prior[name] for name in names]
    try:
        shares = np.asarray(prior, dtype=float)
    except (TypeError, ValueError):
        shares = np.empty(0)
    if shares.shape != classes.shape or not (np.isfinite(shares) & (shares > 0)).all():
        raise InputError(
            "class_prior must be None, 'uniform', or a positive share for each of the classes "
            f"{names}, as a list or a dict; got {prior!r}"
        )
    return shares / shares.sum()
