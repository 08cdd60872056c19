"""Turn cells into numbers or into tags, and find the rows that have none."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import LARGEST_VALUE, Array
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, as_text, first_true, listed, spellings, tidy
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data._typed import is_number
from sparsetc.data.columns._numbers import NumberReader, parse_numbers
from sparsetc.data.side_files._label_values import (
    MEANS_UNLABELED,
    NO_LABEL,
    GivenLabels,
    Origin,
    class_name,
    spelt_value,
)
from sparsetc.model.tags._targets import NO_TAG

# An item of a list as JSON, Python or NumPy print it.
ITEM = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,\s][^,]*)""")
COLLECTIONS = list | tuple | set | frozenset | np.ndarray


def read_number_cells(given: GivenLabels, settings: Settings, notes: list[str]) -> Array:
    """Floats as objects, with None in the unlabelled rows."""
    cells, marker = given.cells, settings.unlabeled
    if is_number(cells.type) or pa.types.is_boolean(cells.type) or pa.types.is_null(cells.type):
        values = np.array(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    else:
        texts, positions = spellings(cells)
        is_marker = np.array([tidy(text) == tidy(marker or "") for text in texts])[positions]
        values = _parsed(given, is_marker, settings)
    if marker:
        values[values == parse_numbers(pa.chunked_array([[marker]]), "point").values[0]] = np.nan
    if (is_huge := np.abs(values) > LARGEST_VALUE).any():
        row = first_true(is_huge)
        fault = "infinite" if np.isinf(values[row]) else "too large to square"
        raise given.where(row).error(f"is {fault}; correct it, or leave it blank")
    numbers, rows = np.full(len(values), None), np.flatnonzero(~np.isnan(values))
    numbers[rows] = values[rows].tolist()
    return numbers


def _parsed(given: GivenLabels, is_marker: Array, settings: Settings) -> Array:
    """As the data's own columns are read, with either decimal mark, currencies and units."""
    texts = pc.if_else(is_marker, "", as_text(given.cells))
    texts = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
    table = Table(given.where(0).path, "", {"label": texts}, len(texts), delimiter=given.delimiter)
    numbers = NumberReader(table, ["label"], settings.decimal).read("label")
    if numbers.words.any():
        row = first_true(numbers.words)
        unit = f" in {quoted(numbers.unit)}, as the others are" * bool(numbers.unit)
        raise given.where(row).error(
            f"is {quoted(texts[row].as_py())}, which is no number{unit}; "
            f"correct it, or if it means unlabelled, name it with {option('unlabeled')}"
        )
    return np.array(numbers.values)


def read_tag_cells(given: GivenLabels, settings: Settings, notes: list[str]) -> Array:
    """Each row's tags in order and joined, or NO_TAG, with None in the unlabelled rows."""
    raw, positions = spellings(given.cells)
    texts, separator = list(map(tidy, raw)), settings.tag_separator
    hidden = {"", tidy(settings.unlabeled or "")}
    if settings.unlabeled is None:
        words = set() if given.origin is Origin.PARQUET else set(texts) & NO_LABEL - {""}
        if not words and "" not in texts:
            words = {text for text in texts if spelt_value(text) == -1}
        notes += [f"{listed(sorted(words))} {MEANS_UNLABELED}"] * bool(words)
        hidden |= words

    def joined(place: int, text: str) -> str | None:
        if text in hidden:
            return None
        tags = sorted(set(filter(None, map(tidy, _items(text, separator)))) - {NO_TAG})
        if own := [tag for tag in tags if separator in tag]:
            raise given.where(first_true(positions == place)).error(
                f"has the tag {quoted(own[0])}, which holds the separator {separator!r}; choose "
                f"another with {option('tag_separator')}",
                "tag_separator",
            )
        return separator.join(tags) or NO_TAG

    return np.array([joined(*each) for each in enumerate(texts)], object)[positions]


def _items(text: str, separator: str) -> list[str]:
    inner = text[1:-1]
    if text[0] + text[-1] not in ("[]", "{}") or "]" in re.sub(r"\"[^\"]*\"|'[^']*'", "", inner):
        return text.split(separator)
    items: list[str] = []
    for double, single, bare in ITEM.findall(inner):
        items += (
            bare.split(separator) if bare else [_unescaped(double) or single.replace("\\'", "'")]
        )
    return items


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text


def lists_as_text(values: Iterable[Any], argument: str) -> Cells:
    """Cells for `read_tag_cells`, from lists of tags, joined texts, and nothing."""

    def spelt(value: Any) -> str | None:
        if isinstance(value, dict):
            raise InputError(f"{argument} holds {quoted(value)}; give a row's tags as a list")
        if not isinstance(value, COLLECTIONS):
            return None if pd.isna(value) else class_name(value)
        if any(isinstance(each, COLLECTIONS | dict) for each in value):
            raise InputError(f"{argument} holds {quoted(value)}; a tag is a text or a number")
        return json.dumps([class_name(each) for each in value if not pd.isna(each)])

    return pa.chunked_array([list(map(spelt, values))], pa.string())
