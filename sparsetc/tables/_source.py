"""Tell a data file's format from its content, and read it."""

import os
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sparsetc.tables._arrays import Vectors, read_npy, read_npz
from sparsetc.tables._csv import read_csv
from sparsetc.tables._libsvm import is_libsvm, read_libsvm
from sparsetc.tables._parquet import read_parquet
from sparsetc.tables._place import Place
from sparsetc.tables._settings import Settings
from sparsetc.tables._table import Table
from sparsetc.tables._text import read_text

Source: TypeAlias = Table | Vectors

SIGNATURES = {b"\x93NUMPY": "npy", b"PK\x03\x04": "npz", b"PAR1\x15": "parquet"}
READERS: dict[str, Callable[[str], Source]] = {
    "npy": read_npy,
    "npz": read_npz,
    "parquet": read_parquet,
}


def read_source(path: str, settings: Settings, known_names: Sequence[str] = ()) -> Source:
    if kind := binary_format(path):
        return READERS[kind](path)
    text = read_text(path, settings.encoding)
    if is_libsvm(text):
        return read_libsvm(text)
    names = [*known_names, *settings.named_columns]
    return read_csv(text, names, no_header=settings.no_header, free_text=settings.text_column)


def binary_format(path: str) -> str | None:
    if not os.path.isfile(path):  # a pipe can be read only once
        return None
    with open(path, "rb") as stream:
        head = stream.read(8)
    kind = next((kind for start, kind in SIGNATURES.items() if head.startswith(start)), None)
    if kind is None and path.lower().endswith((".npy", ".npz", ".parquet")):
        raise Place(path).error("is damaged, or is not the kind of file that its name says")
    return kind
