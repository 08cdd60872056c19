"""From a user's files to X and y."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.data._cells import Cells, listed, trimmed
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._choosing import choose_features, join_blocks
from sparsetc.data.columns._kinds import NumberColumn, VectorColumn, require_plain
from sparsetc.data.columns._narrow import narrowed, used_columns
from sparsetc.data.columns._preprocessing import Preprocessing, first_index
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.formats._anndata import warn_of_own_axes
from sparsetc.data.formats._arrays import Vectors
from sparsetc.data.formats._libsvm import LIBSVM
from sparsetc.data.formats._source import Source, binary_format, read_source, table_of
from sparsetc.data.side_files._edges import read_edges
from sparsetc.data.side_files._label_file import from_array
from sparsetc.data.side_files._label_values import report_look_alikes
from sparsetc.data.side_files._labels import read_labels
from sparsetc.graph._weighted import WeightedGraph
from sparsetc.model.classes._reading import check_not_quantities, labels_of, natural_type
from sparsetc.model.classes._targets import Classes

SizeCheck: TypeAlias = Callable[[Matrix, int, int], None]  # X, its classes and its labels

FEW_CLASSES = 20  # more than this, with under two rows to a class, are no classes


@dataclass(frozen=True)
class Rows:
    """X, and what ties it to its file: the `ids` from `id_column`, and the `lines` of text.

    If X is only a part of its file, it has the `file_rows`, among `n_file_rows`.
    """

    path: str
    format: str
    X: Matrix
    id_column: str | None
    ids: Cells | None
    lines: Array | None
    notes: list[str]
    without_text: Array
    file_rows: Array | None
    n_file_rows: int


@dataclass(frozen=True)
class Dataset(Rows):
    """`y` is an object array with None in the unlabelled rows; `labels` is the same, encoded.

    The `skipped` rows are listed in a file of labels, but blank. With `edges`, X may lack columns.
    """

    y: Array
    labels: Classes
    preprocessing: Preprocessing
    left_out: dict[str, str]
    n_imputed: int
    shown: dict[str, Cells]
    skipped: Array
    edges: WeightedGraph | None

    @property
    def features(self) -> Matrix | None:
        return self.X if self.X.shape[1] else None


def read_dataset(
    path: str,
    settings: Settings,
    check_size: SizeCheck | None = None,
    *,
    needs_labels: bool = True,
) -> Dataset:
    """X and y. `check_size` may refuse the job before a mapped X is read."""
    progress.report(f"reading {path}")
    if settings.encoder is not None and settings.text_column is None:
        raise InputError("--encoder needs --text-column NAME", option="--text-column")
    return dataset_of(read_source(path, settings), settings, check_size, needs_labels)


def dataset_of(
    source: Source,
    settings: Settings,
    check_size: SizeCheck | None,
    needs_labels: bool,
    given: tuple[Array, Array] | None = None,
) -> Dataset:
    """`given` is what `read_labels` would return, if that has been read already."""
    path = source.path
    if settings.text_column is not None and not isinstance(source, Table):
        raise Place(path).error("holds vectors, and no column for --text-column", "--text-column")
    if check_size is not None and isinstance(source, Vectors):
        check_size(source.X, 2, 0)  # even the labels of so many rows may not fit
    id_column, ids = identifiers(source, settings.id_column)
    settings = replace(settings, id_column=settings.id_column or id_column)
    shown = _shown(source, settings)
    y, skipped = given or read_labels(source, ids, settings, needed=needs_labels)
    labels = _encoded(y, " with ".join(settings.labels) or path, needs_labels)

    edges = _edges(source, ids, settings)

    left_out: dict[str, str] = {}
    if isinstance(source, Table):
        label_column = settings.label_column and source.get(settings.label_column)
        features = choose_features(source, settings, (label_column, id_column))
        X, left_out = join_blocks(features.blocks, source), features.left_out
        steps = Preprocessing(X.shape[1], features.columns, id_column, features.decimal)
    else:
        X, steps = _unnamed_features(source, settings)
    if check_size is not None:
        check_size(X, len(labels.classes), len(labels.rows))
    steps.impute = settings.impute
    is_table = isinstance(source, Table)
    scaling = "none" if settings.scale == "auto" and not is_table else settings.scale
    X, n_imputed = steps.learn(X, source, scaling)
    rows = _rows(source, steps, X, id_column, ids)
    return Dataset(
        **vars(rows),
        y=y,
        labels=labels,
        preprocessing=steps,
        left_out=left_out,
        n_imputed=n_imputed,
        shown=shown,
        skipped=skipped,
        edges=edges,
    )


def read_new_rows(
    path: str,
    steps: Preprocessing,
    settings: Settings,
    check_size: Callable[[Source], None] = lambda _: None,
) -> Rows:
    progress.report(f"reading {path}")
    steps, settings = for_new_rows(steps, settings)
    source = read_source(path, settings, steps.column_names)
    check_size(source)
    if isinstance(source, Vectors):
        warn_of_own_axes(source)
    return new_rows_of(source, steps, settings)


def for_new_rows(steps: Preprocessing, settings: Settings) -> tuple[Preprocessing, Settings]:
    """Both, in agreement on any text."""
    steps = steps.with_text_of(settings)
    text = steps.text_column
    return steps, replace(settings, text_column=text.name) if text else settings


def new_rows_of(source: Source, steps: Preprocessing, settings: Settings) -> Rows:
    id_column = settings.id_column
    if id_column is None and steps.id_column is not None and isinstance(source, Table):
        id_column = source.get(steps.id_column)
    return _rows(source, steps, steps.apply(source, settings), *identifiers(source, id_column))


def _rows(
    source: Source, steps: Preprocessing, X: Matrix, id_column: str | None, ids: Cells | None
) -> Rows:
    lines, blank = None, np.empty(0, np.intp)
    if isinstance(source, Table):
        lines = source.lines
        if (text := steps.text_column) and text.width == steps.width:
            blank = np.flatnonzero(is_blank(source.columns[source.find(text.name, "the model")]))
    place = source.file_rows, source.n_file_rows or source.n_rows
    return Rows(source.path, source.format, X, id_column, ids, lines, source.notes, blank, *place)


def identifiers(source: Source, name: str | None) -> tuple[str | None, Cells | None]:
    if isinstance(source, Vectors) and source.beside:
        return identifiers(source.beside, name or next(iter(source.beside.columns)))
    if name is None:
        return None, None
    if isinstance(source, Vectors):
        return name, from_array(source.find(name, "--id-column"), source.path).cells
    name = source.find(name, "--id-column")
    require_plain(source, name)
    return name, source.typed[name] if source.typed else trimmed(source.columns[name])


def _edges(source: Source, ids: Cells | None, settings: Settings) -> WeightedGraph | None:
    if settings.edges is None:
        return None
    if ids is None and isinstance(source, Table) and binary_format(settings.edges) != "npz":
        raise InputError(
            f"--edges needs --id-column NAME, the column of {source.path} that names the nodes; "
            f"it has {listed(source.columns)}",
            option="--id-column",
        )
    return read_edges(settings.edges, source.n_rows, ids, settings, source.notes)


def _shown(source: Source, settings: Settings) -> dict[str, Cells]:
    source = table_of(source) or source
    if isinstance(source, Vectors):
        return {n: from_array(source.find(n, "--show"), source.path).cells for n in settings.show}
    names = [source.find(name, "--show") for name in settings.show]
    if settings.text_column:
        names.insert(0, source.find(settings.text_column, "--text-column"))
    for name in names:
        require_plain(source, name)
    return {name: (source.typed or source.columns)[name] for name in names}


def _encoded(y: Array, path: str, needed: bool) -> Classes:
    rows = np.flatnonzero(np.not_equal(y, np.array(None)))
    classes = set(y[rows])
    if len(classes) < 2 and not needed:
        return Classes(natural_type(np.array(list(classes), object)), rows, np.zeros_like(rows))
    if len(classes) < 2:
        found = f"only one class, {quoted(classes.pop())}" if classes else "no labelled rows"
        raise Place(path).error(
            f"has {found}; label at least one row of each class ('sparsetc suggest' chooses "
            "some), or add --classes or --hints"
        )
    is_text = any(isinstance(each, str) for each in classes)
    if is_text and len(classes) > max(FEW_CLASSES, len(y) / 2):
        raise Place(path).error(
            f"has {len(classes):,} different labels in {len(y):,} rows, like identifiers; "
            "a classifier needs classes"
        )
    report_look_alikes(classes)
    longest = max(len(str(each)) for each in classes)
    work = f"giving {len(y):,} rows a label of up to {longest:,} characters"
    require_memory(longest * len(y), work, "shorten the labels")
    labels = labels_of(rows, y[rows])
    with collecting_warnings():  # the fit will give the same ones
        check_not_quantities(labels)
    return labels


def _unnamed_features(vectors: Vectors, settings: Settings) -> tuple[Matrix, Preprocessing]:
    if settings.ignore or settings.categorical or settings.numeric:
        raise Place(vectors.path).error(
            "has no named columns for --ignore, --categorical or --numeric", "--ignore"
        )
    X, first = vectors.X, None
    if vectors.format == LIBSVM:
        first = first_index(X)
        X = sp.csr_array((X.data, X.indices - first, X.indptr), (X.shape[0], X.shape[1] - first))
    steps = Preprocessing(X.shape[1], first_index=first)
    if (kept := used_columns(X)) is not None:
        steps = Preprocessing(len(kept) + 1, first_index=first, kept=kept, file_width=X.shape[1])
        vectors.notes.append(f"only {len(kept):,} of the {X.shape[1]:,} columns hold a value")
        X = narrowed(X, kept)
    elif vectors.column_names:
        steps.columns = [NumberColumn(name) for name in vectors.column_names]
    elif vectors.name:
        steps.columns = [VectorColumn(vectors.name, X.shape[1])]
    return X, steps
