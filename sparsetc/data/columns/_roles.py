"""Recognise the columns of a table that are no features: identifiers, free text and leaks."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import hypergeom

from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import MISSING_WORDS, Cells, tidy
from sparsetc.data._table import UNNAMED

IDENTIFIER_WORDS = frozenset(("id", "uuid", "guid", "identifier", "rowid", "userid"))
COUNTER_WORDS = frozenset(("index", "idx", "key", "row", "no", "nr", "number", "code", "serial"))
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[-. ]+[^\W\d]{3,9}[-. ]+(\d\d){1,2}|[^\W\d]{3,9}\.? \d\d?, \d{4})([T ,].*)?"
    r"|\d\d?:\d\d:\d\d.*|([01]?\d|2[0-3]):[0-5]\d( ?[AaPp][Mm])?"
    r"|[A-Z][a-z]{2},? .*\d\d:\d\d:\d\d.*"
)
DATES_TRIED = 20  # different values; a few odd ones then cannot sway the majority
FEWEST_ROWS = 10  # in fewer rows, any column may be all different by chance
MOST_CODES, ROWS_PER_CODE = 12, 5  # room for months; more values are usually counts or ages
SAMPLE_ROWS = 1000  # so many whole numbers seldom all differ, unless they are identifiers
# A column follows the labels if it is filled in this share of the labelled rows, and this much more
# rarely in others; or if nearly all its values are in labelled rows. Luck must not explain it.
MOSTLY_FILLED, RARER, NEARLY_ALL, LEAK_CHANCE = 0.75, 0.25, 0.9, 1e-4

IDENTIFIER = "looks like an identifier"


def is_named_identifier(name: str) -> bool:
    words = _words(name)
    return bool(words) and not IDENTIFIER_WORDS.isdisjoint((words[0], words[-1]))


def holds_dates(cells: Cells) -> bool:
    if not pa.types.is_string(cells.type):
        return False
    texts = (tidy(text) for text in pc.unique(cells[:SAMPLE_ROWS])[:DATES_TRIED].to_pylist())
    dates = [DATE.fullmatch(text) is not None for text in texts if text not in MISSING_WORDS]
    return sum(dates) > len(dates) / 2


def is_index(name: str, values: Array) -> bool:
    """Whether this is pandas' unnamed index, whose numbers may have gaps and repeats."""
    return name.startswith(UNNAMED) and _are_whole(values)


def is_counter(name: str, values: Array, n_rows: int) -> bool:
    """Whether whole numbers all differ, and span `n_rows` or have a name such as "Order no"."""
    if len(values) < FEWEST_ROWS or not _are_different_whole_numbers(values):
        return False
    return np.ptp(values) < n_rows or not COUNTER_WORDS.isdisjoint(_words(name))


def may_be_identifier(values: Array) -> bool:
    """Whether whole numbers all differ, and are sorted, equally long or very many."""
    if len(values) < 2 * FEWEST_ROWS or not _are_different_whole_numbers(values):
        return False
    ordered = abs(np.sign(np.diff(values)).sum()) == len(values) - 1
    return ordered or values.min() >= max(1000, values.max() / 10) or len(values) >= SAMPLE_ROWS


def may_be_category(values: Array) -> bool:
    """Whether a few whole numbers keep recurring. Two are the same as numbers and as categories."""
    sample = values[:: 1 + len(values) // SAMPLE_ROWS]
    if not (sample[0].is_integer() or np.isnan(sample[0])):
        return False
    codes = np.unique(sample[~np.isnan(sample)])
    return 2 < len(codes) <= min(MOST_CODES, len(sample) / ROWS_PER_CODE) and _are_whole(codes)


def too_many_categories(n_categories: int, n_filled: int) -> bool:
    return n_categories > max(FEWEST_ROWS - 1, n_filled / 2)


def follows_labels(is_filled: Array, is_labelled: Array) -> bool:
    """Whether a column is filled in labelled rows and hardly in the others, like a signature."""
    n_rows, n_labelled, n_filled = len(is_filled), is_labelled.sum(), is_filled.sum()
    n_both = np.count_nonzero(is_filled & is_labelled)
    is_rarer = (n_filled - n_both) * n_labelled < RARER * n_both * (n_rows - n_labelled)
    if not (is_rarer and (n_both >= MOSTLY_FILLED * n_labelled or n_both >= NEARLY_ALL * n_filled)):
        return False
    return bool(hypergeom.sf(n_both - 1, n_rows, n_labelled, n_filled) < LEAK_CHANCE)


def _words(name: str) -> list[str]:
    return [word.lower() for word in WORD.findall(name)]


def _are_whole(values: Array) -> bool:
    return bool((np.isfinite(values) & (values == np.floor(values))).all())


def _are_different_whole_numbers(values: Array) -> bool:
    first = values[:SAMPLE_ROWS].tolist()  # nearly every column fails on these
    if not all(map(float.is_integer, first)) or len(set(first)) < len(first):
        return False
    return _are_whole(values) and len(np.unique(values)) == len(values)
