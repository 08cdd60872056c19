"""`AnswerFile`: answers that are on disk before they count, in a file that `labels=` reads."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from sparsetc._runtime.atomic import atomic_path, check_writable, writing
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import as_text, folded, taken, tidy
from sparsetc.data._output import unguarded, write_table
from sparsetc.data._place import Place
from sparsetc.data.formats._registry import read_table
from sparsetc.data.side_files._identifiers import plain_ids
from sparsetc.data.side_files._key_column import OWN_COLUMNS, ROW
from sparsetc.data.side_files._label_file import read_label_file
from sparsetc.data.side_files._shown_columns import SUFFIX, Answered
from sparsetc.workflow._held_rows import HeldRows
from sparsetc.workflow._outputs import refuse_within
from sparsetc.workflow._reader import Reader

LABEL, HASH = "label", "row_hash"
Answer = dict[str, str]  # its LABEL, which is blank for a row that was skipped, and any notes


def beside(path: str, kind: str, suffix: str = ".csv") -> str:
    """The name of a file that belongs with the answers, as answers.checks.csv does."""
    return str(Path(path).with_suffix(f".{kind}{suffix}"))


@contextmanager
def claimed(path: str, data: str | None) -> Iterator[None]:
    """Within, no other job works on these answers. The system frees them however this one ends."""
    if not path.lower().endswith(".csv"):
        raise InputError(f"answers are kept as CSV, so {path} should end in .csv", path=path)
    real = Path(os.path.realpath(path))
    if data and Path(os.path.realpath(data)) == real:
        raise InputError(
            f"the answers would overwrite the data, {path}; name another file", path=path
        )
    refuse_within(data or "", option("answers").removesuffix("="), path)
    check_writable(path)
    lock = FileLock(real.with_name(f".{real.name}.lock"), thread_local=False)
    try:
        with writing(path):
            try:
                lock.acquire(blocking=False)
            except Timeout:
                fault = f"another job is working on {path}; stop it, or name another file"
                raise InputError(fault, path=path) from None
        yield
    finally:
        lock.release()


class AnswerFile:
    """`answers` holds each answered row's, the oldest first.

    A line has a hash of its row, by which that is found again once the data has other rows too.
    """

    def __init__(self, path: str, rows: HeldRows, reader: Reader) -> None:
        self.path, self._rows = os.path.abspath(path), rows
        self.answers: dict[int, Answer] = {}
        self._hashes: dict[int, str] = {}
        name = rows.id_column
        self._key = name and ("id" if folded(name) in OWN_COLUMNS else name)
        reserved = {*OWN_COLUMNS, HASH, folded(self._key or "")}
        self._texts = {name + SUFFIX * (folded(name) in reserved): name for name in rows.texts[:1]}
        if os.path.exists(path) and os.path.getsize(path):
            self._open(reader)

    def change(self, changes: Mapping[int, Answer | None]) -> None:
        """None removes a row's answer. If the file cannot be written, nothing has changed."""
        answers = self.answers | {row: own for row, own in changes.items() if own is not None}
        answers = {row: own for row, own in answers.items() if changes.get(row, own) is not None}
        self._write(answers)
        self.answers = answers

    def labels(self) -> dict[int, str]:
        return {row: answer[LABEL] for row, answer in self.answers.items()}

    def _write(self, answers: dict[int, Answer]) -> None:
        held, rows = self._rows, np.array(list(answers), np.intp)
        new = np.array([row for row in answers if row not in self._hashes], np.intp)
        self._hashes.update(zip(new.tolist(), held.hashes(new), strict=True))
        names = dict.fromkeys([LABEL, *(name for own in answers.values() for name in own)])
        write_table(
            self.path,
            {
                **({self._key: taken(held.ids, rows)} if self._key else {}),
                ROW: pa.array(rows),
                **{
                    name: _column([own.get(name, "") for own in answers.values()]) for name in names
                },
                **{name: taken(held.columns[own], rows) for name, own in self._texts.items()},
                HASH: _column([self._hashes[row] for row in answers]),
            },
        )

    def _open(self, reader: Reader) -> None:
        with open(self.path, "rb") as file:
            is_bare = len(head := file.read(4096).splitlines()) == 1 and HASH.encode() in head[0]
        if is_bare:  # every answer was withdrawn
            return
        table = read_table(self.path, None, [ROW, LABEL], LABEL)
        if table is None or not all(map(table.get, (ROW, LABEL, HASH))):
            return self._take_over(reader)
        ours = {
            table.get(name): name for name in (ROW, LABEL, HASH, self._key, *self._texts) if name
        }
        cells = {
            ours.get(name, name): unguarded(as_text(own)) for name, own in table.columns.items()
        }
        if self._key in cells:
            cells[self._key] = plain_ids(cells[self._key])
        lines = pa.table(cells).to_pylist()
        found = self._located(lines)
        lost = [line for line, row in zip(lines, found, strict=True) if row < 0]
        if len(lost) > len(lines) / 2:
            if self._texts.keys() & cells.keys():  # the data may have gained a column
                return self._take_over(reader)
            raise Place(self.path).error(
                f"has answers for {len(lost):,} rows that the data lacks, of {len(lines):,}; use "
                "the data that they are about, or name another file"
            )
        for line, row in zip(lines, found, strict=True):
            own = {name: text for name, text in line.items() if text and name not in ours.values()}
            if row >= 0:
                self.answers[row] = {LABEL: tidy(line[LABEL])} | own
        if lost:
            warn(
                f"{len(lost):,} answers are for rows that the data no longer has, or that were "
                f"edited; they are left out, and kept in {self._copy()}"
            )
        if [str(row) for row in found] != [line[ROW] for line in lines]:
            self._write(self.answers)

    def _located(self, lines: list[dict[str, str]]) -> list[int]:
        """Each line's row: by its key; or the one that it states; or any other with its hash."""
        held, found = self._rows, np.full(len(lines), -1)
        if held.keys is not None and self._key in lines[0] and self._rows.has_own_keys:
            found = held.keys.get_indexer([line[self._key] for line in lines])
        stated = np.array([int(each[ROW]) if each[ROW].isdecimal() else -1 for each in lines])
        unsure = np.flatnonzero((found < 0) & (stated >= 0) & (stated < held.n_rows))
        for place, own in zip(unsure, held.hashes(stated[unsure]), strict=True):
            found[place] = stated[place] if own == lines[place][HASH] else -1
        if (found < 0).any():
            free, by_hash = np.setdiff1d(np.arange(held.n_rows), found)[::-1], defaultdict(list)
            for row, own in zip(free, held.hashes(free), strict=True):
                by_hash[own].append(row)
            for place in np.flatnonzero(found < 0):
                found[place] = (by_hash[lines[place][HASH]] or [-1]).pop()
        return list(found.tolist())

    def _take_over(self, reader: Reader) -> None:
        """Answers that were given in another way, as in a file from `suggest`."""
        held = self._rows
        settings = replace(reader.options, id_column=reader.options.id_column or held.id_column)
        given = read_label_file(self.path, Answered(reader.source(), held.ids), settings)
        texts = list(map(tidy, as_text(given.cells).to_pylist()))
        rows = range(len(texts)) if given.rows is None else given.rows.tolist()
        answers = {row: {LABEL: text} for row, text in zip(rows, texts, strict=True) if text}
        warn(f"{self.path} gets other columns; it is kept as it was in {self._copy()}")
        self.change(answers)

    def _copy(self) -> str:
        names = (beside(self.path, f"earlier{number or ''}") for number in count())
        name = next(each for each in names if not os.path.exists(each))
        with atomic_path(name) as draft:
            shutil.copyfile(self.path, draft)
        return name


def _column(texts: list[str]) -> pa.Array:
    return pa.array([text or None for text in texts], pa.string())
