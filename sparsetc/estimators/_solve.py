"""`solve`: eq. 3 for any real columns, with no estimator around it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.checks import check_positive, draw_seed
from sparsetc._runtime.errors import InputError, blaming_input
from sparsetc._runtime.matrix import LARGEST_VALUE, Array
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import (
    NotConvergedWarning,
    SparsetcWarning,
    UnreachedRowsWarning,
    warn,
)
from sparsetc._runtime.progress import showing
from sparsetc._runtime.threads import use_threads
from sparsetc.linalg._form import Form
from sparsetc.linalg._sparse import SparseForm
from sparsetc.linalg._system import Anchors, Settings
from sparsetc.model.predictors._recipe import AUTO_C_UNLABELED, checked_settings
from sparsetc.model.real._targets import column_patterns
from sparsetc.regularizers._penalty import Penalty
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, check_request, from_forces

BYTES_PER_ROW, BYTES_PER_VALUE = 600, 24


@dataclass(frozen=True, eq=False)
class _Part:
    """The `columns` that are known on the same rows, and their forces C (y − f) there."""

    anchors: Anchors
    columns: Array
    targets: Array
    forces: Array


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """What `solve` found.

    Attributes
    ----------
    values : array of the targets' shape
        f.
    converged : bool
        Whether the true residual of every column is within `tol`.
    n_iter : int
        The most iterations that a column took; 1 for a direct solve.
    reached : boolean array of the targets' shape
        False where R connects the row to no known one. Its value is then 0.
    """

    values: Array
    converged: bool
    n_iter: int
    reached: Array
    _form: Form = field(repr=False)
    _settings: Settings = field(repr=False)
    _parts: list[_Part] = field(repr=False)
    _n_jobs: int | None = field(repr=False)

    def leave_one_out(
        self, method: str = "auto", *, n_probes: int = 16, random_state: Any = 0
    ) -> LeaveOneOut:
        """The value that each known row would have, were it unknown (eq. 24).

        `scores` has the targets' columns, and is NaN in an unknown cell. `error` is their root mean
        squared error. A withheld row keeps the unknown rows' weight if they share one, else none.

        Parameters
        ----------
        method, n_probes, random_state
            As in `sparsetc.leave_one_out`.
        """
        check_request(method, n_probes)
        request = Request(method, n_probes, draw_seed(random_state), decisions=False)
        rows = np.unique(np.concatenate([part.anchors.rows for part in self._parts]))
        shape = len(rows), sum(len(part.columns) for part in self._parts)
        scores, misses, diagonal, errors = np.full((4, *shape), np.nan)
        doubtful = np.zeros(len(rows), bool)
        for part in self._parts:
            with use_threads(self._n_jobs):
                system = self._form.system(part.anchors, self._settings)
                own = from_forces(system, self._form, part.targets, part.forces, request)
            cells = np.ix_(places := np.searchsorted(rows, own.rows), part.columns)
            scores[cells], misses[cells] = own.scores, own.scores - part.targets
            diagonal[cells], errors[cells] = own.diagonal[:, None], own.standard_error[:, None]
            doubtful[places] |= own.doubtful & ~own.scores.any(axis=1)
        if len(self._parts) == 1:
            diagonal, errors = diagonal[:, 0], errors[:, 0]
        scores = scores.reshape(len(rows), *self.values.shape[1:])
        error = float(np.sqrt(np.nanmean(np.square(misses))))
        return LeaveOneOut(rows, scores, error, diagonal, errors, doubtful)

    def __repr__(self) -> str:
        return (
            f"Solution(shape={self.values.shape}, converged={self.converged}, n_iter={self.n_iter})"
        )


def solve(
    R: Any,
    targets: Any,
    C: Any = 10.0,
    solver: str = "auto",
    tol: float = 1e-8,
    *,
    max_iter: int | None = None,
    n_jobs: int | None = -1,
    verbose: bool | str = "auto",
) -> Solution:
    """Solve (R + C) f = C y (eq. 3) for one or many real columns y.

    Columns that are known on the same rows share their factorisation or their preconditioner.

    Parameters
    ----------
    R : Penalty or sparse matrix
        A regularizer's `penalty`, or any symmetric, positive semi-definite matrix.
    targets : array of shape (n_rows,) or (n_rows, n_columns)
        y, with NaN where it is unknown.
    C : float or array of shape (n_rows,)
        One weight for all known rows, with ``np.inf`` to keep them as they are; or the diagonal
        itself. A weight on an unknown row pulls it towards zero, as the paper's C_u does.
    solver : {"auto", "direct", "cg", "amg"}
        A factorisation, CG, or CG with multigrid. The global regularizers have their own solver.
    tol : float
        The residual at which CG stops, relative to C y.
    max_iter, n_jobs, verbose
        As in `TransductiveClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> path = np.array([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]])
    >>> solve(path, [0, np.nan, 4], np.inf).values.tolist()
    [0.0, 2.0, 4.0]
    """
    settings = checked_settings(solver, check_positive("tol", tol), max_iter)
    form = (R if isinstance(R, Penalty) else _penalty_of(R)).form
    y = _checked_targets(targets, form.n_rows)
    table, weights = y.reshape(len(y), -1), _checked_weights(C, form.n_rows)
    work = f"solving for {table.shape[1]:,} columns of {len(y):,} rows"
    require_memory(BYTES_PER_VALUE * y.size + BYTES_PER_ROW * len(y), work, "use fewer columns")
    values, reached = np.empty(table.shape), np.empty(table.shape, bool)
    parts, solutions = [], []
    patterns = column_patterns(~np.isnan(table) & np.c_[np.asarray(weights) > 0])
    all_anchors = [_anchors(rows, weights, len(y), columns[0]) for rows, columns in patterns]
    if not isinstance(form, SparseForm) and not all(each.are_uniform for each in all_anchors):
        form = SparseForm(form.tocsr(), factored=False)  # its own solver needs two weights at most
    if not isinstance(form, SparseForm):  # and neither of them may be 0
        least = AUTO_C_UNLABELED * min(1.0, all_anchors[0].C)
        all_anchors = [replace(each, C_u=each.C_u or least) for each in all_anchors]
    with use_threads(n_jobs), showing(verbose):
        for (rows, columns), anchors in zip(patterns, all_anchors, strict=True):
            # In units of their own size, columns of any scale stay within the solvers' range.
            own = table[np.ix_(rows, columns)]
            units = np.abs(own).max(axis=0) + ~own.any(axis=0)
            solution = form.system(anchors, settings).solve(own / units)
            values[:, columns] = units * solution.scores
            reached[:, columns] = form.reached(rows)[:, None]
            parts.append(_Part(anchors, columns, own, units * solution.forces))
            solutions.append((solution.converged, solution.n_iter))
    converged, n_iter = all(each for each, _ in solutions), max(each for _, each in solutions)
    _report(converged, n_iter, reached)
    shaped = values.reshape(y.shape), converged, n_iter, reached.reshape(y.shape)
    return Solution(*shaped, form, settings, parts, n_jobs)


def _penalty_of(R: Any) -> Penalty:
    if hasattr(R, "penalty"):
        raise InputError(
            f"R must be a penalty or a matrix; pass {type(R).__name__}().penalty(X, graph)"
        )
    with blaming_input():
        return Penalty.from_matrix(R)


def _checked_targets(targets: Any, n_rows: int) -> Array:
    try:
        y: Array = np.ma.filled(
            np.ma.asarray(targets.toarray() if sp.issparse(targets) else targets, float), np.nan
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"targets must be numbers, with NaN for unknown ones ({error})") from error
    if y.ndim not in (1, 2) or len(y) != n_rows or y.size == 0:
        raise InputError(f"targets have the shape {y.shape}, but R has {n_rows:,} rows")
    if (is_huge := np.abs(y) > LARGEST_VALUE).any():
        row = np.argwhere(is_huge)[0, 0]
        raise InputError(
            f"row {row} of the targets is infinite or too large; NaN marks unknown ones"
        )
    return y


def _checked_weights(C: Any, n_rows: int) -> Array | float:
    if np.ndim(C) == 0:
        return check_positive("C", C, infinite=True)
    with blaming_input():
        weights = np.asarray(C, float)
    if weights.shape != (n_rows,):
        raise InputError(f"C has the shape {weights.shape}; give one weight, or {n_rows:,}")
    if not (is_usable := (weights >= 0) & (weights < np.inf)).all():
        row = is_usable.argmin()
        raise InputError(f"row {row} of C is {weights[row]}; each must be finite, and 0 or more")
    return weights


def _anchors(rows: Array, weights: Array | float, n_rows: int, column: int) -> Anchors:
    if len(rows) == 0:
        raise InputError(f"column {column} of the targets has no known value whose C is above 0")
    if not isinstance(weights, np.ndarray):
        return Anchors(rows, weights, 0.0)
    known, others = weights[rows], np.delete(weights, rows)
    if others.max(initial=0) >= known.max():
        problem = "C weighs unknown rows as much as known ones, which pulls them towards zero"
        warn(SparsetcWarning(problem, "give them a weight of 0, unless that is meant"))
    C = float(known[0]) if np.ptp(known) == 0 else known
    if len(others) == 0 or np.ptp(others) == 0:
        return Anchors(rows, C, float(others.max(initial=0)))
    unanchored = weights.copy()
    unanchored[rows] = 0
    return Anchors(rows, C, unanchored)


def _report(converged: bool, n_iter: int, reached: Array) -> None:
    if not converged:
        cure = "raise max_iter or tol, give unknown rows a small C, or use solver='direct'"
        warn(NotConvergedWarning(f"the solve did not converge in {n_iter:,} iterations", cure))
    if count := int(np.count_nonzero(~reached.all(axis=1))):
        problem = f"{count:,} of {len(reached):,} rows are connected to no known one, and are 0"
        warn(UnreachedRowsWarning(problem, "see reached, and give some a value", n_rows=count))
