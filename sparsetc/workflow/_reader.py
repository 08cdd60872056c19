"""`Reader`: a job's rows and labels, and from those the X of all rows, or of a core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from sparsetc._runtime import memory, progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import collecting_warnings
from sparsetc._runtime.options import option
from sparsetc.data._batch import Batch, Vectors, table_of
from sparsetc.data._cells import Cells, folded
from sparsetc.data._dataset import Dataset, Draft, check_names, draft_of, identifiers
from sparsetc.data._input import input_of
from sparsetc.data._keys import Keys
from sparsetc.data._place import Place
from sparsetc.data._row_source import InMemory, RowSource
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import NumberColumn
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.data.formats._frames import as_frame, index_name
from sparsetc.data.formats._picture_folder import with_source
from sparsetc.data.side_files._edges import is_adjacency
from sparsetc.data.side_files._labels import KnownLabels, read_labels, refusal_without_labels
from sparsetc.data.side_files._tasks import count_columns
from sparsetc.estimators._base import learner_of
from sparsetc.model._plan import Plan, piece_rows
from sparsetc.model.auto._default import view_bytes
from sparsetc.workflow import _sizes
from sparsetc.workflow._answers import labels_by_key
from sparsetc.workflow._options import Options
from sparsetc.workflow._working import working
from sparsetc.workflow._workspace import Workspace

BYTES_PER_LABEL_CELL, BYTES_PER_ID = 50, 50  # for each row of a file that is read in blocks
WIDTH_MARGIN = 1.1  # another core may hold a few more categories
MOST_SHOWN_BYTES = 1e5  # of a row's ignored columns; more is no longer text for a person to read
MOST_KEPT_BYTES = 64e6  # a table up to this size stays beside X, so that its rows can be shown


@dataclass(frozen=True, eq=False)
class Survey:
    """What a first pass over all rows finds. `refusal` is for work that needs labels."""

    format: str
    n_rows: int
    notes: list[str]
    labels: KnownLabels
    refusal: InputError | None


class Reader:
    """Data that may fit is read and surveyed at once. Larger data waits for a `workspace`."""

    def __init__(self, data: Any, options: Options) -> None:
        options = with_source(
            options, os.fspath(data) if isinstance(data, str | os.PathLike) else None
        )
        self.input = input_of(data, options.settings)
        if self.input.frame is not None and options.id_column is None:
            options = replace(options, index_name=index_name(self.input.frame))
        self.options = options
        self.workspace = Workspace(None)
        self.known: Survey | None = None
        self._blocks: RowSource | None = None
        self._ids: tuple[str | None, Cells | None] | None = None
        self._refused_bytes = 0.0
        self._held = _sizes.read_if_it_fits(self.input, options)
        if isinstance(self._held, Vectors) and not self._fits(self._held.X, 2, 0):
            self._held = None  # even the labels of so many rows may not fit
        self.is_whole = self._held is not None
        if self._held is not None:
            self._ids = identifiers(self._held, options.id_column)
            self.survey()

    @contextmanager
    def working(self, output: str | None = None) -> Iterator[Workspace]:
        """Around each step. What was opened in blocks lasts only as long as its workspace."""
        with working(self.options, output) as self.workspace:
            try:
                yield self.workspace
            finally:
                self._blocks = None

    def source(self) -> RowSource:
        """All rows: as one block if they fit, and else in many."""
        if self.is_whole:
            with collecting_warnings():  # they were given when the file was first read
                return InMemory(self._held or self.input.reading()[1]())
        if self._blocks is None:
            self._blocks = source = self.input.blocks(self.workspace.spool)
            _sizes.require_smallest_core(self.options, source)
        return self._blocks

    def survey(self) -> Survey:
        if self.known is None:
            self.known = self._surveyed(self.source())
        return self.known

    @cached_property
    def keys(self) -> Keys:
        if self._ids is not None:
            return self.input.keys(
                *self._ids, self.known.n_rows if self.known else self.source().n_rows
            )
        source = self.source()
        name = identifiers(source.head(), self.options.id_column)[0]
        batch = source.beside([name] if name else [], piece_rows(source.row_bytes))
        return self.input.keys(*identifiers(batch, name), source.n_rows)

    def dataset(self, labels: KnownLabels, *, needs_labels: bool) -> Dataset:
        """X and y of all rows if solving on them fits, and else of the largest core that does."""
        if self.is_whole:
            if data := self._whole(labels, needs_labels):
                return data
            self._held = self._ids = None
            self.is_whole = False
            memory.release_freed()
        return self._core(labels, needs_labels)

    def require_whole(self, work: str, n_columns: int, n_labels: int) -> None:
        """Raise MemoryError, with what it would take, unless all rows can be solved at once."""
        source = self.source()
        row_bytes = _sizes.likely_row_bytes(source.head(), self.options)
        needed = learner_of(self.options.new_model()).memory_needed(
            source.n_rows, n_columns, n_labels
        )
        n_bytes = max(needed + source.n_rows * row_bytes, self._refused_bytes)
        if not self.is_whole or not memory.fits(n_bytes):
            work = f"{work} fits all {source.n_rows:,} rows again and again, which"
            cure = "use a sample of the rows, and label the others with its model"
            n_bytes = (
                n_bytes if self._refused_bytes else max(n_bytes, source.n_rows * source.row_bytes)
            )
            raise memory.out_of_memory(n_bytes, work, cure)

    def every_row(self) -> Batch:
        """With every column, for a person to read."""
        self._require_readable()
        source = self._with_every_column(self.source())
        if isinstance(source, InMemory):
            return source.whole()
        return source.taken(np.arange(source.n_rows), piece_rows(source.row_bytes))

    def _require_readable(self) -> None:
        if self._held is None and not self.input.can_be_read_again:
            raise InputError(f"{self.input.name} cannot be read again; save it as a file first")

    def rows_at(self, rows: Array, steps: Preprocessing) -> pd.DataFrame:
        """These rows as the user gave them, indexed by key."""
        if (frame := self.input.frame) is None:
            self._require_readable()
            source, order = self.source(), np.argsort(rows)
            source = self._with_every_column(source)
            if isinstance(source, InMemory) and isinstance(whole := source.whole(), Vectors):
                source = InMemory(replace(whole, named={}))  # no other array need be unpacked
            batch = source.taken(rows[order], piece_rows(source.row_bytes))
            numbers = [each.name for each in steps.columns or () if isinstance(each, NumberColumn)]
            frame = as_frame(batch, numbers, steps.decimal).iloc[np.argsort(order)]
        else:
            frame = frame.iloc[rows]
        keys = self.keys.index[rows]
        is_key = [folded(str(name)) == folded(str(keys.name)) for name in frame.columns]
        return frame.loc[:, ~np.array(is_key) | (keys.name is None)].set_axis(keys)

    def _with_every_column(self, source: RowSource) -> RowSource:
        """The columns that the job has no use for are read only to be shown, and if they fit."""
        if (table := table_of(source.head())) and table.unread:
            with suppress(MemoryError), collecting_warnings():
                whole = self.input.with_every_column().blocks(self.workspace.spool)
                return whole if whole.row_bytes < source.row_bytes + MOST_SHOWN_BYTES else source
        return source

    def _surveyed(self, source: RowSource) -> Survey:
        options, head = self.options, self._held or source.head()
        check_names(head, options)
        if isinstance(head, Table) and head.is_regrouped and is_adjacency(options.edges):
            raise Place(head.path).error(
                "has lost the order of its rows, by which an adjacency matrix names them; give "
                f"{option('edges')} as a table of identifiers",
                "edges",
            )
        id_column = identifiers(head, options.id_column)[0]
        names = [options.label_column, id_column if options.labels else None]
        if not self.is_whole:
            if options.label_column and (table := table_of(head)):
                table.find(options.label_column, option("label_column"))
            per_row = BYTES_PER_LABEL_CELL + BYTES_PER_ID * bool(
                options.labels and options.id_column
            )
            work = f"reading the labels of {source.n_rows:,} rows"
            require_memory(source.held_bytes + per_row * source.n_rows, work, "allow more memory")
            progress.report("reading the labels")
        batch = source.beside(list(filter(None, names)), piece_rows(source.row_bytes))
        ids = identifiers(batch, id_column)[1] if options.labels else None
        in_memory = options.labels_in_memory
        given = (
            None if in_memory is None else labels_by_key(in_memory, self.keys, task=options.task)
        )
        labels = read_labels(
            batch,
            ids,
            replace(options, id_column=options.id_column or id_column),
            given,
            source,
            partial(self._with_every_column, source),
        )
        refusal = None if given else refusal_without_labels(head, options)
        return Survey(batch.format, source.n_rows, batch.notes, labels, refusal)

    def _fits(self, X: Matrix, n_classes: int, n_labels: int, draft: Draft | None = None) -> bool:
        n_bytes = _sizes.whole_bytes(self.options, X, n_classes, n_labels)
        if draft:
            n_bytes += X.shape[0] * view_bytes(draft.view_widths, n_classes)
            n_bytes = max(n_bytes, draft.extra_bytes)
        self._refused_bytes = n_bytes
        cheaper = f"{option('method', 'local-linear')}, " if self.options.method == "auto" else ""
        work = f"labelling {X.shape[0]:,} rows of {X.shape[1]:,} columns"
        advice = f"use {cheaper}fewer rows or a larger machine"
        return _sizes.fits_whole(n_bytes, work, advice, self.input, self.options)

    def _draft(self, batch: Batch, y: Array, needs_labels: bool) -> Draft:
        batch = replace(batch, notes=list(self.survey().notes))
        return draft_of(batch, self.options, y, needs_labels=needs_labels)

    def _whole(self, labels: KnownLabels, needs_labels: bool) -> Dataset | None:
        batch = cast(InMemory, self.source()).whole()
        draft = self._draft(batch, labels.y(batch.n_rows), needs_labels)
        if not self._fits(draft.outline, draft.labels.n_columns, len(labels.rows), draft):
            return None
        is_small = isinstance(batch, Table) and InMemory(batch).held_bytes <= MOST_KEPT_BYTES
        if not isinstance(batch, Table) and self.input.can_be_read_again:
            self._held = None  # scaling changes a matrix in place
        data = draft.finish()
        self._held = batch if is_small and not memory.is_limited() else None
        return data

    def _core(self, labels: KnownLabels, needs_labels: bool) -> Dataset:
        source, counts = (
            self.source(),
            (max(2, count_columns(labels.values, self.options)), len(labels.rows)),
        )
        row_bytes = _sizes.likely_row_bytes(source.head(), self.options)
        while True:  # only a core's own rows show how wide their categories and texts make X
            memory.release_freed()
            n_bytes = _sizes.core_bytes(self.options, source, row_bytes, *counts)
            plan = Plan.largest(source.n_rows, len(labels.rows), n_bytes)
            rows = plan.core(labels.rows, self.options.random_state).rows
            batch = source.taken(rows, piece_rows(source.row_bytes))
            self.input.check_unchanged()
            draft = self._draft(batch, labels.y(rows), needs_labels)
            found, n_classes = _sizes.draft_row_bytes(draft), draft.labels.n_columns
            n_bytes = _sizes.core_bytes(self.options, source, found, n_classes, len(labels.rows))
            if found <= row_bytes or n_bytes(plan.n_core) <= memory.room():
                return draft.finish()
            row_bytes = WIDTH_MARGIN * found
            del batch, draft
