"""From a batch of rows and their labels to X and y."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import collecting_warnings
from sparsetc._runtime.options import command, option
from sparsetc.data._batch import Batch, Vectors, table_of
from sparsetc.data._cells import MISSING_WORDS, Cells, listed, spellings, tidy, trimmed
from sparsetc.data._picture_cells import PictureCells
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._choosing import ChosenColumns, choose_features, find_all
from sparsetc.data.columns._joining import join_columns, matrix_type
from sparsetc.data.columns._kinds import NumberColumn, VectorColumn, require_plain
from sparsetc.data.columns._narrow import narrowed, used_columns
from sparsetc.data.columns._new_rows import read_alike
from sparsetc.data.columns._preprocessing import Preprocessing, first_index
from sparsetc.data.columns._roles import follows_labels
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._libsvm import LIBSVM
from sparsetc.data.formats._picture_folder import with_source
from sparsetc.data.formats._registry import read_whole
from sparsetc.data.side_files._edges import is_adjacency, read_edges
from sparsetc.data.side_files._label_file import from_array
from sparsetc.data.side_files._label_values import MEANS_UNLABELED, report_look_alikes
from sparsetc.data.side_files._labels import is_labeled, read_labels, refusal_without_labels
from sparsetc.data.side_files._tasks import real_labels
from sparsetc.graph._weighted import WeightedGraph
from sparsetc.model._targets import Targets
from sparsetc.model.classes._reading import check_not_quantities, labels_of, natural_type
from sparsetc.model.classes._targets import Classes

FEW_CLASSES = 20  # more than this, with under two rows to a class, are no classes


@dataclass(frozen=True)
class Rows:
    """X, and what ties it to its file: the `ids` from `id_column`, and the `lines` of text.

    If X is only a part of its file, it has the `file_rows`, among `n_file_rows`. `carried` are the
    columns that the user wants beside the results. Where there are pictures, `unreadable` has the
    cause for each row that is to get no label.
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
    carried: dict[str, Cells]
    unreadable: dict[int, str] | None

    @property
    def unreadable_rows(self) -> Array:
        return np.array(sorted(self.unreadable or ()), np.intp)


@dataclass(frozen=True)
class Dataset(Rows):
    """`y` is an object array with None in the unlabelled rows; `labels` is the same, encoded.

    With `edges`, X may lack columns. `partly_filled` has a mask of each mostly empty column.
    `groups` has the cells of any column of groups, and `pictures` those of each column of pictures.
    """

    y: Array
    labels: Targets
    preprocessing: Preprocessing
    left_out: dict[str, str]
    n_imputed: int
    shown: dict[str, Cells]
    edges: WeightedGraph | None
    partly_filled: list[Array]
    groups: Array | None
    pictures: list[PictureCells]

    @property
    def features(self) -> Matrix | None:
        return self.X if self.X.shape[1] else None

    def with_labels(self, y: Array, settings: Settings, *, needed: bool = False) -> Self:
        """A picture that cannot be read teaches nothing, so its label is left out."""
        y[self.unreadable_rows] = None
        return replace(self, y=y, labels=encoded_labels(y, self.path, settings, needed))

    def would_leak(self, labelled: Array) -> bool:
        """Whether a column of X is filled in along with these labels."""
        is_labelled = np.isin(np.arange(len(self.y)), labelled)
        return any(follows_labels(is_filled, is_labelled) for is_filled in self.partly_filled)


@dataclass(frozen=True, eq=False)
class Draft:
    """A data set whose size is known, but whose X is not yet made: `finish` does that.

    `outline` has X's shape and type, and holds no values of its own. `extra_bytes` is the most
    that any one step takes on the way.
    """

    outline: Matrix
    labels: Targets
    view_widths: list[int]
    extra_bytes: float
    finish: Callable[[], Dataset]


def read_dataset(path: str, settings: Settings) -> Dataset:
    """X and y of a whole file."""
    progress.report(f"reading {path}")
    batch = read_whole(DataFile(path, settings := with_source(settings, path)))
    if refusal := refusal_without_labels(batch, settings):
        raise refusal
    name, ids = identifiers(batch, settings.id_column)
    labels = read_labels(batch, ids, replace(settings, id_column=settings.id_column or name))
    return draft_of(batch, settings, labels.y(batch.n_rows), needs_labels=True).finish()


def draft_of(batch: Batch, settings: Settings, y: Array, *, needs_labels: bool) -> Draft:
    check_names(batch, settings)
    id_column, ids = identifiers(batch, settings.id_column)
    settings = replace(settings, id_column=settings.id_column or id_column)
    shown = _shown(batch, settings)
    labels = encoded_labels(y, batch.path, settings, needs_labels, batch.notes)
    edges = _edges(batch, ids, settings)
    longest = max((len(str(each)) for each in getattr(labels, "classes", ())), default=0)
    make_X: Callable[[], Matrix]
    partly_filled = []
    if isinstance(batch, Table):
        label_column = settings.label_column and batch.get(settings.label_column)
        # A column of groups is a feature only if an option asks for that too.
        asked = set(find_all(batch, [*settings.categorical, *settings.numeric], option("numeric")))
        group_column = {settings.group_column and batch.get(settings.group_column)} - asked
        taken = label_column, id_column, batch.key_column, *group_column
        chosen = choose_features(batch, settings, taken, labels.rows)
        texts, left_out, marked = chosen.unencoded, chosen.left_out, chosen.marked()
        width = sum(each.width for each in chosen.columns) + len(marked)
        dtype = matrix_type(chosen.values, batch.n_rows * width)
        outline = np.broadcast_to(np.zeros(1, dtype), (batch.n_rows, width))
        steps = Preprocessing(width, chosen.columns, id_column, chosen.decimal, fills_gaps=True)
        steps.marked, scaling = marked if len(marked) else None, settings.scale
        partly_filled = [own for name, own in chosen.partly_filled.items() if name not in left_out]
        make_X = partial(_joined, chosen, batch)
    else:
        (outline, steps), texts, left_out = _unnamed_features(batch, settings), [], {}
        scaling, make_X = "none" if settings.scale == "auto" else settings.scale, lambda: outline

    def finish() -> Dataset:
        work = f"giving {len(y):,} rows a label of up to {longest:,} characters"
        require_memory(longest * len(y), work, "shorten the labels")
        steps.impute = settings.impute
        X, n_imputed = steps.learn(make_X(), batch, scaling)
        rows = _rows(batch, steps, X, settings, id_column, ids)
        data = Dataset(
            **vars(rows),
            y=y,
            labels=labels,
            preprocessing=steps,
            left_out=left_out,
            n_imputed=n_imputed,
            shown=shown,
            edges=edges,
            partly_filled=partly_filled,
            groups=_groups(batch, settings.group_column),
            pictures=[_pictures(batch, each.name, settings) for each in steps.images],
        )
        return data.with_labels(y, settings, needed=needs_labels) if data.unreadable else data

    extra_bytes = max(longest * len(y), sum(text.n_bytes for text in texts))
    view_widths = steps.view_widths if settings.has_views else []
    return Draft(outline, labels, view_widths, extra_bytes, finish)


def check_names(batch: Batch, settings: Settings) -> None:
    """Raise for an option that names a column which the batch lacks."""
    if settings.encoder is not None and not settings.texts:
        needs = (
            f"{option('encoder')} needs {option('text_column', 'NAME')} or {option('text', 'NAME')}"
        )
        raise InputError(needs, option="text_column")
    if settings.image_encoder is not None and not settings.image:
        needs = (
            f"{option('image_encoder')} needs a folder of pictures, or {option('image', 'NAME')}"
        )
        raise InputError(needs, option="image")
    if isinstance(batch, Table):
        for name in ("ignore", "categorical", "numeric", "image"):
            find_all(batch, getattr(settings, name), option(name))
    elif settings.texts or settings.image:
        name = "text_column" if settings.text_column else "text" if settings.text else "image"
        raise Place(batch.path).error(f"holds vectors, and no column for {option(name)}", name)
    _shown(batch, settings)
    _groups(batch, settings.group_column)


def _pictures(batch: Batch, name: str, settings: Settings) -> PictureCells:
    """Without the other columns, which need not be held."""
    assert isinstance(batch, Table)
    own, typed = (
        {name: each[name]} if name in each else {} for each in (batch.columns, batch.typed)
    )
    return PictureCells(replace(batch, columns=own, typed=typed, top=None), name, settings.source)


def _groups(batch: Batch, name: str | None) -> Array | None:
    """Each row's group, whatever the case and the spacing of its name. A blank has none."""
    if name is None:
        return None
    batch = table_of(batch) or batch
    if isinstance(batch, Vectors):
        cells = from_array(batch.find(name, option("group_column")), batch.path).cells
    else:
        require_plain(batch, name := batch.find(name, option("group_column")))
        cells = batch.columns[name]
    texts, positions = spellings(cells)
    names = ["" if tidy(text) in MISSING_WORDS else tidy(text).casefold() for text in texts]
    return np.array(names, object)[positions]


def _joined(chosen: ChosenColumns, table: Table) -> Array:
    return join_columns([*(each.encoded() for each in chosen.unencoded), *chosen.values], table)


def for_new_rows(steps: Preprocessing, settings: Settings) -> tuple[Preprocessing, Settings]:
    """Both, in agreement on any texts and pictures."""
    steps = steps.with_encoded_of(settings)
    text, image = ([each.name for each in own] for own in (steps.texts, steps.images))
    return steps, replace(settings, text_column=None, text=text, image=image)


def new_rows_of(batch: Batch, steps: Preprocessing, settings: Settings) -> Rows:
    id_column = settings.id_column
    if id_column is None and steps.id_column is not None and isinstance(batch, Table):
        id_column = batch.get(steps.id_column)
    X = read_alike(steps, batch, settings)
    return _rows(batch, steps, X, settings, *identifiers(batch, id_column))


def _rows(
    batch: Batch,
    steps: Preprocessing,
    X: Matrix,
    settings: Settings,
    id_column: str | None,
    ids: Cells | None,
) -> Rows:
    lines, blank = None, np.empty(0, np.intp)
    if isinstance(batch, Table):
        lines = batch.lines
        if steps.is_text_alone:
            cells = [batch.columns[batch.find(text.name, "the model")] for text in steps.texts]
            blank = np.flatnonzero(np.all(list(map(is_blank, cells)), axis=0))
    place = batch.file_rows, batch.n_file_rows or batch.n_rows
    carried = _shown(batch, replace(settings, text_column=None, text=()))
    unreadable = batch.unreadable if steps.images and isinstance(batch, Table) else None
    own = batch.notes, blank, *place, carried, unreadable
    return Rows(batch.path, batch.format, X, id_column, ids, lines, *own)


def identifiers(batch: Batch, name: str | None) -> tuple[str | None, Cells | None]:
    """The column that names the rows, and its cells: `name`, or else any key column."""
    batch = table_of(batch) or batch
    if (name := name or getattr(batch, "key_column", None)) is None:
        return None, None
    if isinstance(batch, Vectors):
        return name, from_array(batch.find(name, option("id_column")), batch.path).cells
    name = batch.find(name, option("id_column"))
    require_plain(batch, name)
    return name, batch.typed[name] if batch.typed else trimmed(batch.columns[name])


def _edges(batch: Batch, ids: Cells | None, settings: Settings) -> WeightedGraph | None:
    if settings.edges is None:
        return None
    is_file = isinstance(settings.edges, str)
    if is_file and ids is None and isinstance(batch, Table) and not is_adjacency(settings.edges):
        cure = f". If those are values, add {option('no_header')} and {option('id_column', 1)}"
        raise InputError(
            f"{option('edges')} needs {option('id_column', 'NAME')}, the column of {batch.path} "
            f"that names the nodes; it has {listed(batch.columns)}"
            + cure
            * (batch.lines is not None),
            option="id_column",
        )
    return read_edges(settings.edges, batch.n_rows, ids, settings, batch.notes)


def _shown(batch: Batch, settings: Settings) -> dict[str, Cells]:
    batch = table_of(batch) or batch
    if isinstance(batch, Vectors):
        return {
            n: from_array(batch.find(n, option("show")), batch.path).cells for n in settings.show
        }
    names = [batch.find(name, option("show")) for name in settings.show]
    names[:0] = find_all(batch, settings.text, option("text"))
    images = find_all(batch, settings.image, option("image"))
    paths = (name for name in images if PictureCells(batch, name, None).are_paths)
    names += [name for name in paths if name != batch.get(settings.id_column or "")]
    if settings.text_column:
        names.insert(0, batch.find(settings.text_column, option("text_column")))
    for name in names:
        require_plain(batch, name)
    return {name: (batch.typed or batch.columns)[name] for name in names}


def encoded_labels(
    y: Array, path: str, settings: Settings, needed: bool, notes: Sequence[str] = ()
) -> Targets:
    """The labels in y. Unless they are `needed`, they may be too few to fit."""
    rows, path = np.flatnonzero(is_labeled(y)), " with ".join(settings.labels) or path
    if settings.task != "classes":
        return real_labels(rows, y, path, settings, needed)
    classes = set(y[rows])
    if len(classes) < 2 and not needed:
        return Classes(natural_type(np.array(list(classes), object)), rows, np.zeros_like(rows))
    if len(classes) < 2:
        found = f"only one class, {quoted(classes.pop())}" if classes else "no labelled rows"
        raise Place(path).error(
            f"has {found}; label at least one row of each class ({command('suggest')} chooses "
            f"some), or add {option('classes')} or {option('hints')}"
            + "".join(f". Note that {note}" for note in notes if MEANS_UNLABELED in note)
        )
    is_text = any(isinstance(each, str) for each in classes)
    if is_text and len(classes) > max(FEW_CLASSES, len(y) / 2):
        raise Place(path).error(
            f"has {len(classes):,} different labels in {len(y):,} rows, like identifiers; "
            f"a classifier needs classes. For amounts add {option('task', 'number')}, and for "
            f"lists {option('task', 'tags')}"
        )
    report_look_alikes(classes)
    labels = labels_of(rows, y[rows])
    with collecting_warnings():  # the fit will give the same ones
        check_not_quantities(labels)
    return labels


def _unnamed_features(vectors: Vectors, settings: Settings) -> tuple[Matrix, Preprocessing]:
    if settings.ignore or settings.categorical or settings.numeric:
        raise Place(vectors.path).error(
            f"has no named columns for {option('ignore')}, {option('categorical')} or "
            f"{option('numeric')}",
            "ignore",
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
        steps.columns = [NumberColumn(name, "") for name in vectors.column_names]
    elif vectors.name:
        steps.columns = [VectorColumn(vectors.name, X.shape[1])]
    return X, steps
