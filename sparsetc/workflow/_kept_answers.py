"""Keep a copy of a person's answers before a new file takes the place of theirs."""

import filecmp
import os
import shutil
from contextlib import suppress
from itertools import count

from sparsetc._runtime.atomic import atomic_path, is_stream
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import collecting_warnings, warn
from sparsetc.data._table import Table
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import read_whole
from sparsetc.data.side_files._key_column import ROW

MOST_BYTES = 16e6  # a larger file is the results of an earlier run, and slow to read


def keep_answers(path: str) -> None:
    """It is copied and not refused, since a script may well use one name for every round."""
    if is_stream(path) or not os.path.isfile(path) or not _holds_answers(path):
        return
    copies = (f"{path}.{number}.bak" for number in count(1))
    kept = next(own for own in copies if not os.path.exists(own) or filecmp.cmp(path, own, False))
    with atomic_path(kept) as draft:
        shutil.copyfile(path, draft)
    warn(f"{path} holds answers and is to be overwritten, so it has been copied to {kept}")


def _holds_answers(path: str) -> bool:
    """Whether it is a file of suggestions with any label filled in."""
    if os.path.getsize(path) <= MOST_BYTES:
        with suppress(InputError, OSError), collecting_warnings():
            table = read_whole(DataFile(path, known_names=[ROW, "label"]))
            if isinstance(table, Table) and table.get(ROW) and not table.get("confidence"):
                label = table.get("label")
                return label is not None and not is_blank(table.columns[label]).all()
    return False
