"""A `Batch` is some rows as they were read: a `Table`, or `Vectors`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.options import option
from sparsetc.data._cells import listed
from sparsetc.data._place import Place
from sparsetc.data._table import Table


@dataclass
class Vectors:
    """`named` holds what came with the rows: a .npz file's arrays, or LIBSVM's labels.

    Single cells have a table `beside` them, whose first column names them. Their matrix has a
    `name`, and if it holds genes, `column_names`. A part of a file is as in `Table`.
    """

    path: str
    format: str
    X: Matrix
    named: Mapping[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    beside: Table | None = None
    name: str | None = None
    column_names: list[str] | None = None
    file_rows: Array | None = None
    n_file_rows: int | None = None

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    def taken(self, rows: Array) -> "Vectors":
        named = {
            n: each.ravel()[rows] for n, each in self.named.items() if each.size == self.n_rows
        }
        X, beside = self.X[rows], self.beside and self.beside.taken(rows)
        X = X if sp.issparse(X) else np.asarray(X)
        return replace(
            self,
            X=X,
            named=named,
            notes=[*self.notes],
            beside=beside,
            file_rows=rows,
            n_file_rows=self.n_rows,
        )

    def find(self, name: str, wanted_by: str) -> Array:
        values = self.named.get(name)
        if values is None or values.size != self.n_rows:
            raise InputError(
                f"{wanted_by} names {name!r}, but {self.path} has no named columns, and no array "
                "of that name with one value per row; labels can come from "
                f"{option('labels', 'FILE')}",
                path=self.path,
                option="labels",
            )
        return values.ravel()

    def by_name(self, names: list[str]) -> Matrix:
        if names == self.column_names:
            return self.X
        places = {name: place for place, name in enumerate(self.column_names or ())}
        if missing := [name for name in names if name not in places]:
            raise Place(self.path).error(f"lacks columns of the model: {listed(missing)}")
        return self.X[:, [places[name] for name in names]]


Batch: TypeAlias = Table | Vectors


def table_of(batch: Batch) -> Table | None:
    """Where a batch's labels and identifiers are, if they are in named columns."""
    return batch if isinstance(batch, Table) else batch.beside


def as_rows(vectors: Vectors) -> Vectors:
    X = vectors.X
    if X.dtype.kind not in "biuf" or X.ndim == 0 or 0 in X.shape:
        raise Place(vectors.path).error(
            f"must hold rows of real numbers, but its array has the type "
            f"{X.dtype} and the shape {X.shape}; save a table with text as CSV or Parquet"
        )
    if X.ndim > 2:
        vectors.notes.append(f"each item of shape {X.shape[1:]} was flattened into a row")
    if X.ndim != 2:
        vectors.X = X.reshape(X.shape[0], -1)
    return vectors
