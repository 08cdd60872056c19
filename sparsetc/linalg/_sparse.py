"""A sparse R, factored or assembled, and the choice of a solver for it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import fits, require_memory
from sparsetc._runtime.threads import side_by_side
from sparsetc.linalg._components import components
from sparsetc.linalg._direct import DirectSystem, cholesky
from sparsetc.linalg._form import Form
from sparsetc.linalg._green import DenseGreen, GreenSystem
from sparsetc.linalg._iterative import IterativeSystem
from sparsetc.linalg._layout import Layout
from sparsetc.linalg._system import DENSE_ROWS, Anchors, Settings, System
from sparsetc.linalg._territories import borders
from sparsetc.linalg._traps import trap_pulls

# A factorisation takes about n × band² steps, where band is the rows in a cut across the graph.
THIN_BAND = 150  # so thin a graph is too ill-conditioned for CG, and factorises in linear time
CHEAP_FACTORISATION = 1e9
AFFORDABLE_FACTORISATION = 3e11  # about a minute, which beats returning an unconverged answer
BYTES_PER_BAND_ENTRY = 12
GREEN_CONDITION = 1e10  # beyond this, (R + C_u I)⁻¹ no longer gives scores to 1e-6


class SparseForm(Form):
    """`matrix` is A if `factored`, and R otherwise. It stores no zeros."""

    def __init__(self, matrix: Any, *, factored: bool) -> None:
        self._matrix = matrix
        self._factored = factored
        self.n_rows = matrix.shape[0]
        self._green: tuple[float, DenseGreen | None] | None = None

    def weights(self) -> Any:
        return self._matrix.sorted_indices() if self._factored else None

    def tocsr(self) -> Any:
        if not self._factored:
            return self._matrix.sorted_indices()
        products = float(np.square(np.diff(self._matrix.indptr) + 1.0).sum())
        require_memory(
            12 * min(products / 2, float(self.n_rows) ** 2),
            f"assembling R for {self.n_rows:,} rows",
            "use fewer neighbours, or solver='auto', which keeps it factored",
        )
        residuals = sp.eye_array(self.n_rows, format="csr") - self._matrix
        return sp.csr_array(residuals.T @ residuals)

    def _apply(self, scores: Array) -> Array:
        """R @ scores. The factored product keeps R's null vectors, which rounding R would not."""
        if not self._factored:
            return self._matrix @ scores
        residuals = scores - self._matrix @ scores
        return residuals - self._matrix.T @ residuals

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._matrix, self._factored)

    @cached_property
    def _component_numbers(self) -> Array:
        if self.n_rows <= DENSE_ROWS:
            return components(self._matrix)
        return self.layout.components

    def components(self) -> Array:
        return self._component_numbers

    def system(self, anchors: Anchors, settings: Settings) -> System:
        n, solver = self.n_rows, settings.solver
        if n <= DENSE_ROWS and solver in ("auto", "direct"):
            green = self._green_for(anchors.C_u) if anchors.are_uniform else None
            return GreenSystem(green, anchors) if green else self._direct(anchors)
        if solver in ("cg", "amg"):
            return self._iterative(anchors, settings, None)
        band = self.layout.band
        n_bytes = BYTES_PER_BAND_ENTRY * n * band
        if solver == "direct":
            require_memory(n_bytes, f"a direct solve for {n:,} rows", "use solver='auto'")
            return self._direct(anchors)
        has_room = fits(4 * n_bytes)
        if has_room and (band <= THIN_BAND or n * band**2 <= CHEAP_FACTORISATION):
            return self._direct(anchors)
        # Whoever limits the iterations wants a quick answer, not a factorisation.
        rescues = has_room and n * band**2 <= AFFORDABLE_FACTORISATION and settings.max_iter is None
        rescue = (lambda: self._direct(anchors)) if rescues else None
        return self._iterative(anchors, settings, rescue)

    def _iterative(
        self, anchors: Anchors, settings: Settings, rescue: Callable[[], System] | None
    ) -> System:
        operator = self.layout.operator(np.float32)
        side_by_side(lambda: operator.outer, lambda: self._diagonal(anchors))
        return IterativeSystem(self.layout, anchors, *self._diagonal(anchors), settings, rescue)

    def _direct(self, anchors: Anchors) -> System:
        return DirectSystem(self.tocsr(), self._apply, anchors, *self._diagonal(anchors))

    @cached_property
    def _traps(self) -> tuple[Array, Array]:
        if self.n_rows <= DENSE_ROWS:
            return trap_pulls(self._matrix)
        rows, pulls = trap_pulls(self.layout.walk)  # far faster in the layout's order
        return self.layout.order[rows], pulls

    def unanchored(self, anchors: Anchors) -> Array:
        weights = super().unanchored(anchors)
        if anchors.holds_traps and self._factored:
            weights[self._traps[0]] += self._traps[1]
        return weights

    def _diagonal(self, anchors: Anchors) -> tuple[Array, Array]:
        """The diagonal of C, with 0 for clamped rows, and the rows that the anchors reach."""
        weights = self.unanchored(anchors)
        weights[anchors.rows] = 0.0 if anchors.clamped else anchors.C
        return weights, self.reached(anchors.rows)

    def links(self, rows: Array) -> Any:
        return borders(self.layout, rows)

    def _green_for(self, C_u: float) -> DenseGreen | None:
        """Kept, since it serves every C and every set of labels."""
        kept = self._green
        if kept is None or kept[0] != C_u:
            green = None
            if C_u * GREEN_CONDITION >= 1 + abs(self._matrix).max():
                shifted = self.tocsr().toarray()
                shifted.flat[:: self.n_rows + 1] += C_u
                if C_u * GREEN_CONDITION >= shifted.diagonal().max():
                    green = DenseGreen(cholesky(shifted))
            kept = self._green = C_u, green
        return kept[1]

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "layout"}
        return state | {"_green": None}
