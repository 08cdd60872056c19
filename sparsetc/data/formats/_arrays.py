"""Read rows of numbers without column names, from .npy and .npz."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import DAMAGE, InputError, shortened
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.zipped import array_header, check_members, read_array
from sparsetc.data._cells import listed
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place
from sparsetc.data._table import Table


class Npz(Mapping[str, Array]):
    """The arrays of a .npz file. Each is read when asked for, so an unused one does no harm."""

    def __init__(self, path: str) -> None:
        self.path = path
        with _reading(path), zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if not names or not all(name.endswith(".npy") for name in names):
                raise Place(path).error(
                    "is a saved model or another ZIP file, and not data that sparsetc "
                    "reads; save the table as CSV, or unpack it"
                )
            check_members(archive, os.path.getsize(path))
            self.sizes = {name[:-4]: archive.getinfo(name).file_size for name in names}
            self.shapes = {name[:-4]: array_header(archive, name)[0] for name in names}

    def __getitem__(self, name: str) -> Array:
        require_room(self.sizes[name], self.path)
        with _reading(self.path), zipfile.ZipFile(self.path) as archive:
            return read_array(archive, f"{name}.npy")

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)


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
                "of that name with one value per row; labels can come from --labels FILE",
                path=self.path,
                option="--labels",
            )
        return values.ravel()

    def by_name(self, names: list[str]) -> Matrix:
        if names == self.column_names:
            return self.X
        places = {name: place for place, name in enumerate(self.column_names or ())}
        if missing := [name for name in names if name not in places]:
            raise Place(self.path).error(f"lacks columns of the model: {listed(missing)}")
        return self.X[:, [places[name] for name in names]]


def read_npy(path: str) -> Vectors:
    return as_rows(Vectors(path, ".npy", load_npy(path)))


def load_npy(path: str) -> Array:
    with _reading(path):
        return np.load(path, mmap_mode="r")


def read_npz(path: str) -> Vectors:
    arrays = Npz(path)
    if {"format", "shape", "data"} <= set(arrays):
        require_room(sum(arrays.sizes.values()), path)
        with _reading(path):
            matrix = sp.load_npz(path)
            if hasattr(matrix, "check_format"):  # compiled code trusts the indices
                matrix.check_format()
            require_room(8 * matrix.shape[0], path)  # even an empty row has a pointer
            return as_rows(Vectors(path, "sparse .npz", sp.csr_array(matrix)))
    names = [name for name, shape in arrays.shapes.items() if len(shape) > 1] or list(arrays)
    names = [name for name in names if name in ("X", "x")] or names
    if len(names) != 1:
        raise Place(path).error(f"holds the arrays {listed(arrays)}; save the data's array as X")
    return as_rows(Vectors(path, ".npz", arrays[names[0]], arrays))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        if isinstance(error, ValueError) and "object" in str(error).lower():
            raise Place(path).error(
                "holds Python objects, which are not safe to load; save numbers or "
                "strings, as with array.astype(float) or array.astype(str)"
            ) from error
        cause = shortened(str(error))
        raise Place(path).error(f"is cut short or damaged ({cause}); save it again") from error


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
