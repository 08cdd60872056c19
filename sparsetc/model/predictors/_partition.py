"""Divide a node's rows between its two children."""

from sparsetc._runtime.jit import inner_kernel
from sparsetc._runtime.matrix import Array


@inner_kernel
def partition(
    values: Array, unit: int, cut: float, rows: Array, spans: Array, node: int, left: int
) -> None:
    """Rows whose value times the `unit` is at most the `cut` go to `left`, and the rest after it.

    `spans` has each node's start and stop within `rows`, and its depth.
    """
    start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
    middle = start
    for place in range(start, stop):
        if values[rows[place]] * unit <= cut:
            rows[middle], rows[place] = rows[place], rows[middle]
            middle += 1
    spans[left, 0], spans[left, 1], spans[left, 2] = start, middle, depth + 1
    spans[left + 1, 0], spans[left + 1, 1], spans[left + 1, 2] = middle, stop, depth + 1
