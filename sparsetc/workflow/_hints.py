"""The options `hints` and `classes`, as the hints that `AutoClassifier` takes."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import listed, look_alikes
from sparsetc.data._dataset import Dataset
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data.side_files._hint_markers import Markers
from sparsetc.data.side_files._hints import (
    described_classes,
    hints_from_names,
    read_class_names,
    read_hint_file,
)
from sparsetc.data.side_files._label_values import class_name, spelt_value
from sparsetc.model.classes._hints import MOST_TOTAL, hint_column, hinted_classes
from sparsetc.model.classes._targets import Classes
from sparsetc.workflow._answers import by_key
from sparsetc.workflow._options import Options
from sparsetc.workflow._reader import Reader


def class_texts(options: Options) -> dict[str, str] | None:
    """The text that describes each of the option's `classes`. It is read before any is encoded."""
    if (classes := options.classes) is None:
        return None
    if not options.texts:
        raise InputError(
            f"{option('classes')} compares the names with each row's text; add "
            f"{option('text_column', 'NAME')} or {option('text', 'NAME')}, or give "
            f"scores of your own with {option('hints')}",
            option="text_column",
        )
    if isinstance(classes, str):
        return read_class_names(classes, options)
    if not isinstance(classes, Iterable) or hasattr(classes, "columns"):
        fault = "takes a path, a list of names, or a dict from names to descriptions"
        raise InputError(f"classes {fault}; got {type(classes).__name__}", option="classes")
    pairs = classes.items() if isinstance(classes, Mapping) else ((name, "") for name in classes)
    return described_classes(
        ((class_name(name), str(text or "")) for name, text in pairs), "classes"
    )


def hint_scores(
    reader: Reader, data: Dataset, texts: dict[str, str] | None
) -> dict[str, Array] | None:
    """For each class by name, a score for each row of `data`."""
    options = reader.options
    if texts is not None and (column := data.preprocessing.text_column):
        return hints_from_names(texts, column, data.X, options.cache)
    if (hints := options.hints) is None:
        return None
    assert isinstance(data.labels, Classes)
    labelled = set(map(class_name, data.labels.classes.tolist()))
    markers = Markers(options.unlabeled, labelled, data.notes)
    if isinstance(hints, str):
        settings = replace(options, id_column=data.id_column)
        return read_hint_file(
            hints, len(data.y), data.ids, settings, markers, partial(_check_order, reader)
        )
    scores: dict[str, Array] = {}
    for name in hinted_classes(hints):
        rows, values = by_key(hints[name], reader.keys, "hints", may_be_in_order=True)
        if rows is None and not scores and not isinstance(hints[name], pd.Series):
            _check_order(reader)
        scores[class_name(name)] = own = np.full(len(data.y), np.nan, np.float32)
        own[slice(None) if rows is None else rows] = hint_column(values, name, len(values))
    return markers.opinions(scores)


def _check_order(reader: Reader) -> None:
    """Before hints are taken in order. Only a folder can have lost that of its rows."""
    if os.path.isdir(reader.input.path or ""):
        head = reader.source().head()
        if isinstance(head, Table) and head.is_regrouped:
            raise Place(head.path).error(
                "has lost the order of its rows, in which the hints are given; give them with "
                f"identifiers, and {option('id_column')}",
                "id_column",
            )


def merged_hints(one: Array, other: Array) -> Array:
    """The scores of two classes that have become one: probabilities add up, and others do not."""
    larger, total = np.fmax(one, other), np.nansum([one, other], axis=0)
    are_shares = not (np.fmin(one, other) < 0).any() and total.max() <= MOST_TOTAL
    return np.where(np.isnan(larger), np.nan, total) if are_shares else larger


def typed_hints(scores: dict[str, Array], labels: Classes, options: Options) -> dict[Any, Array]:
    """The same scores, with their classes in the labels' own type."""
    name = "hints" if options.classes is None else "classes"
    path = given if isinstance(given := getattr(options, name), str) else option(name)
    return dict(zip(_as_classes(scores, labels, path), scores.values(), strict=True))


def _as_classes(names: Collection[str], labels: Classes, path: str) -> list[Any]:
    given = {class_name(each): each for each in labels.classes.tolist()}
    if alike := look_alikes({*given, *names}):
        raise InputError(f"{path} and the labels spell a class in two ways: {alike}; choose one")
    if any(isinstance(each, str) for each in given.values()):
        classes: list[Any] = list(names)
    else:
        classes = [given.get(name, spelt_value(name)) for name in names]
        words = [each for each in classes if isinstance(each, str)]
        if words and given:
            raise InputError(f"the labels are numbers, but {path} has the classes {listed(words)}")
        classes = list(names) if words else classes
    if given and not set(classes) & set(given.values()):
        warn(f"{path} has none of the labelled classes, but {listed(names)}; both sets are used")
    return classes
