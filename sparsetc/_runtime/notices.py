"""Warnings with fields, which point at the caller's own line."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

_PACKAGE_FOLDER = str(Path(__file__).parent.parent)


class Notice(UserWarning):
    """The `problem` holds wherever it is shown. The `advice` is for callers from Python."""

    def __init__(self, problem: str, advice: str = "", *, n_rows: int | None = None) -> None:
        super().__init__(f"{problem}; {advice}" if advice else problem)
        self.problem, self.advice, self.n_rows = problem, advice, n_rows


class NotConverged(Notice, ConvergenceWarning):
    """A solve stopped at its limit."""


class UnreachedRows(Notice):
    """The graph connects `n_rows` rows to no label."""


class WeakGraph(Notice):
    """The graph suits the model badly, through long paths or many copies."""


class PoorRecall(Notice):
    """An approximate search fell short."""


class UntrustedLeaveOneOut(Notice):
    """The estimates of m_ii for `n_rows` rows are too rough to use."""


class UnequalUnits(Notice):
    """A few columns decide every distance."""


class Placeholder(Notice):
    """One class looks like a marker of unlabelled rows."""


class NumbersAsClasses(Notice):
    """The labels may be quantities."""


class SolvedOnCore(Notice):
    """Not all rows fit in memory, so `n_rows` were labelled from a sample of the others."""


_collected: ContextVar[list[Notice] | None] = ContextVar("sparsetc_warnings", default=None)


@contextmanager
def collecting_warnings() -> Iterator[list[Notice]]:
    """Hold back this thread's calls of `warn`. `catch_warnings` is not thread-safe."""
    notices: list[Notice] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def warn(notice: Notice | str) -> None:
    notice = Notice(notice) if isinstance(notice, str) else notice
    if (notices := _collected.get()) is not None:
        notices.append(notice)
        return
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        level, frame = level + 1, frame.f_back
    warnings.warn(notice, stacklevel=level)
