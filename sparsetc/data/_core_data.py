"""From a file that is too large for memory to the X and y of a core of its rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import memory, progress
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc.data._dataset import Dataset, dataset_of, identifiers
from sparsetc.data._parts import Parts
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data._typed import is_vector
from sparsetc.data.formats._source import Source, table_of
from sparsetc.data.side_files._labels import is_labeled, read_labels
from sparsetc.model._plan import Plan, piece_rows

BYTES_PER_LABEL_CELL, BYTES_PER_ID = 50, 50  # for each row of the file, labelled or not
TEXT_WIDTH = 384  # the default encoder's; the core shrinks for a wider one


def read_core(
    parts: Parts,
    settings: Settings,
    seed: int,
    fit_bytes: Callable[[int, float, int, int], float],
    *,
    needs_labels: bool,
) -> Dataset:
    """`fit_bytes(n_rows, bytes_per_row, n_classes, n_labels)` is what solving on a core takes."""
    head, size = parts.head(), piece_rows(parts.row_bytes)
    row_bytes = _matrix_row_bytes(head, settings)

    def bytes_for(row_bytes: float, n_classes: int, n_labels: int, n_rows: int) -> float:
        reading = (n_rows + size) * parts.row_bytes
        return parts.held_bytes + max(reading, fit_bytes(n_rows, row_bytes, n_classes, n_labels))

    def check_size(X: Matrix, n_classes: int, n_labels: int) -> None:
        own = _row_bytes(X)
        if own > row_bytes and bytes_for(own, n_classes, n_labels, X.shape[0]) > memory.room():
            raise _TooWide(own)

    Plan.largest(parts.n_rows, 0, partial(bytes_for, row_bytes, 2, 0))  # a quick refusal
    labelled, classes, skipped, notes = _labels(parts, head, settings, size, needs_labels)
    memory.release_freed()
    counts = max(2, len(set(classes))), len(labelled)
    while True:  # categories and texts may make X wider than the head suggests
        plan = Plan.largest(parts.n_rows, len(labelled), partial(bytes_for, row_bytes, *counts))
        rows, n_rows = plan.core(labelled, seed).rows, plan.n_core
        source, y = parts.taken(rows, size), np.full(n_rows, None)
        source.notes[:], y[np.searchsorted(rows, labelled)] = notes, classes
        try:
            given = y, np.flatnonzero(np.isin(rows, skipped))
            return dataset_of(source, settings, check_size, needs_labels, given)
        except MemoryError as error:
            row_bytes = 1.1 * error.args[0] if isinstance(error, _TooWide) else 4 * row_bytes
        finally:
            del source
            memory.release_freed()


class _TooWide(MemoryError):
    """Its argument is the bytes of a row of X."""


def _row_bytes(X: Matrix) -> float:
    n_bytes = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.size * max(4, X.itemsize)
    return float(n_bytes / X.shape[0])


def _labels(
    parts: Parts, head: Source, settings: Settings, size: int, needed: bool
) -> tuple[Array, Array, Array, list[str]]:
    """The labelled rows, their classes, the rows that a person skipped, and any notes."""
    id_column = settings.id_column if settings.labels else None
    if table := table_of(head):
        for name, option in ((settings.label_column, "--label-column"), (id_column, "--id-column")):
            if name:
                table.find(name, option)
    if not (settings.labels or settings.label_column):
        read_labels(head, None, settings, needed=needed)  # its refusal lists the columns
    per_row = BYTES_PER_LABEL_CELL + BYTES_PER_ID * (id_column is not None)
    work = f"reading the labels of {parts.n_rows:,} rows"
    memory.require_memory(parts.held_bytes + per_row * parts.n_rows, work, "allow more memory")
    progress.report("reading the labels")
    source = parts.beside([name for name in (settings.label_column, id_column) if name], size)
    own_name, ids = identifiers(source, id_column)
    own = replace(settings, id_column=settings.id_column or own_name)
    y, skipped = read_labels(source, ids, own, needed=needed)
    labelled = np.flatnonzero(is_labeled(y))
    return labelled, y[labelled], skipped, source.notes


def _matrix_row_bytes(head: Source, settings: Settings) -> float:
    if not isinstance(head, Table):
        return _row_bytes(head.X)
    if settings.text_column:
        return 4 * TEXT_WIDTH
    widths = (len(cells[0]) if is_vector(cells.type) else 1 for cells in head.columns.values())
    return 4 * sum(widths)
