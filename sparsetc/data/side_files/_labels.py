"""Gather each row's label, from the data or from the files of labels."""

from dataclasses import replace

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import Cells, first_true, listed
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.formats._arrays import Vectors
from sparsetc.data.formats._libsvm import LIBSVM
from sparsetc.data.formats._source import Source, table_of
from sparsetc.data.side_files._label_file import from_array, from_column, read_label_file
from sparsetc.data.side_files._label_values import GivenLabels, Origin, class_name, read_classes


def read_labels(
    source: Source, ids: Cells | None, settings: Settings, *, needed: bool = True
) -> tuple[Array, Array]:
    """An object array with None in the unlabelled rows, and the rows that a person skipped.

    Of several files, the later one wins.
    """
    marker, notes, texts = settings.unlabeled, source.notes, None
    if isinstance(source, Table) and settings.text_column:
        texts = source.columns.get(source.get(settings.text_column) or "")
    files = [
        (path, read_label_file(path, source.n_rows, ids, settings, texts))
        for path in settings.labels
    ]
    if isinstance(source, Table) and source.is_regrouped:
        for path in (path for path, given in files if given.rows is None):
            raise Place(path).error(
                f"gives labels in order, but saving {source.path} in partitions has reordered its "
                "rows; give a table of identifiers and labels, with --id-column",
                "--id-column",
            )
    if settings.label_column or (not files and (needed or source.format == LIBSVM)):
        files.insert(0, (source.path, _own_labels(source, settings.label_column)))
    y, listed_rows = np.full(source.n_rows, None), np.zeros(source.n_rows, bool)
    marks, uses = None, None  # the files in which −1 is the marker, and a class
    for path, given in files:
        classes, minus_marks = read_classes(
            given, marker, notes, may_be_blank=path in settings.labels
        )
        if len(files) == 1 and given.rows is None:
            return classes, np.flatnonzero(listed_rows)
        if given.rows is not None and len(given.rows) < source.n_rows:
            listed_rows[given.rows] = True
        kept = np.flatnonzero(is_labeled(classes))
        rows = kept if given.rows is None else given.rows[kept]
        _overrule(y, rows, classes[kept], path, notes)
        marks = path if minus_marks else marks
        uses = path if {-1, "-1"} & set(classes[kept]) else uses
    if marks and uses:
        raise InputError(
            f"-1 would mean unlabelled in {marks}, but be a class in {uses}; add --unlabeled -1, "
            'or --unlabeled "" if it is a class',
            option="--unlabeled",
        )
    return y, np.flatnonzero(listed_rows & ~is_labeled(y))


def is_labeled(y: Array) -> Array:
    return np.not_equal(y, np.array(None))


def _overrule(y: Array, rows: Array, classes: Array, path: str, notes: list[str]) -> None:
    """Put `classes` in `rows` of y, and note the labels that change."""
    earlier = is_labeled(y)
    if len(rows) and earlier.any() and type(classes[0]) is not type(y[first_true(earlier)]):
        y[earlier] = [class_name(each) for each in y[earlier]]  # text can hold both kinds
        classes = np.array([class_name(each) for each in classes], object)
    if (changed := earlier[rows] & (y[rows] != classes)).any():
        first = first_true(changed)
        notes.append(
            f"labels in conflict, where {path} overrules an earlier file: {changed.sum():,}, such "
            f"as row {rows[first]}, {quoted(classes[first])} for {quoted(y[rows[first]])}"
        )
    y[rows] = classes


def _own_labels(source: Source, name: str | None) -> GivenLabels:
    if table := table_of(source):
        if name is not None:
            return from_column(table, table.find(name, "--label-column"))
        raise InputError(
            f"say where the labels are, with --label-column NAME or --labels FILE; {source.path} "
            f"has the columns {listed(table.columns)}. With none yet, run 'sparsetc suggest'",
            path=source.path,
            option="--label-column",
        )
    assert isinstance(source, Vectors)
    if name is None and source.format != LIBSVM:
        raise InputError(
            f"say where the labels of {source.path} are, with --labels FILE",
            path=source.path,
            option="--labels",
        )
    given = from_array(source.find(name or "label", "--label-column"), source.path)
    return replace(given, origin=Origin.LIBSVM) if source.format == LIBSVM else given
