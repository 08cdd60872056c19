"""Gather each row's label, from the data or from the files of labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Self

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import are_flags, command, option
from sparsetc.data._batch import Batch, Vectors, table_of
from sparsetc.data._cells import Cells, first_true, listed
from sparsetc.data._place import Place
from sparsetc.data._row_source import InMemory, RowSource
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.formats._libsvm import LIBSVM
from sparsetc.data.side_files._label_file import from_array, read_label_file
from sparsetc.data.side_files._label_table import from_column
from sparsetc.data.side_files._label_values import GivenLabels, Origin, of_one_type
from sparsetc.data.side_files._shown_columns import Answered
from sparsetc.data.side_files._spreadsheets import is_respelling
from sparsetc.data.side_files._tasks import read_values

MOST_PAIRS = 100_000  # of classes to compare: a fraction of a second


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The labelled `rows`, ascending, and their classes as objects in `values`.

    The `skipped` rows were put to a person, who left them blank. `minus_marks` says whether −1
    marked the rows that have no label. The classes return to `own_type` once the answers that
    made them text are corrected.
    """

    rows: Array
    values: Array
    skipped: Array
    minus_marks: bool = False
    own_type: type | None = None

    @classmethod
    def of(cls, y: Array, listed_rows: Array, minus_marks: bool) -> Self:
        rows = np.flatnonzero(is_labeled(y))
        return cls(rows, y[rows], np.setdiff1d(np.flatnonzero(listed_rows), rows), minus_marks)

    def y(self, rows: Array | int) -> Array:
        """The labels of ascending `rows`, or of all if that is their number. None is no label."""
        if isinstance(rows, int):
            y, places = np.full(rows, None), self.rows
        else:
            y, places = np.full(len(rows), None), np.searchsorted(rows, self.rows)
        y[places] = self.values
        return y


def read_labels(
    batch: Batch,
    ids: Cells | None,
    settings: Settings,
    in_memory: GivenLabels | None = None,
    source: RowSource | None = None,
    with_every_column: Callable[[], RowSource] | None = None,
) -> KnownLabels:
    """The labels of the label column, of each file, and `in_memory`. The later one wins.

    `source` has all columns of the rows, where the `batch` has only their labels and identifiers.
    """
    notes = batch.notes
    data = Answered(source or InMemory(batch), ids, notes, with_every_column)
    files = [(path, read_label_file(path, data, settings)) for path in settings.labels]
    files += [(option("labels"), in_memory)] if in_memory else []
    if isinstance(batch, Table) and batch.is_regrouped:
        for path in (path for path, given in files if given.rows is None):
            raise Place(path).error(
                f"gives labels in order, but saving {batch.path} in partitions, or in parts with "
                "random names, has reordered its rows; give a table of identifiers and labels, "
                f"with {option('id_column')}",
                "id_column",
            )
    if settings.label_column or (not files and batch.format == LIBSVM):
        files.insert(0, (batch.path, _own_labels(batch, settings)))
    y, listed_rows = np.full(batch.n_rows, None), np.zeros(batch.n_rows, bool)
    marks, uses = None, None  # the files in which −1 is the marker, and a class
    for path, given in files:
        classes, minus_marks = read_values(given, settings, notes, may_be_blank=path != batch.path)
        if len(files) == 1 and given.rows is None:
            return KnownLabels.of(classes, listed_rows, minus_marks)
        if given.rows is not None and len(given.rows) < batch.n_rows:
            listed_rows[given.rows] = True
        kept = np.flatnonzero(is_labeled(classes))
        rows = kept if given.rows is None else given.rows[kept]
        _overrule(y, rows, classes[kept], path, notes, are_classes=settings.task == "classes")
        marks = path if minus_marks else marks
        uses = path if {-1, "-1"} & set(classes[kept]) else uses
    if marks and uses:
        raise InputError(
            f"-1 would mean unlabelled in {marks}, but be a class in {uses}; add "
            f"{option('unlabeled', -1)}, or {option('unlabeled', '')} if it is a class",
            option="unlabeled",
        )
    return KnownLabels.of(y, listed_rows, marks is not None)


def is_labeled(y: Array) -> Array:
    return np.not_equal(y, np.array(None))


def _overrule(
    y: Array, rows: Array, classes: Array, path: str, notes: list[str], *, are_classes: bool
) -> None:
    """Put `classes` in `rows` of y, and note the labels that change."""
    earlier = is_labeled(y)
    old = y[earlier]
    y[earlier], classes = np.split(
        of_one_type(old, classes, next(map(type, old), None)), [len(old)]
    )
    if are_classes:
        _warn_of_respelt(set(y[earlier]), set(classes), path)
    if (changed := earlier[rows] & (y[rows] != classes)).any():
        first = first_true(changed)
        notes.append(
            f"labels in conflict, where {path} overrules an earlier file: {changed.sum():,}, such "
            f"as row {rows[first]}, {quoted(classes[first])} for {quoted(y[rows[first]])}"
        )
    y[rows] = classes


def _warn_of_respelt(known: set[object], given: set[object], path: str) -> None:
    """A spreadsheet turns the answer 007 into 7, and 3-1 into a date."""
    pairs = product(*(sorted(map(str, own)) for own in (given - known, known - given)))
    for new, old in islice(pairs, MOST_PAIRS):
        if is_respelling(new, old):
            return warn(
                f"{path} has the new class {quoted(new)}, which is how a spreadsheet respells "
                f"{quoted(old)}; correct it if they mean the same, and use .xlsx for answers"
            )


def _own_labels(batch: Batch, settings: Settings) -> GivenLabels:
    name = settings.label_column
    if (table := table_of(batch)) and name is not None:
        return from_column(table, table.find(name, option("label_column")), settings)
    assert isinstance(batch, Vectors)
    given = from_array(batch.find(name or "label", option("label_column")), batch.path)
    return replace(given, origin=Origin.LIBSVM) if batch.format == LIBSVM else given


def refusal_without_labels(batch: Batch, settings: Settings) -> InputError | None:
    """The error for work that needs labels, if no option says where any are."""
    if settings.label_column or settings.labels or batch.format == LIBSVM:
        return None
    if (table := table_of(batch)) is None:
        message = f"say where the labels of {batch.path} are, with {option('labels', 'FILE')}"
        return InputError(message, path=batch.path, option="labels")
    names = listed(name for name in table.columns if name != table.key_column or batch is not table)
    start = command("suggest") if are_flags() else "suggest() and then add_labels()"
    return InputError(
        f"say where the labels are, with {option('label_column', 'NAME')} or "
        f"{option('labels', 'FILE')}; {batch.path} has the columns {names}. With none yet, run "
        f"{start}",
        path=batch.path,
        option="label_column",
    )
