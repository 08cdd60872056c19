"""Refuse to replace a file that holds a person's work. Our own untouched output may be replaced."""

import hashlib
import os
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sparsetc._runtime.atomic import is_stream
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.extras import optional
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.data._batch import Batch
from sparsetc.data._cells import as_text, to_array, trimmed
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.delimited._csv import read_csv_pieces
from sparsetc.data.delimited._text_pieces import TextPieces
from sparsetc.data.formats._anndata import PREFIX
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._json_lines import is_json
from sparsetc.data.formats._parquet_rows import ParquetRows
from sparsetc.data.formats._registry import binary_format, read_whole
from sparsetc.data.formats._workbook import is_workbook
from sparsetc.data.side_files._key_column import ROW
from sparsetc.data.side_files._label_file import LABEL_NAMES

SEAL = "user.sparsetc.sha256"  # an extended attribute, so that no further file is needed
PIECE_BYTES, PIECE_ROWS = 1 << 20, 10_000
AUDIT = ("given", "suggested", "score", "flagged")
LABEL_CELL = re.compile(rb'(?im)(^|[,;\t|])"?(label|given)"?\s*($|[,;\t|:])|\{\s*"[^\n]*"label"')
ANSWERS, CHANGED = "holds answers", "has been edited since sparsetc wrote it"


@contextmanager
def replacing(path: str) -> Iterator[None]:
    """Around the writing of an output. A person may have filled it in while the job ran."""
    refuse_answers(path)
    yield
    if sys.platform == "linux" and not is_stream(path):
        with suppress(OSError):  # not every disk has such attributes
            os.setxattr(path, SEAL, _digest(path))


def refuse_answers(path: str) -> None:
    if not is_stream(path) and os.path.isfile(path) and (work := work_in(path)):
        raise InputError(
            f"{path} {work}, and would be overwritten; name another file, or move or delete this "
            "one first",
            path=path,
        )


def work_in(path: str) -> str | None:
    """Words for what a person has done to the file, or None if nothing shows."""
    seal = None
    if sys.platform == "linux":
        with suppress(OSError):
            seal = os.getxattr(path, SEAL)
    if seal is not None and seal == _digest(path):
        return None
    try:
        with collecting_warnings():
            return _work_in_content(path, CHANGED if seal else None)
    except (InputError, OSError, MemoryError, ModuleNotFoundError, pa.ArrowException):
        with open(path, "rb") as file:  # answers may be saved in a way that we cannot read
            head = file.read(4096).replace(b"\0", b"")
        return "may hold answers" if is_workbook(path) or LABEL_CELL.search(head) else None


def _work_in_content(path: str, change: str | None) -> str | None:
    """`change` is the verdict on a table of ours in which no answer shows."""
    if (kind := binary_format(path)) == "h5ad":
        with optional("h5py", "anndata", f"reading {path}").File(path, "r") as file:
            return change if f"obs/{PREFIX}label" in file else "holds cells that are no results"
    by_pandas = kind == "parquet" and b"pandas" in (pq.read_schema(path).metadata or {})
    with closing(_tables(path, kind)) as tables:
        for table in tables:
            assert isinstance(table, Table)
            if _is_results(table):
                return CHANGED if by_pandas or _is_saved_again(table, "reached") else change
            if all(map(table.get, AUDIT)):
                if by_pandas or _is_corrected_audit(table) or _is_saved_again(table, "flagged"):
                    return CHANGED
            elif (label := next(filter(None, map(table.get, LABEL_NAMES)), None)) is None:
                return ANSWERS if table.get(ROW) and table.get("line") else None  # renamed
            elif not is_blank(table.columns[label]).all():
                return ANSWERS
    return change if kind in (None, "parquet") else None


def _tables(path: str, kind: str | None) -> Generator[Batch, None, None]:
    """The file in pieces, since results may be of any size and their first piece tells them."""
    names = [ROW, "label", "given"]
    if kind == "parquet":
        rows = ParquetRows.at(path)
        yield from rows.pieces(range(rows.n_rows), PIECE_ROWS)
    elif is_workbook(path):
        yield read_whole(DataFile(path, Settings(text_column="label"), names))
    elif kind is None:
        with TextPieces(path, None, PIECE_BYTES) as pieces:
            if is_json(pieces.head):
                yield read_whole(DataFile(path))
            else:
                yield from read_csv_pieces(pieces, names, False, "label")


def _is_results(table: Table) -> bool:
    names = list(table.columns)
    own = names[1:] if names[:2] != ["label", "confidence"] else names
    if own[:2] != ["label", "confidence"]:
        return False
    # The first release's `predict` wrote no more than these, which a person's file may have too.
    shares = pd.to_numeric(to_array(as_text(table.columns["confidence"])), errors="coerce")
    is_bare = len(own) == 2 and names[0] != ROW and bool(((shares > 0) & (shares <= 1)).all())
    return is_bare or own[2:3] == ["novelty"] or own[2:4] == ["given", "reached"]


def _is_saved_again(table: Table, flags: str) -> bool:
    """We write true and false, which spreadsheets, pandas and R all spell with capitals."""
    if table.lines is None or is_workbook(table.path) or not table.get(flags):
        return False
    return not set(pc.unique(table.columns[table.find(flags, "")]).to_pylist()) <= {"true", "false"}


def _is_corrected_audit(table: Table) -> bool:
    """A flagged label differs from its suggestion, and any `label` that was shown is `given`."""
    given, suggested, _, flagged = (_texts(table, name) for name in AUDIT)
    if ((given == suggested) & (flagged == "true")).any():
        return True
    if table.get("label") in (None, next(iter(table.columns))):  # the first may be identifiers
        return False
    return bool(((label := _texts(table, "label")) != given)[label != ""].any())


def _texts(table: Table, name: str) -> Array:
    return to_array(trimmed(as_text(table.columns[table.find(name, "")])))


def _digest(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
