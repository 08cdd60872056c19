"""Run kernels on several cores.

Plain threads over GIL-free kernels stand in for numba's own threading layers, one of which kills a
forked child while another aborts on concurrent calls. No thread outlives the call that started it.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError

T = TypeVar("T")

# Starting a thread costs about as much as a sparse product over a few thousand rows.
ROWS_PER_TASK = 16_384
SMALL_FACTORISATION = 3000

_thread_count: ContextVar[int | None] = ContextVar("sparsetc_threads", default=None)
_in_background: ContextVar[tuple[threading.Thread, ...]] = ContextVar("sparsetc_busy", default=())
_core_count = cache(joblib.cpu_count)


def thread_count() -> int:
    """The threads that this one may use, itself included."""
    busy = sum(thread.is_alive() for thread in _in_background.get())
    return max(1, (_thread_count.get() or _core_count()) - busy)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


class _BlasLimits:
    """BLAS has one thread count per process, so concurrent callers get the least they asked for."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests: list[int] = []
        self.original: list[int] = []

    def _apply(self) -> None:
        for library, original in zip(_blas().lib_controllers, self.original, strict=True):
            library.set_num_threads(min([original, *self.requests]))
            # From threadpoolctl 3.8 on, OpenBLAS ignores every other thread until this is called.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()

    @contextmanager
    def at_most(self, count: int) -> Iterator[None]:
        with self.lock:
            if not self.requests:
                self.original = [library.num_threads for library in _blas().lib_controllers]
            self.requests.append(count)
            self._apply()
        try:
            yield
        finally:
            with self.lock:
                self.requests.remove(count)
                self._apply()

    def replace_lock(self) -> None:
        self.lock = threading.Lock()


_blas_limits = _BlasLimits()
blas_threads = _blas_limits.at_most
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limits.replace_lock)


def factorising(size: int) -> AbstractContextManager[None]:
    """LAPACK's threads gain little on a small matrix, and on a busy machine lose thirtyfold."""
    return blas_threads(1 if size <= SMALL_FACTORISATION else thread_count())


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Limit kernels and BLAS alike. Negative values count back from all cores, as in joblib."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a non-zero integer or None, got {n_jobs!r}")
    count = 1 if n_jobs is None else int(n_jobs)
    if count < 0:
        count = max(1, _core_count() + 1 + count)
    token = _thread_count.set(count)
    try:
        with blas_threads(count):
            yield
    finally:
        _thread_count.reset(token)


@contextmanager
def at_most_threads(count: float) -> Iterator[None]:
    token = _thread_count.set(int(min(_thread_count.get() or _core_count(), count)))
    try:
        yield
    finally:
        _thread_count.reset(token)


def map_ranges(
    task: Callable[[int, int], T], n: int, *, step: int = ROWS_PER_TASK, stage: str | None = None
) -> list[T]:
    """Return `task(start, stop)` for consecutive ranges that cover `n` rows, in order.

    The ranges do not depend on the number of threads, so neither do sums over the results.
    """
    starts = range(0, n, step)
    waiting, results, errors = iter(starts), dict[int, T](), list[BaseException]()
    outer, helpers = copy_context(), list[threading.Thread]()

    def recruit() -> None:
        """Before each task, as a thread may have come free from `meanwhile`."""
        while len(helpers) + 1 < min(outer.run(thread_count), len(starts) - len(results)):
            helpers.append(threading.Thread(target=outer.copy().run, args=(work, lambda: None)))
            helpers[-1].start()

    def work(before_task: Callable[[], None]) -> None:
        _thread_count.set(1)
        try:
            for start in waiting:
                before_task()
                if errors:  # Ctrl-C too must stop the other threads
                    return
                if stage:
                    progress.report(stage, f"{start / n:.0%}")
                with progress.hidden() if helpers else nullcontext():
                    results[start] = task(start, min(start + step, n))
        except BaseException as error:
            errors.append(error)

    # The caller works too. A pool of futures would add a millisecond to each call.
    outer.copy().run(work, recruit)
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [results[start] for start in starts]


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """A function that gives each thread its own result of `make`, such as room to work in."""
    made = cache(lambda _: make())
    return lambda: made(threading.get_ident())


def side_by_side(*jobs: Callable[[], object]) -> None:
    """Run jobs that each use one core and release the GIL."""
    map_ranges(lambda index, _: jobs[index](), len(jobs), step=1)


@contextmanager
def meanwhile(*jobs: Callable[[], object]) -> Iterator[None]:
    """Give one thread to jobs that could not use more, and the others to the code within."""
    if thread_count() == 1 or not jobs:
        side_by_side(*jobs)
        yield
        return
    errors: list[BaseException] = []

    def work() -> None:
        _thread_count.set(1)
        try:
            with progress.hidden():
                side_by_side(*jobs)
        except BaseException as error:
            errors.append(error)

    helper = threading.Thread(target=copy_context().run, args=(work,))
    helper.start()
    token = _in_background.set((*_in_background.get(), helper))
    try:
        yield
    finally:
        _in_background.reset(token)
        helper.join()
    if errors:
        raise errors[0]


def map_blas_ranges(
    task: Callable[[int, int], T], n: int, *, step: int, stage: str | None = None
) -> list[T]:
    """As `map_ranges`, for tasks that call BLAS, whose own threads would compete with ours."""
    with blas_threads(1):
        return map_ranges(task, n, step=step, stage=stage)


def run_kernel(
    function: Callable[..., T], n: int, *arguments: Any, step: int = ROWS_PER_TASK
) -> list[T]:
    """Run a kernel whose first two parameters are a range of rows."""
    return map_ranges(lambda start, stop: function(start, stop, *arguments), n, step=step)
