"""Checks of parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def check_count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a positive integer, got {value!r}")
    return int(value)


def check_positive(name: str, value: Any, *, zero: bool = False, infinite: bool = False) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (number >= 0 if zero else number > 0) or (math.isinf(number) and not infinite):
        kind = "non-negative" if zero else "positive"
        raise InputError(
            f"{name} must be a {kind}{'' if infinite else ', finite'} number, got {value!r}"
        )
    return number


def check_share(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise InputError(f"{name} must be a share above 0 and at most 1, got {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, got {value!r}")


def check_bandwidth(value: Any) -> None:
    if not is_auto(value):
        check_positive("bandwidth, unless it is 'auto',", value)


def draw_seed(random_state: Any) -> int:
    """One seed from any kind of `random_state`, without touching NumPy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    try:
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    except (TypeError, ValueError) as error:
        raise InputError(
            "random_state must be None, a non-negative integer or a NumPy generator, "
            f"got {random_state!r}"
        ) from error
