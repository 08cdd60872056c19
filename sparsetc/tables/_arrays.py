"""Read rows of numbers without column names: .npy, .npz and LIBSVM text."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from sparsetc._runtime.errors import DAMAGE, InputError
from sparsetc._runtime.matrix import Array, Matrix
from sparsetc._runtime.memory import require_memory
from sparsetc.tables._cells import listed
from sparsetc.tables._place import Place
from sparsetc.tables._text import Text

LIBSVM = "LIBSVM text"
_LABEL = r"(?:[-+]?[\d.]+(?:[eE][-+]?\d+)?|nan|\?)"
_NO_PAIRS = rf"[ \t]*(?:{_LABEL}[ \t]*)?(?:#.*)?\r?\n"
_PAIRS = rf"[ \t]*(?:{_LABEL}[ \t]+)?(?:(?:qid|\d+):[-+\w.]+(?:[ \t]+|(?=\r?$)))+(?:#|\r?$)"
LIBSVM_START = re.compile(f"(?:{_NO_PAIRS}){{0,100}}{_PAIRS}".encode(), re.MULTILINE)
NO_LABEL = re.compile(rb"^[ \t]*(?:\?|(?=\d+:))", re.MULTILINE)


@dataclass
class Vectors:
    """`named` holds what came with the rows: a .npz file's other arrays, or LIBSVM's labels."""

    path: str
    format: str
    X: Matrix
    named: dict[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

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


def read_npy(path: str) -> Vectors:
    return _as_rows(Vectors(path, ".npy", load_npy(path)))


def load_npy(path: str) -> Array:
    with _reading(path):
        return np.load(path, mmap_mode="r")


def read_npz(path: str) -> Vectors:
    arrays = load_npz(path)
    if {"format", "shape", "data"} <= arrays.keys():
        with _reading(path):
            matrix = sp.load_npz(path)
            if hasattr(matrix, "check_format"):  # compiled code trusts the indices
                matrix.check_format()
        return _as_rows(Vectors(path, "sparse .npz", sp.csr_array(matrix)))
    names = [name for name, array in arrays.items() if array.ndim > 1] or list(arrays)
    names = [name for name in names if name in ("X", "x")] or names
    if len(names) != 1:
        raise Place(path).error(f"holds the arrays {listed(arrays)}; save the data's array as X")
    return _as_rows(Vectors(path, ".npz", arrays.pop(names[0]), arrays))


def load_npz(path: str) -> dict[str, Array]:
    with _reading(path), zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    if not sizes or not all(name.endswith(".npy") for name in sizes):
        raise Place(path).error(
            "is a workbook, a saved model or another ZIP file, and not data that sparsetc "
            "reads; save the table as CSV, or unpack it"
        )
    advice = "save it as .npy, which is mapped and not loaded"
    require_memory(sum(sizes.values()), f"reading {path}", advice)
    with _reading(path), np.load(path) as arrays:
        return dict(arrays)


def is_libsvm(text: Text) -> bool:
    return LIBSVM_START.match(text.content) is not None


def read_libsvm(text: Text) -> Vectors:
    """The rows and labels. Column j is index j, so column 0 is empty in a file that lacks it."""
    content = NO_LABEL.sub(b"nan ", text.content)
    try:
        X, y = _parse_libsvm(content)
    except (ValueError, OverflowError) as error:
        raise Place(text.path, _first_faulty_line(content)).error(
            f"is not LIBSVM text ({error}); each "
            "line needs a number as its label, and index:value pairs in ascending order"
        ) from error
    return Vectors(text.path, LIBSVM, sp.csr_array(X), {"label": y})


def _parse_libsvm(content: bytes) -> tuple[Matrix, Array]:
    return load_svmlight_file(io.BytesIO(content), zero_based=True)


def _first_faulty_line(content: bytes) -> int:
    lines = content.split(b"\n")
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse_libsvm(b"\n".join(lines[low:middle]))
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low + 1


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        if "object" in str(error).lower():
            raise Place(path).error(
                "holds Python objects, which are not safe to load; save numbers or "
                "strings, as with array.astype(float) or array.astype(str)"
            ) from error
        raise Place(path).error(f"is cut short or damaged ({error}); save it again") from error


def _as_rows(vectors: Vectors) -> Vectors:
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
