"""Refuse work that cannot fit, before it starts."""

import ctypes
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import proclimits

from sparsetc._runtime.options import option

PROCESS_BYTES = 450e6  # Python, the libraries and the compiled kernels, before any data
# A first run compiles. Every run leaves room for that, so that all take the same core.
COMPILER_BYTES, COMPILER_SHARE = 270e6, 2 / 3
MACHINE_SHARE = 0.75  # that a plan takes by itself; the system and other programs need the rest
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's names
FIRST_MMAP_BYTES, MOST_MMAP_BYTES = 128 << 10, 32 << 20  # the range of glibc's own threshold

_allowed: ContextVar[float | None] = ContextVar("sparsetc_memory", default=None)
_held: ContextVar[float] = ContextVar("sparsetc_held", default=0.0)


@cache
def memory_limit() -> float:
    """The bytes that this process may use in all; infinity where the system does not say."""
    budget = proclimits.get_memory_budget()
    return budget.limit if budget else proclimits.get_machine_memory_bytes() or math.inf


@contextmanager
def limited_to(n_bytes: float | None) -> Iterator[None]:
    """Hold the whole process, and not only its data, to `--max-memory`."""
    token = _allowed.set(n_bytes if n_bytes and n_bytes < memory_limit() else None)
    try:
        yield
    finally:
        _allowed.reset(token)


@contextmanager
def holding(n_bytes: float) -> Iterator[None]:
    """Around work that has so much less room, such as beside a loaded model."""
    token = _held.set(_held.get() + n_bytes)
    try:
        yield
    finally:
        _held.reset(token)


def is_limited() -> bool:
    return _allowed.get() is not None


def room() -> float:
    """The bytes of data for work that can choose its own size."""
    left = (_allowed.get() or MACHINE_SHARE * memory_limit()) - PROCESS_BYTES
    return left - min(COMPILER_BYTES, COMPILER_SHARE * max(left, 0)) - _held.get()


def fits(n_bytes: float) -> bool:
    return n_bytes <= (room() if is_limited() else memory_limit())


def require_memory(n_bytes: float, work: str, advice: str) -> None:
    if not fits(n_bytes):
        raise out_of_memory(n_bytes, work, advice)


def out_of_memory(n_bytes: float, work: str, advice: str) -> MemoryError:
    limit = f"this machine has {memory_limit() / 1e9:,.1f} GB"
    if allowed := _allowed.get():
        n_bytes += _held.get()
        for_compiler = n_bytes * COMPILER_SHARE / (1 - COMPILER_SHARE)
        n_bytes += PROCESS_BYTES + min(COMPILER_BYTES, for_compiler)
        limit = f"{option('max_memory')} allows {allowed / 1e9:,.2f} GB"
    needed = f"{n_bytes / 1e9:,.{2 if allowed else 1}f}"
    return MemoryError(f"{work} needs about {needed} GB of memory, and {limit}; {advice}")


def release_freed() -> None:
    """Between stages. Arrow and glibc each keep what was freed, and neither can use the other's."""
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    if trim := _glibc_function("malloc_trim"):
        trim(0)


@contextmanager
def reusing_freed() -> Iterator[None]:
    """Dask has glibc return each freed array at once; page faults then take 40% of the time."""
    given = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    is_set = given.isdecimal() and "MALLOC_MMAP_THRESHOLD_" not in os.environ
    if not is_set or not (mallopt := _glibc_function("mallopt")):
        yield
        return
    mallopt(M_MMAP_THRESHOLD, MOST_MMAP_BYTES)
    mallopt(M_TRIM_THRESHOLD, 2 * MOST_MMAP_BYTES)
    try:
        yield
    finally:
        mallopt(M_MMAP_THRESHOLD, FIRST_MMAP_BYTES)
        mallopt(M_TRIM_THRESHOLD, int(given))


def _glibc_function(name: str) -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None


def peak_bytes() -> int:
    """The most that this process has held; 0 where the system does not say."""
    if sys.platform != "linux":
        return 0
    # getrusage would count what the parent held when it started this process.
    with open("/proc/self/status") as status:
        return next((1024 * int(line.split()[1]) for line in status if "VmHWM" in line), 0)
