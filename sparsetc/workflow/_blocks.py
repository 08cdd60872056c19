"""Label one block of a file's rows. This is all that a cluster's workers run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from sparsetc._runtime import cluster, progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import collecting_warnings
from sparsetc._runtime.options import are_flags, spelt_as_flags
from sparsetc.data._cells import MOST_LISTED
from sparsetc.data._dataset import Rows, new_rows_of
from sparsetc.data._row_source import RowSource
from sparsetc.data._settings import Settings
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.model._new_rows import Inference
from sparsetc.model._novelty import NOVEL_ABOVE
from sparsetc.model.real._fit import RealInference
from sparsetc.workflow._columns import ResultColumns, result_columns
from sparsetc.workflow._copies import Original
from sparsetc.workflow._results import with_ids


@dataclass(frozen=True, eq=False)
class CoreResults:
    """What the solve gave the core's `rows`. They are not yet spelt."""

    rows: Array
    columns: dict[str, Array]


@dataclass(frozen=True, eq=False)
class BlockJob:
    """Without a `core`, all rows are new ones."""

    source: RowSource
    steps: Preprocessing
    settings: Settings
    inference: Inference | RealInference
    piece_rows: int
    core: CoreResults | None
    original: Original | None = None  # of the files that a worker reads
    as_flags: bool = field(default_factory=are_flags)  # how a worker words its messages

    def label(self, block: range) -> tuple[pa.Table, dict[str, Any]]:
        """The block's part of the output, and of the summary."""
        tables, guessed, kind = [], [], result_columns(self.inference.fit)
        counts, notes, novel = np.zeros(kind.fit.targets.n_columns, int), list[str](), 0
        with progress.hidden(), spelt_as_flags(self.as_flags), collecting_warnings() as notices:
            for batch in self.source.pieces(block, self.piece_rows):
                n_notes = len(batch.notes)
                rows = new_rows_of(batch, self.steps, self.settings)
                notes = notes or rows.notes[n_notes:]
                columns, own = self._columns(kind, rows)
                counts += kind.counts(columns)
                novel += int(np.count_nonzero(columns.get("novelty", np.empty(0)) > NOVEL_ABOVE))
                tables.append(pa.table(with_ids(rows, kind.spelt(columns))))
                guessed.append(own)
        table, far = pa.concat_tables(tables), np.concatenate(guessed)
        return table, {
            "counts": counts.tolist(),
            "guessed": len(far),
            "first_guessed": far[:1].tolist(),
            "unreached": int(np.count_nonzero(~np.asarray(table["reached"]))) if self.core else 0,
            "novel": novel,
            "notes": notes,
            "warnings": [str(notice) for notice in notices[:MOST_LISTED]],
        }

    def _columns(self, kind: ResultColumns, rows: Rows) -> tuple[dict[str, Array], Array]:
        """The results of a piece, and the file's rows whose class is a guess."""
        numbers = rows.file_rows
        assert numbers is not None
        if self.core is None:
            columns, guessed = kind.of_new(self.inference, rows)
            return columns, numbers[guessed]
        first, last = np.searchsorted(self.core.rows, (numbers[0], numbers[-1] + 1))
        own = self.core.rows[first:last] - numbers[0]
        others = np.delete(np.arange(len(numbers)), own)
        new, guessed = kind.of_new(self.inference, rows, others) if len(others) else ({}, others)
        columns = {}
        for name, values in self.core.columns.items():
            columns[name] = np.empty(len(numbers), values.dtype)
            columns[name][own] = values[first:last]
            columns[name][others] = new.get(name, kind.not_given)
        return columns, numbers[others][guessed]


def label_on_worker(job: BlockJob, block: range) -> tuple[pa.Table, dict[str, Any]]:
    try:
        with cluster.on_worker():
            _check(job.original)
            try:
                return job.label(block)
            finally:
                _check(job.original)
    except FileNotFoundError as error:
        raise InputError(
            f"a worker cannot find {error.filename}; the workers need the data, and the folder of "
            "the output, at the same paths as this machine"
        ) from error


def _check(original: Original | None) -> None:
    if original is not None:
        original.check()
