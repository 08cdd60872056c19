"""Read rows of numbers without column names, from .npy and .npz."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.errors import DAMAGE, InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.zipped import array_header, check_members, read_array
from sparsetc.data._batch import Vectors, as_rows
from sparsetc.data._cells import listed
from sparsetc.data._limits import require_room
from sparsetc.data._place import Place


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
        raise Place(path).damaged(error, "save it again") from error
