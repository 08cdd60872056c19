"""Read `--hints FILE`, a table of scores, and `--classes FILE`, names to make hints of."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, listed, spellings, tidy
from sparsetc.data._output import unguarded
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import UNNAMED, Table
from sparsetc.data.columns._kinds import require_plain
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.columns._text_column import TextColumn
from sparsetc.data.formats._registry import read_table
from sparsetc.data.side_files._hint_markers import Markers
from sparsetc.data.side_files._key_column import ROW, keyed_rows
from sparsetc.data.side_files._label_file import read_label_list
from sparsetc.data.side_files._name_scores import name_scores

WORD_BREAK = re.compile(r"[_\s]+|(?<=[a-z])(?=[A-Z])|(?<=\w)[-./](?=\w)")


def read_hint_file(
    path: str,
    n_rows: int,
    ids: Cells | None,
    settings: Settings,
    markers: Markers,
    check_order: Callable[[], None],
) -> dict[str, Array]:
    """Each class's scores: a column for each, or a vote in a column `label`."""
    table = _table(path, settings, [settings.id_column or ROW, "label"])
    key, rows = keyed_rows(table, n_rows, ids, settings)
    if rows is None and table.n_rows != n_rows:
        raise Place(path).error(
            f"has {table.n_rows:,} rows of hints for {n_rows:,} rows; give one for each, or add "
            f"a column {ROW!r} or the one named by {option('id_column')}",
            "id_column",
        )
    if rows is None:
        check_order()
    names = [name for name in table.columns if name != key and not name.startswith(UNNAMED)]
    if repeated := next(filter(table.is_repeated, names), None):
        raise Place(path).error(f"has several columns named {quoted(repeated)}; keep one of them")
    if label := table.get("label"):
        scores = _votes(table, label, settings, markers)
    else:
        reader = NumberReader(table, names, settings.decimal)
        scores = markers.opinions({name: _numbers(reader, name) for name in names})
    if not scores:
        raise Place(path).error("holds no hints; give a column of scores for each class")
    for name, values in scores.items():
        scores[name] = np.full(n_rows, np.nan, np.float32)
        scores[name][slice(None) if rows is None else rows] = values
    return scores


def read_class_names(path: str, settings: Settings) -> dict[str, str]:
    """Each class, and the text that describes it."""
    if (names := read_label_list(path, settings.encoding)) is None:
        table = _table(path, settings, ["label", "description"], free_text="label")
        names = _texts(table, table.find("label", option("classes")))
        described = table.get("description")
        descriptions = _texts(table, described) if described else [""] * len(names)
    else:
        descriptions = [""] * len(names)
    return described_classes(zip(names, descriptions, strict=True), path)


def described_classes(pairs: Iterable[tuple[str, str]], path: str) -> dict[str, str]:
    """For each class among these names and descriptions, the text to compare rows with."""
    texts: dict[str, str] = {}
    for name, description in ((tidy(name), description) for name, description in pairs):
        if description and not name:
            raise Place(path).error(f"has no label for the description {quoted(description)}")
        if name and not description and not any(map(str.isalpha, name)):
            raise Place(path).error(f"needs a description for {quoted(name)}, which is no word")
        if name:  # a class may have several lines
            words = texts.get(name) or WORD_BREAK.sub(" ", name) * any(map(str.isalpha, name))
            texts[name] = ": ".join(filter(None, (words, description)))
    if len(texts) < 2:
        raise Place(path).error(
            f"must name at least two classes, and has {listed(texts) or 'none'}"
        )
    return texts


def hints_from_names(
    texts: dict[str, str], column: TextColumn, X: Array, cache: str | None
) -> dict[str, Array]:
    names = column.vectors(list(texts.values()), cache)
    return dict(zip(texts, name_scores(X[:, : column.width], names).T, strict=True))


def _table(path: str, settings: Settings, names: list[str], free_text: str | None = None) -> Table:
    if (table := read_table(path, settings.encoding, names, free_text)) is None:
        raise Place(path).error("does not name its classes; save it as CSV or Parquet")
    return table


def _texts(table: Table, name: str) -> list[str]:
    require_plain(table, name)
    texts, positions = spellings(table.columns[name])
    return [tidy(texts[position]) for position in positions]


def _numbers(reader: NumberReader, name: str) -> Array:
    require_plain(reader.table, name)
    numbers = reader.read(name)
    if not numbers.is_complete and numbers.words.any():
        place = reader.table.where(int(numbers.words.argmax()), name)
        raise place.error("is no score; each column is a class, with numbers or blanks")
    return numbers.values


def _votes(table: Table, label: str, settings: Settings, markers: Markers) -> dict[str, Array]:
    require_plain(table, label)
    cells = table.columns[label]
    texts, positions = spellings(cells if table.lines is None else unguarded(cells))
    votes, weights = np.array(list(map(tidy, texts)))[positions], np.ones(table.n_rows)
    classes = markers.classes_among(sorted(set(votes.tolist())))
    if name := table.get("confidence"):
        weights = np.nan_to_num(
            _numbers(NumberReader(table, [name], settings.decimal), name), nan=1
        )
        weights /= weights.max(initial=1)  # percentages too
    # However unsure, a vote is for its class.
    weights = (1 + (len(classes) - 1) * weights) / len(classes) if classes else weights
    return {name: np.where(votes == name, weights, np.nan) for name in classes}
