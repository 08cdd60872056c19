"""Warnings of input that is valid, and yet probably not what the user meant."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array, Matrix, rows_as_stored, sample_rows
from sparsetc._runtime.notices import PlaceholderWarning, SparsetcWarning, UnequalUnitsWarning, warn
from sparsetc.model._space import Space
from sparsetc.model.classes._targets import Classes

SCALE_SAMPLE_VALUES = 500_000  # a few milliseconds
MOST_CHECKED_COLUMNS = 1000  # wider X is text or pixels, whose columns share one unit
# Columns with ten times the median spread, and nine tenths of the variance, hide all others.
OUTSIZED_SPREAD, OUTSIZED_SHARE = 10.0, 0.9
MOST_NAMED = 5

SURVEYED_ROWS, SURVEYED_NEIGHBORS = 300, 10  # a share among them is known to a few points
# Of all rows: a smaller class cannot swamp the others, and a larger one needs no further evidence.
LARGE_CLASS, SWAMPING_CLASS = 0.25, 0.8
FEWEST_PLACEHOLDERS = 20  # fewer rows look scattered by chance
# Around other classes' rows a placeholder is as common as anywhere, and a real class far rarer.
SCATTERED = 0.75
COHERENT = 0.7  # the other classes' agreement with their neighbours, where they can be learnt


def warn_of_units(X: Matrix, names: Any) -> bool:
    """Warn if a few columns all but decide every distance, and return whether they do."""
    if X.shape[1] > MOST_CHECKED_COLUMNS:
        return False
    sample = X[sample_rows(X.shape[0], SCALE_SAMPLE_VALUES // X.shape[1])]
    sample = np.asarray(sample.toarray() if sp.issparse(sample) else sample, np.float64)
    variances = (sample - sample[0]).var(axis=0)
    if not variances.any():
        return False
    typical = np.quantile(variances[variances > 0], 0.5, method="lower")
    outsized = np.flatnonzero(variances > OUTSIZED_SPREAD**2 * typical)
    if (share := variances[outsized].sum() / variances.sum()) <= OUTSIZED_SHARE:
        return False
    named = outsized[np.argsort(-variances[outsized])][:MOST_NAMED]
    listed = ", ".join(str(c) if names is None else quoted(list(names)[c]) for c in named)
    more = f" and {len(outsized) - len(named)} more" if len(outsized) > len(named) else ""
    problem = (
        f"{'columns' if len(outsized) > 1 else 'column'} {listed}{more} of X, with {share:.1%} "
        "of the variance, will all but decide which rows are neighbours"
    )
    cure = (
        "if the columns are in different units, scale them first, for instance with StandardScaler"
    )
    warn(UnequalUnitsWarning(problem, cure))
    return True


def warn_of_index(X: Any, y: Any) -> None:
    """Warn if pandas would pair the rows of X and y otherwise than by position, as we do."""
    are_hints = isinstance(y, Mapping) or len(getattr(y, "columns", ())) > 1
    if any(_are_misaligned(X, part) for part in (y.values() if isinstance(y, Mapping) else [y])):
        name = "hints" if are_hints else "y"
        problem = f"X and {name} have different indexes, but their rows are paired by position"
        cure = "pass them as .loc[X.index], or as arrays if the positions are right"
        warn(SparsetcWarning(problem, cure))


def _are_misaligned(X: Any, y: Any) -> bool:
    indexes: list[Any] = [getattr(part, "index", None) for part in (X, y)]
    if not all(isinstance(index, pd.Index) for index in indexes) or X.index.equals(y.index):
        return False
    # Plain positions say nothing of the rows, unless the other index is a shuffle of them.
    return not any(map(_only_counts, indexes)) or bool(X.index.isin(y.index).all())


def _only_counts(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def own_index(X: Any) -> Array | None:
    """The index of a frame, if it holds whole numbers that are not the rows' positions."""
    index = getattr(X, "index", None)
    if isinstance(index, pd.Index) and index.dtype.kind in "iu" and not _only_counts(index):
        return index.to_numpy()
    return None


def warn_of_keys(index: Array | None, rows: Any, labels: Any) -> None:
    """Warn if `rows` come from a pandas index, and name other rows in `index` than as positions."""
    numbers = np.atleast_1d(rows)
    if index is None or numbers.dtype.kind not in "iu" or not np.isin(numbers, index).all():
        return
    keys = getattr(labels, "index", None)
    keys = keys if isinstance(keys, pd.Index) else None
    if not isinstance(rows, pd.Index) and not np.array_equal(np.asarray(keys), numbers):
        return
    at_positions = index.take(numbers, mode="clip")
    if not any(np.array_equal(at_positions, np.asarray(each)) for each in (numbers, keys)):
        problem = (
            "the rows seem to be values of the index of X, but are read as positions, which name "
            "other rows"
        )
        cure = "pass X.index.get_indexer(rows), or plain arrays if they are positions"
        warn(SparsetcWarning(problem, cure))


def warn_of_placeholder(space: Space, labels: Classes) -> None:
    """Warn if the largest class is spread among the others, as unlabelled rows would be."""
    if np.count_nonzero(labels.counts) < 2:  # hints may name classes that have no label
        return
    largest = labels.counts.argmax()
    share = labels.counts[largest] / space.n_rows
    if share < LARGE_CLASS or labels.counts[largest] < FEWEST_PLACEHOLDERS:
        return
    codes = np.full(space.n_rows + 1, -1)  # the last is for padding
    codes[labels.rows] = labels.codes
    others = labels.rows[labels.codes != largest]
    rows = others[sample_rows(len(others), SURVEYED_ROWS)]
    # A small class has too few rows to fill a long list, however well it stands apart.
    k = int(np.clip(np.median(labels.counts[codes[rows]]) - 1, 1, SURVEYED_NEIGHBORS))
    around = codes[_neighbors(space, rows, k)]
    if np.mean(around == largest) < SCATTERED * share:
        return
    agreeing = (around == codes[rows, None])[(around >= 0) & (around != largest)]
    coherent = len(labels.classes) > 2 and agreeing.sum() >= COHERENT * len(agreeing)
    if share >= SWAMPING_CLASS or coherent:
        name = quoted(labels.classes.tolist()[largest])
        problem = (
            f"{share:.0%} of the rows have the label {name}, which is read as a class, although "
            "they lie among the other classes as unlabelled rows would"
        )
        cure = f"pass unlabeled={name} if it marks those, or unlabeled=None if it is a class"
        warn(PlaceholderWarning(problem, cure, n_rows=int(labels.counts[largest])))


def _neighbors(space: Space, rows: Array, k: int) -> Array:
    if space.graph is not None:
        return space.graph.indices[rows, :k]
    everyone = np.arange(space.n_rows)
    return space.nearest(rows_as_stored(space.X, rows), k + 1, everyone).indices[:, 1:]
