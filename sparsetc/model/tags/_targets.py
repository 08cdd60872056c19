"""`Tags`: any number of tags for each row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.special import logit

from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import SparsetcWarning, warn
from sparsetc.model.classes._markers import is_unlabeled_beside
from sparsetc.model.classes._reading import encode_labels, label_values
from sparsetc.model.real._targets import RealTargets
from sparsetc.selection._logistic import fit_logistic

UNKNOWN, NO_TAG = -1, "[]"
FEWEST_SAMPLED = 3  # rows that have each tag, and rows that lack it
MOST_NAMED = 5
BYTES_PER_CELL = 24
TELLING_CELLS = 100_000
# In a cell's log-odds, before any label has had its say: a constant, and the weights of the tag's
# usual odds and of the score. And how firmly they are held.
USUAL_WEIGHTS, WEIGHT_PULL = np.array([0.0, 1.0, 4.0]), 0.05


@dataclass(frozen=True, eq=False)
class Tags(RealTargets):
    """`values` has 1, 0 or UNKNOWN for each of the `classes`.

    `shares` is how often each was given where it is known. A `separator` joins a row's tags.
    They `are_exclusive` if y gave each row one class.
    """

    task = "tags"

    classes: Array
    shares: Array
    separator: str
    are_exclusive: bool = False

    @classmethod
    def of(cls, rows: Array, values: Array, classes: Array, separator: str = ";") -> Self:
        shares = (values == 1).sum(axis=0) / (values != UNKNOWN).sum(axis=0).clip(1)
        return cls(rows, values, classes, shares, separator)

    @classmethod
    def of_texts(cls, rows: Array, texts: Array, separator: str) -> Self:
        """From each row's tags as `spelt` gives them."""
        lists: list[list[str]] = [[] if text == NO_TAG else text.split(separator) for text in texts]
        classes, codes = np.unique([tag for own in lists for tag in own], return_inverse=True)
        work = f"holding {len(classes):,} different tags for {len(rows):,} labelled rows"
        require_memory(BYTES_PER_CELL * len(rows) * len(classes), work, "use fewer tags")
        values = np.zeros((len(rows), len(classes)), np.int8)
        values[np.repeat(np.arange(len(rows)), np.array(list(map(len, lists)), int)), codes] = 1
        return cls.of(rows, values, classes.astype(object), separator)

    def relabeled(self, rows: Array, values: Array) -> Self:
        own = self.of(rows, values, self.classes, self.separator)
        return replace(own, are_exclusive=self.are_exclusive)

    @property
    def counts(self) -> Array:
        return np.asarray((self.values == 1).sum(axis=0))

    @property
    def odds(self) -> Array:
        """Each tag's usual log-odds."""
        return np.asarray(logit(self._bounded_shares), np.float32)

    @property
    def deviations(self) -> Array:
        """A model shrinks a rare tag's scores, so they count towards its odds in these units."""
        return np.sqrt(4 * self._bounded_shares * (1 - self._bounded_shares), dtype=np.float32)

    @property
    def _bounded_shares(self) -> Array:
        least = 0.3 / len(self.rows)
        return self.shares.clip(least, 1 - least)

    def telling_cells(self, among: Array | bool = True) -> tuple[Array, Array]:
        """The rows and columns of some known cells, in the rows that `among` marks.

        A tag's only row is always missed when it is withheld, which says nothing of the others.
        """
        rarer = np.minimum(self.counts, (self.values == 0).sum(axis=0))
        rows = np.flatnonzero(np.broadcast_to(among, len(self.rows)))
        rows = rows[sample_rows(len(rows), max(500, TELLING_CELLS // self.n_columns))]
        places, columns = np.nonzero((self.values[rows] != UNKNOWN) & (rarer > 1))
        return rows[places], columns

    def blend(self, withheld: Array, among: Array | bool, priors: Array) -> Array:
        """By likelihood. Least squares would want an absent tag at zero, where lower is as good."""
        rows, columns = self.telling_cells(among)
        scores = withheld[:, rows, columns]
        terms = np.vstack(
            [np.ones(len(rows)), self.odds[columns], scores / self.deviations[columns]]
        )
        usual = np.append(USUAL_WEIGHTS[:2], USUAL_WEIGHTS[2] * priors / priors.sum())
        weights = fit_logistic(terms, self.values[rows, columns] == 1, usual, WEIGHT_PULL, 2)[2:]
        return np.asarray(weights / weights.sum() if weights.any() else priors / priors.sum())

    def _table(self) -> Array:
        return np.where(self.values == UNKNOWN, np.nan, self.values - self.shares)

    def sample(self, size: int, seed: int) -> Self:
        """A few rows with and without each tag, and others at random."""
        if len(self.rows) <= size:
            return self
        order = np.random.default_rng(seed).permutation(len(self.rows))
        turns = np.full(len(order), FEWEST_SAMPLED)
        for column in self.values.T:
            for answer in (0, 1):
                first = np.flatnonzero(column[order] == answer)[:FEWEST_SAMPLED]
                turns[first] = np.minimum(turns[first], np.arange(len(first)))
        count = max(size, np.count_nonzero(turns == 0))
        return self.subset(np.sort(order[np.argsort(turns, kind="stable")[:count]]))

    def spelt(self, chosen: Array) -> Array:
        """For each row of a mask of tags, their names as one text."""
        starts = np.append(0, np.count_nonzero(chosen, axis=1).cumsum())
        names = pa.array(list(map(str, self.classes.tolist())), pa.string())
        lists = pa.LargeListArray.from_arrays(starts, names.take(np.nonzero(chosen)[1]))
        texts = pc.if_else(np.diff(starts) > 0, pc.binary_join(lists, self.separator), NO_TAG)
        return np.asarray(texts.to_numpy(zero_copy_only=False))


def tag_values(y: Any, n_rows: int) -> Array:
    """y as a table of 1, 0 and UNKNOWN."""
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    y = y.compute() if is_dask(y) else y
    y = y.toarray() if sp.issparse(y) else y
    y = np.ma.filled(y.astype(float), np.nan) if np.ma.isMA(y) else y
    try:
        values = np.asarray(y)
        if values.dtype.kind not in "biuf":
            values = np.where(pd.isna(values), np.nan, values.astype(object)).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must be a table of 0 and 1, with a column for each tag ({error}); "
            "MultiLabelBinarizer makes one from lists, and Labeler(task='tags') reads those itself"
        ) from error
    if values.ndim != 2 or len(values) != n_rows or not values.shape[1]:
        raise InputError(
            f"y has the shape {values.shape}, but needs {n_rows:,} rows and a column for each tag"
        )
    is_unknown = (values == UNKNOWN) | (values != values)
    if (is_other := ~is_unknown & (values != 0) & (values != 1)).any():
        row, column = np.argwhere(is_other)[0]
        raise InputError(
            f"Unknown label type: row {row}, column {column} of y is {values[row, column]}; a tag "
            "is 1 or 0, or -1 where it is unknown"
        )
    return (values == 1).astype(np.int8) - is_unknown


def _is_one_class_each(y: Any) -> bool:
    """Whether y is flat, or one column of more than 0 and 1. scikit-learn expects that to work."""
    if y is None or sp.issparse(y) or is_dask(y):
        return False
    cells = np.asarray(y, object) if isinstance(y, list | tuple) else np.asarray(y)
    if cells.ndim == 2 and cells.shape[1] == 1:
        return not set(cells[pd.notna(cells)].tolist()) <= {0, 1, UNKNOWN}
    return cells.ndim == 1 and not (
        cells.dtype == object and any(map(pd.api.types.is_list_like, cells))
    )


def one_class_values(y: Any, n_rows: int, classes: Array) -> Array:
    """As `tag_values`, for labels among these classes."""
    given = label_values(y, n_rows)
    is_unknown, values = is_unlabeled_beside(given, "auto", classes), given[:, None] == classes
    if (is_new := ~is_unknown & ~values.any(axis=1)).any():
        raise InputError(f"{quoted(given[is_new.argmax()])} is none of the fitted classes")
    return np.where(is_unknown[:, None], UNKNOWN, values).astype(np.int8)


def read_tags(y: Any, n_rows: int) -> Tags:
    if _is_one_class_each(y):
        labels = encode_labels(y, "auto", n_rows)
        values = np.eye(labels.n_columns, dtype=np.int8)[labels.codes]
        return replace(Tags.of(labels.rows, values, labels.classes), are_exclusive=True)
    values = tag_values(y, n_rows)
    rows, names = np.flatnonzero((values != UNKNOWN).any(axis=1)), getattr(y, "columns", None)
    classes = np.arange(values.shape[1]) if names is None else np.array(list(names))
    return checked_tags(Tags.of(rows, values[rows], classes))


def checked_tags(tags: Tags) -> Tags:
    def named(mask: Any) -> str:
        names = ", ".join(map(quoted, tags.classes[mask].tolist()[:MOST_NAMED]))
        return f"the tag {names}" if mask.sum() == 1 else f"{mask.sum():,} tags, such as {names}"

    if not tags.can_be_fitted:
        raise InputError(f"y has {len(tags.rows)} labelled rows; give at least 2")
    if (is_unknown := ~tags.known.any(axis=0)).any():
        raise InputError(f"no row is known to have or to lack {named(is_unknown)}; label some")
    if (is_absent := tags.counts == 0).any():
        problem = f"no labelled row has {named(is_absent)}, so no row is given it"
        warn(SparsetcWarning(problem, "label some rows that have it"))
    if (is_ever := tags.shares == 1).any():
        problem = f"no labelled row lacks {named(is_ever)}, so every row is given it"
        warn(SparsetcWarning(problem, "label some rows that lack it"))
    return tags
