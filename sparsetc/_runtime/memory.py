"""Refuse work that cannot fit, before it starts."""

import math
from functools import cache

import proclimits


@cache
def memory_limit() -> float:
    """The bytes that this process may use in all; infinity where the system does not say."""
    budget = proclimits.get_memory_budget()
    return budget.limit if budget else proclimits.get_machine_memory_bytes() or math.inf


def require_memory(n_bytes: float, work: str, advice: str) -> None:
    if n_bytes > memory_limit():
        raise MemoryError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{memory_limit() / 1e9:,.1f} GB; {advice}"
        )
