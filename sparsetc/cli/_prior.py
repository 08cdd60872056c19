"""Read `--class-prior`."""

import math
import re
from collections.abc import Sequence

from sparsetc._runtime.errors import InputError, quoted
from sparsetc.data._cells import listed
from sparsetc.data.side_files._label_values import class_name

# A class may itself hold commas and equals signs.
SHARE = re.compile(r"(.+?)=\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)", re.DOTALL)


def read_prior(text: str, classes: Sequence[object]) -> str | list[float]:
    """The estimators' `class_prior`: "uniform", or a share for each class in order."""
    if text == "uniform":
        return text
    names = [class_name(each) for each in classes]
    pairs = [
        (name if name in names else name.strip(), share) for name, share in SHARE.findall(text)
    ]
    if not SHARE.sub("", text) and sorted(name for name, _ in pairs) == sorted(names):
        shares = {name: float(share) for name, share in pairs}
        if all(0 < share < math.inf for share in shares.values()):
            return [shares[name] for name in names]
    raise InputError(
        f"--class-prior must be 'uniform', or CLASS=SHARE,... with a positive share for each of "
        f"{listed(names)}; got {quoted(text)}",
        option="--class-prior",
    )
