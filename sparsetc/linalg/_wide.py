"""The global linear model for many rows and many columns, as of text. Nothing is truncated.

With X centred and T = I + X Xᵀ / λ, I − A is T⁻¹ on all but the constant. So (R + C_u I)⁻¹ is
G + γ 11ᵀ, where G = T² (I + C_u T²)⁻¹ needs only products with X, and γ = 1 / (n C_u (1 + C_u)).
As in `_green`, that leaves one unknown for each anchored row, and one intercept.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, Matrix, column_means, row_blocks, rows_per_block
from sparsetc._runtime.notices import NotConvergedWarning, warn
from sparsetc._runtime.threads import map_blas_ranges
from sparsetc.linalg._direct import cholesky
from sparsetc.linalg._global import GlobalForm
from sparsetc.linalg._spectrum import sum_blocks
from sparsetc.linalg._stopping import Stop
from sparsetc.linalg._system import Anchors, Settings, Solution, System

FACTORISED_ANCHORS = 4000
NEGLIGIBLE = 1e-8
INNER_TOLERANCE = 1e-12
AUTO_TOLERANCE = 1e-6
MOST_ITERATIONS = 5000


class Centred:
    """Products with X less its mean, which would fill in a sparse X if it were subtracted."""

    def __init__(self, X: Matrix) -> None:
        self.X = X.astype(np.float64, copy=False) if sp.issparse(X) else X
        self.mean = column_means(X)

    def times(self, weights: Array) -> Array:
        return self.of_rows(self.X, weights)

    def of_rows(self, rows: Matrix, weights: Array) -> Array:
        if sp.issparse(rows):
            return rows @ weights - self.mean @ weights
        return np.concatenate([(rows[part] - self.mean) @ weights for part in row_blocks(rows)])

    def transposed_times(self, values: Array) -> Array:
        if sp.issparse(self.X):
            return self.X.T @ (values - values.mean(axis=0))
        return sum((self.X[part] - self.mean).T @ values[part] for part in row_blocks(self.X))  # type: ignore[return-value]

    def gram_times(self, values: Array) -> Array:
        return self.times(self.transposed_times(values))

    def principal_axes(self, count: int) -> tuple[Array, Array]:
        """The largest squared singular values, descending, and their right vectors."""
        d = self.X.shape[1]
        first = np.random.default_rng(0).normal(size=d)
        if not self.times(first).any():  # all rows are equal
            return np.zeros(count), np.eye(d, count)
        gram = LinearOperator((d, d), lambda w: self.transposed_times(self.times(w)), dtype=float)
        squares, axes = eigsh(gram, count, v0=first, tol=1e-10)
        return squares[::-1], axes[:, ::-1]


class WideForm(GlobalForm):
    """`largest` is the largest squared singular value of the centred X."""

    def __init__(self, centred: Centred, largest: float, ridge: float) -> None:
        self.centred, self.largest, self.ridge = centred, largest, ridge
        self.n_rows = centred.X.shape[0]

    def stretch(self, values: Array) -> Array:
        """T @ values."""
        return values + self.centred.gram_times(values) / self.ridge

    def _coefficients(self, values: Array) -> Array:
        duals, converged, _ = _conjugate_gradients(
            self.stretch, values, NEGLIGIBLE, MOST_ITERATIONS
        )
        if not converged:
            warn(
                NotConvergedWarning(
                    "the global model for new rows did not converge", "raise its reg"
                )
            )
        return self.centred.transposed_times(duals) / self.ridge

    def _combine(self, rows: Matrix, coefficients: Array) -> Array:
        return self.centred.of_rows(rows, coefficients)

    def _centred_hat(self) -> Array:
        identity = np.eye(self.n_rows)
        stretch = np.hstack([self.stretch(part) for part in np.array_split(identity, 100, axis=1)])
        return identity - np.linalg.inv(stretch)

    def system(self, anchors: Anchors, settings: Settings) -> System:
        return WideSystem(self, anchors, settings)


class WideSystem(System):
    def __init__(self, form: WideForm, anchors: Anchors, settings: Settings) -> None:
        super().__init__(anchors)
        self.form, self.settings = form, settings
        self.block_width = max(4, rows_per_block(max(form.centred.X.shape)))
        self.rho = 1 - anchors.C_u / anchors.C
        self.plain = anchors.C_u * (1 + form.largest / form.ridge) ** 2 <= 2 * NEGLIGIBLE
        self.converged, self.n_iter = True, 1
        self.block = self.factor = None
        if len(anchors.rows) <= FACTORISED_ANCHORS:
            self.block = self._anchored_block()
            self.factor = cholesky(self.rho * self.block + np.eye(len(self.block)) / anchors.C)
        self.unit_loads = self._divide(np.ones((len(anchors.rows), 1)))
        self.gamma = 1 / (form.n_rows * anchors.C_u * (1 + anchors.C_u))

    def _spread(self, loads: Array) -> Array:
        """G[:, L] @ loads."""
        stretch = self.form.stretch
        values = np.zeros((self.form.n_rows, loads.shape[1]))
        values[self.anchors.rows] = loads
        if not self.plain:
            values, converged, _ = _conjugate_gradients(
                lambda v: v + self.anchors.C_u * stretch(stretch(v)),
                values,
                INNER_TOLERANCE,
                MOST_ITERATIONS,
            )
            self.converged &= converged
        return stretch(stretch(values))

    def _anchored_block(self) -> Array:
        rows, centred = self.anchors.rows, self.form.centred
        if not (self.plain and sp.issparse(centred.X)):

            def columns(start: int, stop: int) -> Array:
                return self._spread(np.eye(len(rows), stop - start, -start))[rows]

            stage = "fitting the global model"
            return np.hstack(
                map_blas_ranges(columns, len(rows), step=self.block_width, stage=stage)
            )

        # (T²)_LL = T[:, L]ᵀ T[:, L], and T[:, L] is one sparse product.
        anchored, on_mean = centred.X[rows].T.tocsr(), centred.X @ centred.mean
        offsets = on_mean[rows] - centred.mean @ centred.mean

        def term(part: slice) -> Array:
            block = (centred.X[part] @ anchored).toarray() - on_mean[part, None] - offsets
            block /= self.form.ridge
            own = np.arange(*np.searchsorted(rows, [part.start, part.stop]))
            block[rows[own] - part.start, own] += 1
            return block.T @ block

        return sum_blocks(term, len(on_mean), len(rows))

    def _on_anchors(self, loads: Array) -> Array:
        return self._spread(loads)[self.anchors.rows] if self.block is None else self.block @ loads

    def _divide(self, targets: Array) -> Array:
        if self.factor is not None:
            return scipy.linalg.cho_solve((self.factor, True), targets, check_finite=False)
        loads, converged, self.n_iter = _conjugate_gradients(
            lambda w: w / self.anchors.C + self.rho * self._on_anchors(w),
            targets,
            self.settings.tol or AUTO_TOLERANCE,
            self.settings.max_iter or MOST_ITERATIONS,
        )
        self.converged &= converged
        return loads

    def _loads(self, targets: Array) -> tuple[Array, Array, Array]:
        """w, the intercept, and the forces."""
        loads = self._divide(targets)
        intercept = loads.sum(axis=0) / (1 / self.gamma + self.rho * self.unit_loads.sum())
        loads -= self.rho * self.unit_loads * intercept
        return loads, intercept, loads - self.anchors.C_u * (self._on_anchors(loads) + intercept)

    def solve(
        self, targets: Array, start: Array | None = None, stop: Stop | None = None
    ) -> Solution:
        loads, intercept, forces = self._loads(targets)
        scores = self._spread(loads) + intercept
        scores[self.anchors.rows] = targets - forces / self.anchors.C
        return Solution(scores, forces, self.converged, self.n_iter)

    def forces(self, targets: Array, start: Array | None = None) -> tuple[Array, bool]:
        return self._loads(targets)[2], self.converged

    def exact_is_cheap(self) -> bool:
        return self.factor is not None


def _conjugate_gradients(
    apply: Callable[[Array], Array], loads: Array, tolerance: float, limit: int
) -> tuple[Array, bool, int]:
    """All columns share each product with X, which SciPy's one-column solver cannot do."""
    x, residual, direction = np.zeros_like(loads), loads.copy(), loads.copy()
    energy = np.square(residual).sum(axis=0)
    goal = tolerance**2 * energy
    for iteration in range(1, limit + 1):
        active = energy > goal
        if not active.any():
            return x, True, iteration
        if iteration > 10:
            progress.report("solving", f"iteration {iteration}")
        image = apply(direction)
        step = np.divide(
            energy, (direction * image).sum(axis=0), np.zeros_like(energy), where=active
        )
        x += step * direction
        residual -= step * image
        last, energy = energy, np.square(residual).sum(axis=0)
        direction = (
            residual + np.divide(energy, last, np.zeros_like(energy), where=active) * direction
        )
    return x, bool((energy <= goal).all()), limit
