"""Labels that are given in Python, and changes to the labels and classes of a job."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import first_true, listed
from sparsetc.data._keys import Keys
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._typed import typed_table
from sparsetc.data.formats._frames import cells_of
from sparsetc.data.side_files._label_file import from_array
from sparsetc.data.side_files._label_values import (
    GivenLabels,
    Origin,
    class_name,
    of_one_type,
    once_each,
    read_classes,
)
from sparsetc.data.side_files._labels import KnownLabels, is_labeled
from sparsetc.data.side_files._real_values import COLLECTIONS, lists_as_text
from sparsetc.data.side_files._tasks import read_values


def by_key(
    values: Any, keys: Keys, argument: str, *, may_be_in_order: bool, may_repeat: bool = False
) -> tuple[Array | None, Any]:
    """The rows that a mapping or a Series names, and its values. None is all rows, in order."""
    if isinstance(values, pd.Series):
        if may_be_in_order and values.index.equals(keys.index):  # even if keys are repeated
            return None, values
        rows = keys.rows_of(values.index, argument, may_repeat=may_repeat)
        if keys.are_positions and len(rows) == len(keys.index) and (np.diff(rows) < 0).any():
            warn(
                f"the index of the Series in {argument} is out of order, and is read as positions, "
                "since the data has no index; if it is in the order of the rows, use "
                "reset_index(drop=True) on it, and otherwise sort_index()"
            )
        _warn_if_on_unused_index(values.index, rows, keys, argument)
        return rows, values
    if isinstance(values, Mapping):
        return keys.rows_of(values.keys(), argument), list(values.values())
    if not may_be_in_order or not hasattr(values, "__len__") or np.ndim(values) != 1:
        in_order = ", or one value for each row" if may_be_in_order else ""
        raise InputError(
            f"{argument} takes a dict or a Series, from the rows' keys to their values{in_order}; "
            f"got {type(values).__name__}"
        )
    if len(values) != len(keys.index):
        raise InputError(
            f"{argument} has {len(values):,} values for {len(keys.index):,} rows; give one for "
            "each row, or a dict or a Series from the rows' keys"
        )
    return None, values


def _warn_if_on_unused_index(index: pd.Index, rows: Array, keys: Keys, argument: str) -> None:
    """A column of the frame has the frame's index, whose numbers may be identifiers too."""
    own, name = keys.unused_index, keys.index.name
    if own is None or index.name != own.name or index.name == name:
        return
    if index.isin(own).all() and not own[rows].equals(index):
        warn(
            f"the index of the Series in {argument} is read as values of {name!r}, but fits the "
            f"frame's own index too, which names other rows; if it is the frame's, use "
            f"set_index({name!r}) first, and otherwise rename_axis({name!r})"
        )


def labels_by_key(
    labels: Any,
    keys: Keys,
    argument: str = "labels",
    *,
    may_be_in_order: bool = True,
    task: str = "classes",
) -> GivenLabels:
    if task == "tags" and isinstance(labels, list | tuple):  # NumPy cannot measure ragged lists
        labels = pd.Series(labels, dtype=object).array
    rows, values = by_key(labels, keys, argument, may_be_in_order=may_be_in_order, may_repeat=True)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return from_array(values, argument)
    values = values.to_pylist() if hasattr(values, "to_pylist") else values
    values = values if isinstance(values, pd.Series | list | np.ndarray) else list(values)

    def conflict(place: int) -> InputError:
        assert rows is not None
        key = quoted(keys.index[rows[place : place + 1]].tolist()[0])
        return InputError(f"{argument} names the key {key} more than once, with different labels")

    if task == "tags":
        values = lists_as_text(values, argument).to_pylist()
    return once_each(replace(_classes_in(values, argument), rows=rows), conflict)


def with_answers(labels: KnownLabels, answers: GivenLabels, settings: Settings) -> KnownLabels:
    """The labels after these answers, in which a blank or the job's marker withdraws one."""
    assert answers.rows is not None
    marker = settings.unlabeled or ("-1" if labels.minus_marks else "")
    values = read_values(answers, replace(settings, unlabeled=marker), [], may_be_blank=True)[0]
    is_given, kept = is_labeled(values), ~np.isin(labels.rows, answers.rows)
    rows = np.concatenate([labels.rows[kept], answers.rows[is_given]])
    own_type = labels.own_type or next(map(type, labels.values), None)
    values, order = of_one_type(labels.values[kept], values[is_given], own_type), np.argsort(rows)
    # A blank for a row that had no label says that the person could not decide.
    skipped = np.union1d(labels.skipped, np.setdiff1d(answers.rows[~is_given], labels.rows))
    skipped = np.setdiff1d(skipped, rows)
    return KnownLabels(rows[order], values[order], skipped, labels.minus_marks, own_type)


def spelt_answers(texts: Mapping[int, str], path: str) -> GivenLabels:
    """Labels by row, as a file spells them."""
    cells, rows = pa.array(texts.values(), pa.string()), np.array(list(texts), np.intp)
    return GivenLabels(cells, lambda place: Place(path, row=int(rows[place])), Origin.TEXT, rows)


def typed_answers(values: Mapping[int, Any], argument: str) -> GivenLabels:
    """Classes by row, in their own type."""
    return replace(
        _classes_in(list(values.values()), argument), rows=np.array(list(values), np.intp)
    )


def checked_renaming(mapping: Any, known: Collection[str]) -> dict[str, Any]:
    """From the name of each class that changes, to what it becomes."""
    if not isinstance(mapping, Mapping | pd.Series):
        raise InputError(
            f"rename_classes takes a dict from old to new classes, got {quoted(mapping)}"
        )
    old = [class_name(each) for each, _ in mapping.items()]
    if unknown := [name for name in old if name not in known]:
        raise InputError(
            f"there is no class {listed(unknown)}; the classes are {listed(sorted(known))}"
        )
    if not old:
        return {}
    new = read_classes(
        _classes_in([each for _, each in mapping.items()], "rename_classes"), "", []
    )[0]
    if not (is_named := is_labeled(new)).all():
        raise InputError(
            f"the class {quoted(old[first_true(~is_named)])} needs a new name; to withdraw its "
            "labels, give them to add_labels as None"
        )
    return dict(zip(old, new, strict=True))


def renamed(labels: KnownLabels, renaming: dict[str, Any]) -> KnownLabels:
    names = {value: class_name(value) for value in set(labels.values)}
    changes = np.array([names[value] in renaming for value in labels.values], bool)
    new = np.array([renaming[names[value]] for value in labels.values[changes]], object)
    values, old = np.empty(len(changes), object), labels.values[~changes]
    both = of_one_type(old, new, next(map(type, old), None))
    values[~changes], values[changes] = np.split(both, [len(both) - len(new)])
    return replace(labels, values=values, own_type=None)


def renamed_keys(
    values: dict[str, Any], renamings: list[dict[str, Any]], merge: Callable[[Any, Any], Any]
) -> dict[str, Any]:
    """Values for each class, after each renaming in turn. `merge` joins those of merged classes."""
    for renaming in renamings:
        before, values = values, {}
        for name, value in before.items():
            name = class_name(renaming.get(name, name))
            values[name] = merge(values[name], value) if name in values else value
    return values


def _classes_in(values: Any, argument: str) -> GivenLabels:
    if any(isinstance(each, COLLECTIONS) for each in values):
        values = list(map(sole_item, values))
    if any(isinstance(each, COLLECTIONS | dict) for each in values):
        raise InputError(
            f"{argument} holds collections of labels, but each row can have only one; for "
            f"several, add {option('task', 'tags')}"
        )
    cells = (
        typed_table(pa.table({"label": cells_of(values)}), argument, "").typed["label"]
        if len(values)
        else pa.array([], pa.string())
    )
    return GivenLabels(cells, lambda row: Place(argument, row=row), Origin.PARQUET)


def sole_item(label: Any) -> Any:
    """Annotation tools give each row's labels as a list, even where it can have only one."""
    items = label.tolist() if isinstance(label, np.ndarray) else label
    return next(iter(items), None) if isinstance(items, COLLECTIONS) and len(items) < 2 else items
