"""The decorators that compile every kernel."""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending

Kernel = Callable[..., Any]

# numba's own annotation keeps the typing context as a parameter, which callers never pass.
intrinsic: Callable[[Kernel], Kernel] = numba.extending.intrinsic


def _compile(function: Kernel, **options: Any) -> Kernel:
    options.update(nogil=True, error_model="numpy")
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # numba found no writable folder for its cache
        return numba.njit(function, **options)


def kernel(function: Kernel) -> Kernel:
    """Compile on first use. Kernels release the GIL and leave threading to `threads`."""
    return _compile(function)


def inner_kernel(function: Kernel) -> Kernel:
    """For a kernel that allocates nothing and is called for every row: it counts no references."""
    return _compile(function, _nrt=False)


def summing_kernel(function: Kernel) -> Kernel:
    """As `kernel`, but sums may be reordered, which lets LLVM vectorise them."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
