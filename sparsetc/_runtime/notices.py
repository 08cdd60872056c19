"""Warnings with fields, which point at the caller's own line."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

_PACKAGE_FOLDER = str(Path(__file__).parent.parent)


class SparsetcWarning(UserWarning):
    """The base of every warning of sparsetc.

    `problem` says what is wrong, and `advice`, which may be empty, what to do about it. `n_rows`
    counts the rows concerned, or is None.
    """

    def __init__(self, problem: str, advice: str = "", *, n_rows: int | None = None) -> None:
        super().__init__(f"{problem}; {advice}" if advice else problem)
        self.problem, self.advice, self.n_rows = problem, advice, n_rows


class NotConvergedWarning(SparsetcWarning, ConvergenceWarning):
    """A solve stopped at its limit."""


class UnreachedRowsWarning(SparsetcWarning):
    """The graph connects `n_rows` rows to no label."""


class WeakGraphWarning(SparsetcWarning):
    """The graph suits the model badly, through long paths or many copies."""


class PoorRecallWarning(SparsetcWarning):
    """An approximate search fell short."""


class UntrustedLeaveOneOutWarning(SparsetcWarning):
    """The estimates of m_ii for `n_rows` rows are too rough to use."""


class UnequalUnitsWarning(SparsetcWarning):
    """A few columns decide every distance."""


class PlaceholderWarning(SparsetcWarning):
    """One class looks like a marker of unlabelled rows."""


class NumbersAsClassesWarning(SparsetcWarning):
    """The labels may be quantities."""


class WeakModelWarning(SparsetcWarning):
    """The model is no better than giving every row one class."""


class NovelClusterWarning(SparsetcWarning):
    """A cluster of `n_rows` rows has few labels for its size, and may be a class of its own."""


class UnrepresentativeLabelsWarning(SparsetcWarning):
    """The labelled rows do not resemble the others. `n_rows` random labels would mend that."""


class SolvedOnCoreWarning(SparsetcWarning):
    """Not all rows fit in memory, so `n_rows` were labelled from a sample of the others."""


_collected: ContextVar[list[SparsetcWarning] | None] = ContextVar("sparsetc_warnings", default=None)
_advice: ContextVar[Mapping[type, str | None] | None] = ContextVar("sparsetc_advice", default=None)


@contextmanager
def advising(advice: Mapping[type, str | None]) -> Iterator[None]:
    """Within, warnings of these classes carry this advice instead. None drops them."""
    token = _advice.set({**(_advice.get() or {}), **advice})
    try:
        yield
    finally:
        _advice.reset(token)


@contextmanager
def collecting_warnings() -> Iterator[list[SparsetcWarning]]:
    """Hold back this thread's calls of `warn`. `catch_warnings` is not thread-safe."""
    notices: list[SparsetcWarning] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def warn(notice: SparsetcWarning | str) -> None:
    notice = SparsetcWarning(notice) if isinstance(notice, str) else notice
    if (advice := (_advice.get() or {}).get(type(notice), notice.advice)) is None:
        return
    if advice != notice.advice:
        notice = type(notice)(notice.problem, advice, n_rows=notice.n_rows)
    if (notices := _collected.get()) is not None:
        notices.append(notice)
        return
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        level, frame = level + 1, frame.f_back
    warnings.warn(notice, stacklevel=level)
