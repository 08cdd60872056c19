"""`--hints` and `--classes`, as the hints that `AutoClassifier` takes."""

import argparse
from collections.abc import Collection
from typing import Any

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.cli._data import settings_of
from sparsetc.data._cells import listed, look_alikes
from sparsetc.data._dataset import Dataset
from sparsetc.data.side_files._hints import hints_from_names, read_class_names, read_hint_file
from sparsetc.data.side_files._label_values import class_name, spelt_value


def class_names(arguments: argparse.Namespace) -> dict[str, str] | None:
    """Check the options, and read `--classes` before the texts are encoded."""
    if (arguments.hints or arguments.classes) and arguments.method != "auto":
        raise InputError("--hints and --classes need --method auto", option="--method")
    if arguments.classes and arguments.text_column is None:
        raise InputError(
            "--classes compares the names with each row's text; add --text-column NAME, or give "
            "scores of your own with --hints",
            option="--text-column",
        )
    return (
        read_class_names(arguments.classes, settings_of(arguments)) if arguments.classes else None
    )


def hints_of(
    arguments: argparse.Namespace, data: Dataset, names: dict[str, str] | None
) -> dict[Any, Array] | None:
    if names is not None and (column := data.preprocessing.text_column):
        hints = hints_from_names(names, column, data.X, arguments.cache)
    elif arguments.hints:
        hints = read_hint_file(arguments.hints, len(data.y), data.ids, settings_of(arguments))
    else:
        return None
    path = arguments.classes or arguments.hints
    return dict(zip(_as_classes(hints, data, path), hints.values(), strict=True))


def _as_classes(names: Collection[str], data: Dataset, path: str) -> list[Any]:
    """The names in the labels' own type."""
    given = {class_name(each): each for each in data.labels.classes.tolist()}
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
