"""Where each node of a graph lies, as how strongly walks from a few landmark nodes reach it."""

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, Matrix, row_blocks, sample_rows
from sparsetc.linalg._blocks import WIDTHS
from sparsetc.model.representations._smoothing import new_table, readable
from sparsetc.model.representations._walk import Walk

MOST_LANDMARKS, FEWEST_LANDMARKS, MOST_VALUES = 256, 64, 128_000_000
MOVING, STEPS = 0.9, 12
CONTRAST = 50.0  # in log(1 + CONTRAST × reach), where a node's mean reach is 1
CENTRED_ROWS = 20_000


def positions(walk: Walk, degrees: Array) -> Matrix:
    """A row of about unit length for each node."""
    n, odds = len(degrees), np.sqrt(degrees, dtype=float)
    size = int(np.clip(MOST_VALUES // n, FEWEST_LANDMARKS, MOST_LANDMARKS))
    size = min(size // WIDTHS[-1] * WIDTHS[-1], int(np.count_nonzero(odds))) or 1
    p = odds / odds.sum() if odds.any() else None
    landmarks = np.random.default_rng(0).choice(n, size, replace=False, p=p)
    table = new_table(n, size)
    for first in range(0, size, WIDTHS[-1]):
        progress.report("placing the nodes", f"{first / size:.0%}")
        own = landmarks[first : first + WIDTHS[-1]]
        reach = walk.spread(own, np.eye(len(own), dtype=np.float32), MOVING, STEPS)
        reach *= CONTRAST * degrees.sum() / (degrees @ reach + 1e-30)
        table[:, first : first + len(own)] = np.log1p(reach, out=reach)
    centre = _unit(table[sample_rows(n, CENTRED_ROWS)]).mean(axis=0)
    for rows in row_blocks(table):
        table[rows] = _unit(_unit(table[rows]) - centre)
    return readable(table)


def _unit(rows: Array) -> Array:
    rows = rows.astype(np.float32)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
