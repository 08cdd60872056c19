"""Tell a data file's format from its content, and read it."""

import os
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.delimited._csv import read_csv
from sparsetc.data.delimited._text import read_text
from sparsetc.data.formats._anndata import read_anndata
from sparsetc.data.formats._arrays import Vectors, read_npy, read_npz
from sparsetc.data.formats._json_lines import is_json, read_json_lines
from sparsetc.data.formats._libsvm import is_libsvm, read_libsvm
from sparsetc.data.formats._parquet import read_parquet
from sparsetc.data.formats._workbook import is_workbook

Source: TypeAlias = Table | Vectors

SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"PAR1\x15": "parquet",
    b"\x89HDF\r\n": "h5ad",
}
READERS: dict[str, Callable[[str], Source]] = {
    "npy": read_npy,
    "npz": read_npz,
    "parquet": read_parquet,
}


def read_source(path: str, settings: Settings, known_names: Sequence[str] = ()) -> Source:
    """`known_names` are columns that the file should have, such as a model's."""
    kind = binary_format(path)
    check_options(path, kind, settings)
    if kind == "h5ad":
        return read_anndata(path, settings.obsm, known_names)
    if kind:
        return READERS[kind](path)
    names = [*known_names, *settings.named_columns]
    text = read_text(path, settings.encoding, settings.sheet, names)
    if is_json(text):
        return read_json_lines(text)
    if is_libsvm(text):
        return read_libsvm(text)
    return read_csv(text, names, no_header=settings.no_header, free_text=settings.text_column)


def check_options(path: str, kind: str | None, settings: Settings) -> None:
    if settings.obsm is not None and kind != "h5ad":
        raise Place(path).error("is no .h5ad file, which --obsm is for", "--obsm")
    if settings.sheet is not None and not is_workbook(path):
        raise Place(path).error("is no .xlsx file, which --sheet is for", "--sheet")


def read_table(
    path: str, encoding: str | None, names: Sequence[str], free_text: str | None = None
) -> Table | None:
    """A file that comes with the data and has the columns `names`. None if it holds arrays."""
    if kind := binary_format(path):
        return read_parquet(path) if kind == "parquet" else None
    text = read_text(path, encoding, names=names)
    return read_json_lines(text) if is_json(text) else read_csv(text, names, free_text=free_text)


def table_of(source: Source) -> Table | None:
    """Where a source's labels and identifiers are, if they are in named columns."""
    return source if isinstance(source, Table) else source.beside


def binary_format(path: str) -> str | None:
    """None for whatever is read as text, which includes a workbook."""
    if os.path.isdir(path):
        return "parquet"
    if not os.path.isfile(path):  # a pipe can be read only once
        return None
    with open(path, "rb") as stream:
        head = stream.read(8)
    kind = next((kind for start, kind in SIGNATURES.items() if head.startswith(start)), None)
    if kind is None and path.lower().endswith((".npy", ".npz", ".parquet", ".h5ad")):
        raise Place(path).error("is damaged, or is not the kind of file that its name says")
    return None if kind == "npz" and is_workbook(path) else kind
