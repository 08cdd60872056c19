"""Read the option `class_prior`."""

import math
import operator
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.options import are_flags, option
from sparsetc.data._cells import listed
from sparsetc.data.side_files._label_values import class_name
from sparsetc.workflow._answers import renamed_keys

# A class may itself hold commas and equals signs.
SHARE = re.compile(r"(.+?)=\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)", re.DOTALL)


def read_prior(
    prior: Any, classes: Sequence[object], renamings: list[dict[str, Any]]
) -> str | list[float]:
    """The estimators' `class_prior`: "uniform", or a share for each class in order."""
    if isinstance(prior, str) and prior == "uniform":
        return prior
    names, pairs = [class_name(each) for each in classes], []
    if isinstance(prior, str) and not SHARE.sub("", prior):
        found = SHARE.findall(prior)
        pairs = [(name if name in names else name.strip(), float(share)) for name, share in found]
    elif hasattr(prior, "items"):
        pairs = [(class_name(name), share) for name, share in prior.items()]
    are_positive = all(
        isinstance(share, Real) and 0 < float(share) < math.inf for _, share in pairs
    )
    if are_positive and len(dict(pairs)) == len(pairs):
        shares = renamed_keys(dict(pairs), renamings, operator.add)
        if sorted(shares) == sorted(names):
            return [float(shares[name]) for name in names]
    form = "CLASS=SHARE,..." if are_flags() else "a dict"
    raise InputError(
        f"{option('class_prior').rstrip('=')} must be 'uniform', or {form} with a positive share "
        f"for each of {listed(names)}; got {quoted(prior)}",
        option="class_prior",
    )
