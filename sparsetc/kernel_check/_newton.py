"""Newton's method for the L2-loss SVM: minimise ½‖w‖² + C Σ max(0, 1 − y_i wᵀx_i)².

`rows` is a float32 array or a CSR triple (indptr, indices, data); sums are in float64. `signs` is
y, with 0 for a held-out row, which is scored but not trained on. A row is active while it has a
loss. The objective is divided by 2C throughout, so that C appears only as `ridge` = 1 / 2C.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from sparsetc._runtime.jit import kernel, summing_kernel
from sparsetc._runtime.matrix import Array

CG_TOLERANCE = 0.1  # each direction need only be rough; the outer loop sets the accuracy
MOST_CG_STEPS = 500  # a direction cut short still descends
MOST_LINE_STEPS = 30  # a safeguard: two or three are usual
GRAM_BLOCK = 128  # rows per BLAS call
_ROW_OPTIONS: Any = {"fastmath": {"reassoc", "contract", "nsz"}, "forceinline": True}


def _dot_row(rows: Any, i: int, vector: Array) -> float:
    """x_iᵀ vector."""
    raise TypeError("only kernels can call this")


def _add_row(rows: Any, i: int, weight: float, out: Array) -> None:
    """out += weight · x_i."""
    raise TypeError("only kernels can call this")


@overload(_dot_row, jit_options=_ROW_OPTIONS)
def _dot_row_by_layout(rows: Any, i: Any, vector: Any) -> Any:
    def dense(rows: Any, i: Any, vector: Any) -> Any:
        total = 0.0
        for j in range(rows.shape[1]):
            total += rows[i, j] * vector[j]
        return total

    def sparse(rows: Any, i: Any, vector: Any) -> Any:
        total = 0.0
        for k in range(rows[0][i], rows[0][i + 1]):
            total += rows[2][k] * vector[rows[1][k]]
        return total

    return dense if isinstance(rows, types.Array) else sparse


@overload(_add_row, jit_options=_ROW_OPTIONS)
def _add_row_by_layout(rows: Any, i: Any, weight: Any, out: Any) -> Any:
    def dense(rows: Any, i: Any, weight: Any, out: Any) -> Any:
        for j in range(rows.shape[1]):
            out[j] += weight * rows[i, j]

    def sparse(rows: Any, i: Any, weight: Any, out: Any) -> Any:
        for k in range(rows[0][i], rows[0][i + 1]):
            out[rows[1][k]] += weight * rows[2][k]

    return dense if isinstance(rows, types.Array) else sparse


@summing_kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@summing_kernel
def _add(weight: float, vector: Array, out: Array) -> None:
    for j in range(len(out)):
        out[j] += weight * vector[j]


@summing_kernel
def _score(rows: Any, w: Array, scores: Array) -> None:
    for i in range(len(scores)):
        scores[i] = _dot_row(rows, i, w)


@kernel
def _active_rows(signs: Array, scores: Array) -> Array:
    active, count = np.empty(len(signs), np.int64), 0
    for i in range(len(signs)):
        active[count] = i
        count += signs[i] * (signs[i] - scores[i]) > 0
    return active[:count]


@summing_kernel
def _descent(
    rows: Any, active: Array, signs: Array, scores: Array, ridge: float, w: Array
) -> Array:
    """Minus the gradient."""
    descent = np.zeros(len(w))
    _add(-ridge, w, descent)
    for k in range(len(active)):
        i = active[k]
        _add_row(rows, i, signs[i] - scores[i], descent)
    return descent


@summing_kernel
def _add_outer_products(rows: Any, chosen: Array, weight: float, gram: Array) -> None:
    for start in range(0, len(chosen), GRAM_BLOCK):
        block = np.zeros((min(GRAM_BLOCK, len(chosen) - start), len(gram)))
        for k in range(len(block)):
            _add_row(rows, chosen[start + k], 1.0, block[k])
        product = np.dot(block.T, block)
        for j in range(len(gram)):
            _add(weight, product[j], gram[j])


@kernel
def _update_gram(rows: Any, signs: Array, scores: Array, in_gram: Array, gram: Array) -> None:
    """Keep `gram` at Σ x_i x_iᵀ over the active rows, few of which change from step to step."""
    entering, leaving = np.empty(len(signs), np.int64), np.empty(len(signs), np.int64)
    n_entering = n_leaving = 0
    for i in range(len(signs)):
        is_active = signs[i] * (signs[i] - scores[i]) > 0
        if is_active != in_gram[i]:
            in_gram[i] = is_active
            entering[n_entering] = leaving[n_leaving] = i
            n_entering += is_active
            n_leaving += not is_active
    _add_outer_products(rows, entering[:n_entering], 1.0, gram)
    _add_outer_products(rows, leaving[:n_leaving], -1.0, gram)


@summing_kernel
def _cholesky_direction(gram: Array, ridge: float, descent: Array) -> Array:
    """Solve (gram + ridge I) d = descent."""
    size = len(gram)
    factor, direction = np.empty((size, size)), np.empty(size)
    for i in range(size):
        for j in range(i + 1):
            entry = gram[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = entry * factor[j, j]
            else:  # held as its inverse; only rounding can take a pivot below the ridge
                factor[i, i] = 1 / np.sqrt(max(entry, 1e-13 * abs(gram[i, i])) + ridge)
        direction[i] = (descent[i] - _dot(factor[i, :i], direction)) * factor[i, i]
    for i in range(size - 1, -1, -1):
        direction[i] *= factor[i, i]
        _add(-direction[i], factor[i], direction[:i])
    return direction


@summing_kernel
def _cg_direction(rows: Any, active: Array, ridge: float, descent: Array) -> Array:
    """Solve the same system roughly, by conjugate gradients, without forming it."""
    direction, residual, search = np.zeros(len(descent)), descent.copy(), descent.copy()
    product = np.empty(len(descent))
    squared = _dot(residual, residual)
    goal = CG_TOLERANCE**2 * squared
    for _ in range(MOST_CG_STEPS):
        for j in range(len(search)):
            product[j] = ridge * search[j]
        for k in range(len(active)):
            _add_row(rows, active[k], _dot_row(rows, active[k], search), product)
        length = squared / _dot(search, product)
        _add(length, search, direction)
        _add(-length, product, residual)
        previous, squared = squared, _dot(residual, residual)
        if not squared > goal:
            break
        for j in range(len(search)):
            search[j] = residual[j] + squared / previous * search[j]
    return direction


@summing_kernel
def _step_length(signs: Array, scores: Array, change: Array, slope: float, bend: float) -> float:
    """Minimise along a direction that moves the scores by `change`.

    `slope` and `bend` are the ridge term's derivatives. The objective is piecewise quadratic, so
    Newton's method, kept inside a bracket, ends in a few steps.
    """
    length, low, high = 1.0, 0.0, np.inf
    for _ in range(MOST_LINE_STEPS):
        first, second = slope + length * bend, bend
        for i in range(len(signs)):
            residual = signs[i] - scores[i] - length * change[i]
            moved = change[i] * (signs[i] * residual > 0)
            first -= residual * moved
            second += moved * moved
        better = length - first / second
        if abs(better - length) <= 0.01 * length:
            return better
        low, high = (length, high) if first < 0 else (low, length)
        length = better if low < better < high else (low + high) / 2
    return low


@kernel
def minimise(
    rows: Any,
    signs: Array,
    ridge: float,
    goal: float,
    most_steps: int,
    w: Array,
    scores: Array,
    in_gram: Array,
    gram: Array,
) -> int:
    """Improve w and its `scores` in place until the gradient's norm is at most `goal`.

    An empty `gram` asks for conjugate gradients. Returns the steps taken, or −1 if they ran out.
    """
    change = np.empty(len(signs))
    for step in range(most_steps + 1):
        active = _active_rows(signs, scores)
        descent = _descent(rows, active, signs, scores, ridge, w)
        if np.sqrt(_dot(descent, descent)) <= goal:
            return step
        if step == most_steps:
            break
        if len(gram):
            _update_gram(rows, signs, scores, in_gram, gram)
            direction = _cholesky_direction(gram, ridge, descent)
        else:
            direction = _cg_direction(rows, active, ridge, descent)
        _score(rows, direction, change)
        slope, bend = ridge * _dot(w, direction), ridge * _dot(direction, direction)
        length = _step_length(signs, scores, change, slope, bend)
        if not length > 0:
            break
        _add(length, direction, w)
        _add(length, change, scores)
    return -1


@kernel
def start_grams(rows: Any, signs: Array, in_gram: Array, grams: Array) -> None:
    """At w = 0 every trained row is active, so the classes of one fold share a Gram matrix."""
    for p in range(len(signs)):
        is_shared = p > 0
        for i in range(signs.shape[1]):
            is_shared = is_shared and (signs[p, i] != 0) == in_gram[p - 1, i]
        if is_shared:
            for i in range(signs.shape[1]):
                in_gram[p, i] = in_gram[p - 1, i]
            for j in range(grams.shape[1]):
                _add(1.0, grams[p - 1, j], grams[p, j])
        else:
            _update_gram(rows, signs[p], np.zeros(signs.shape[1]), in_gram[p], grams[p])


@kernel
def minimise_each(
    start: int,
    stop: int,
    rows: Any,
    signs: Array,
    ridge: float,
    goals: Array,
    most_steps: int,
    w: Array,
    scores: Array,
    in_gram: Array,
    grams: Array,
    steps: Array,
) -> None:
    """`minimise` a range of problems that share their rows."""
    for p in range(start, stop):
        steps[p] = minimise(
            rows, signs[p], ridge, goals[p], most_steps, w[p], scores[p], in_gram[p], grams[p]
        )


@kernel
def held_out_quality(scores: Array, folds: Array, codes: Array) -> tuple[int, float]:
    """The rows that their own fold's model gets right, and its loss on them.

    `scores` is (folds held out, outputs, rows); two classes have one output, for the second.
    """
    n_outputs, correct, loss = scores.shape[1], 0, 0.0
    for i in range(len(codes)):
        if folds[i] >= len(scores):
            continue
        best, best_score = 0, -np.inf
        for output in range(n_outputs):
            score = scores[folds[i], output, i]
            sign = 1.0 if codes[i] == output + (n_outputs == 1) else -1.0
            loss += max(0.0, 1 - sign * score) ** 2
            if score > best_score:
                best, best_score = output, score
        correct += codes[i] == (int(best_score > 0) if n_outputs == 1 else best)
    return correct, loss
