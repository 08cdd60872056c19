"""The decorators that compile every kernel."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba.extending

from sparsetc._runtime.compiler import Dispatcher
from sparsetc._runtime.kernel_cache import CheckedCache

Kernel = Callable[..., Any]

# numba's own annotation keeps the typing context as a parameter, which callers never pass.
intrinsic: Callable[[Kernel], Kernel] = numba.extending.intrinsic


@cache
def _source(module: str) -> bytes:
    """The text of a module of this package; empty where it was installed without sources."""
    path = Path(__file__).parents[2].joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@cache
def source_digest(module: str) -> str:
    """A hash of a module, and of all those that it imports from this package, however far down."""
    modules = [module]
    for name in modules:
        imported = re.findall(rb"^from (sparsetc[\w.]+) import", _source(name), re.MULTILINE)
        modules += sorted({found.decode() for found in imported} - set(modules))
    return hashlib.sha256(b"".join(map(_source, modules))).hexdigest()[:12]


def _compile(function: Kernel, **options: Any) -> Kernel:
    options.update(nogil=True, error_model="numpy")
    # numba watches only a kernel's own file, and would keep old code for a callee in another. It
    # names cache entries after the function, so a changed source gets a new entry.
    function.__qualname__ += f"_{source_digest(function.__module__)}"
    compiled: Any = Dispatcher(function, **options)
    compiled._cache = CheckedCache(function)  # noqa: SLF001
    return compiled


def kernel(function: Kernel) -> Kernel:
    """Compile on first use. Kernels release the GIL and leave threading to `threads`."""
    return _compile(function)


def inner_kernel(function: Kernel) -> Kernel:
    """For a kernel that allocates nothing and is called for every row: it counts no references."""
    return _compile(function, _nrt=False)


def inlined_kernel(function: Kernel) -> Kernel:
    """For a few instructions in a hot loop, where passing the arrays would cost more than they."""
    return _compile(function, _nrt=False, forceinline=True)


def summing_kernel(function: Kernel) -> Kernel:
    """As `kernel`, but sums may be reordered, which lets LLVM vectorise them."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
