"""R + C projected on the coarse spaces. With P the small groups' basis, G = Pᵀ(R + C)P."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array, for_kernels
from sparsetc._runtime.threads import map_ranges
from sparsetc.linalg._layout import Layout

PARTS = 2  # each holds a dense coarse matrix
NEGLIGIBLE_BEND = 1e-3  # a row's residual for the constant function, which is 0 away from anchors
NEGLIGIBLE_SHIFT = 1e-11  # below the ridge that the coarse matrix is given


def on_small_groups(layout: Layout, basis: Any, shift: Array) -> Any:
    """G itself, which is sparse only for a flat graph."""
    basis = basis.astype(np.float64)
    image = layout.walk @ basis
    left = image if layout.factored else basis
    return left.T @ image + basis.T @ (sp.diags_array(shift) @ basis)


def on_large_groups(layout: Layout, basis: Any, coarse: Any, shift: Array) -> tuple[Array, Array]:
    """The diagonal of G, and the upper triangle of coarseᵀ G coarse.

    A factored R is a sum of one square for each row. The squares that meet an anchor are all
    counted, and the others are sampled, which keeps the result positive and its null vectors.
    """
    walk, strides = for_kernels(layout.walk), layout.coarse_space.strides
    spaces = for_kernels(basis), for_kernels(coarse)

    def project(start: int, stop: int) -> tuple[Array, Array]:
        sums = np.zeros(coarse.shape[0]), np.zeros((coarse.shape[1],) * 2)
        spare = _new_row(coarse.shape[0]), _new_row(coarse.shape[1]), _new_row(coarse.shape[1])
        _project(start, stop, walk, layout.factored, shift, strides, *spaces, spare, *sums)
        return sums

    n = len(shift)
    (diagonal, matrix), *others = map_ranges(project, n, step=-(-n // PARTS))
    for other_diagonal, other_matrix in others:
        diagonal += other_diagonal
        matrix += other_matrix
    return diagonal, matrix


def _new_row(size: int) -> Any:
    """A sparse row: its places, its values, and each place's slot, or −1."""
    return np.empty(size + 1, np.int32), np.empty(size + 1), np.full(size, -1, np.int32)


@inner_kernel
def _combine(places: Array, weights: Array, first: int, last: int, matrix: Any, out: Any) -> int:
    """out = Σ weights[e] × matrix[places[e]] for e in first..last. Returns its length."""
    (indptr, columns, values), (found, totals, slots) = matrix, out
    count = 0
    for entry in range(np.uint64(first), np.uint64(last)):
        row, weight = np.uint64(places[entry]), np.float64(weights[entry])
        for item in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
            column = np.uint32(columns[item])
            found[count], totals[count] = column, 0.0
            is_new = slots[column] < 0
            slot = count if is_new else slots[column]
            slots[column] = slot
            totals[np.uint32(slot)] += weight * values[item]
            count += is_new
    for slot in range(count):
        slots[np.uint32(found[slot])] = -1
    return count


@inner_kernel
def _project(
    start: int,
    stop: int,
    walk: Any,
    factored: bool,
    shift: Array,
    strides: Array,
    basis: Any,
    coarse: Any,
    spare: Any,
    diagonal: Array,
    matrix: Array,
) -> None:
    (indptr, indices, weights), (starts, functions, heights) = walk, basis
    fine, image, own = spare
    for row in range(start, stop):
        n_fine = _combine(indices, weights, indptr[row], indptr[row + 1], basis, fine)
        n_own = 0
        if shift[row] > NEGLIGIBLE_SHIFT or not factored:
            n_own = _combine(functions, heights, starts[row], starts[row + 1], coarse, own)
        for slot in range(starts[row], starts[row + 1]):
            diagonal[functions[slot]] += shift[row] * heights[slot] * heights[slot]
        for first in range(n_own):
            for second in range(first + 1):
                a, b = own[0][first], own[0][second]
                matrix[min(a, b), max(a, b)] += shift[row] * own[1][first] * own[1][second]
        if factored:
            bend = 0.0
            for slot in range(n_fine):
                diagonal[fine[0][slot]] += fine[1][slot] * fine[1][slot]
                bend += fine[1][slot]
            stride = strides[row] if abs(bend) < NEGLIGIBLE_BEND else 1
            if row % stride:
                continue
            for first in range(_combine(fine[0], fine[1], 0, n_fine, coarse, image)):
                a, value = np.uint32(image[0][first]), stride * image[1][first]
                for second in range(first + 1):
                    b = np.uint32(image[0][second])
                    matrix[min(a, b), max(a, b)] += value * image[1][second]
            continue
        n_image = _combine(fine[0], fine[1], 0, n_fine, coarse, image)
        for slot in range(starts[row], starts[row + 1]):
            for other in range(n_fine):
                if fine[0][other] == functions[slot]:
                    diagonal[functions[slot]] += heights[slot] * fine[1][other]
        for first in range(n_own):
            for second in range(n_image):
                if own[0][first] <= image[0][second]:
                    matrix[own[0][first], image[0][second]] += own[1][first] * image[1][second]
