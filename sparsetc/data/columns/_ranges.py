"""Ranges and bounds among numbers, such as 2-10, 50+ and <0.5."""

import re
from dataclasses import replace

import numpy as np

from sparsetc._runtime.errors import quoted
from sparsetc.data._cells import first_true, spellings, tidy
from sparsetc.data._table import Table
from sparsetc.data.columns._numbers import Numbers

NUMBER = r"(0|[1-9]\d*)(\.\d\d?)?"  # with three decimals, it could be thousands
RANGE = re.compile(r"(0|[1-9]\d*) ?(?:[-–—]|to) ?([1-9]\d*)")
ABOVE = re.compile(rf"(?:>=?|≥|over|above|more than) ?{NUMBER}|{NUMBER} ?(?:\+|or more|and over)")
BELOW = re.compile(rf"(?:<=?|≤|under|below|less than|up to) ?{NUMBER}|{NUMBER} or (?:less|fewer)")
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
BEYOND = 1.5  # times a lower bound, as half of an upper one is taken


def with_ranges(table: Table, name: str, numbers: Numbers) -> Numbers:
    """The numbers, with a value for each word that is a range or a bound."""
    if numbers.is_complete or not numbers.words.any():
        return numbers
    texts, positions = spellings(table.columns[name])
    are_counts = not np.nan_to_num(numbers.values % 1).any()  # else 1-5 may be a slip for 1.5
    values = np.full(len(texts), np.nan)
    for place in np.unique(positions[numbers.words]):
        values[place] = _middle(tidy(texts[place]).lower(), are_counts)
    if not (is_range := ~np.isnan(values[positions])).any():
        return numbers
    first = positions[first_true(is_range)]
    table.notes.append(
        f"ranges in column {quoted(name)} count as numbers, as {quoted(texts[first])} does as "
        f"{values[first]:g}"
    )
    filled = np.where(is_range, values[positions], numbers.values)
    return replace(numbers, values=filled, words=numbers.words & ~is_range)


def _middle(text: str, are_counts: bool) -> float:
    text = THOUSANDS.sub("", text) if are_counts else text
    if are_counts and (ends := RANGE.fullmatch(text)) and int(ends[1]) < int(ends[2]):
        return (float(ends[1]) + float(ends[2])) / 2
    for pattern, factor in ((ABOVE, BEYOND), (BELOW, 0.5)):
        if bound := pattern.fullmatch(text):
            return factor * float("".join(filter(None, bound.groups())))
    return np.nan
