"""Helpers for the state that objects save. Kernels trust arrays, so loading checks them."""

from dataclasses import fields
from typing import Any, TypeAlias

from sparsetc._runtime.matrix import Array

State: TypeAlias = dict[str, Any]


def values_of(record: Any) -> State:
    """A dataclass's fields by name, not copied."""
    return {each.name: getattr(record, each.name) for each in fields(record)}


def require(holds: Any, part: str) -> None:
    if not holds:
        raise ValueError(f"its {part} does not fit the rest")


def are_below(numbers: Array, limit: int) -> bool:
    return numbers.dtype.kind == "i" and numbers.min() >= 0 and numbers.max() < limit


def is_shaped(array: Array | None, kind: str, *shape: int) -> bool:
    """Whether an array, if there is one, has this NumPy kind and this shape."""
    return array is None or (array.dtype.kind == kind and array.shape == shape)
