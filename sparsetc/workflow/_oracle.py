"""`Oracle`: a user's function that labels rows. Whatever it returns is kept, and then judged."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime.atomic import atomic_write
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import folded, tidy
from sparsetc.data.side_files._label_values import NO_LABEL, class_name, spelt_value
from sparsetc.workflow._answer_file import LABEL, Answer, AnswerFile
from sparsetc.workflow._answers import sole_item

RAW = "raw_answer"  # the column for an answer that is no class


class ClassList:
    """The classes by name, as their values. Unless it `is_closed`, an answer may add one."""

    def __init__(self, classes: Iterable[Any], *, is_closed: bool, marker: str | None) -> None:
        self.values = {class_name(each): each for each in classes}
        self.is_closed, self._marker = is_closed, marker
        self._spellings = {_spelling(name): name for name in self.values}
        self.added: list[str] = []

    def answer(self, value: Any) -> Answer:
        value = sole_item(value.ravel() if isinstance(value, np.ndarray) else value)
        value = value.item() if isinstance(value, np.generic) else value
        if pd.isna(value) is True:
            return {LABEL: ""}
        text = tidy(class_name(value)).encode(errors="replace").decode()
        if name := text if text in self.values else self._spellings.get(_spelling(text)):
            return {LABEL: name}
        is_class = isinstance(value, str | int | float) and text not in (*NO_LABEL, self._marker)
        if self.is_closed or not is_class:
            return {LABEL: "", RAW: text}
        self.values[text] = text if isinstance(value, str) else value
        self._spellings[_spelling(text)] = text
        self.added.append(text)
        return {LABEL: text}


def _spelling(text: str) -> object:
    return spelt_value(folded(text))


class Oracle:
    """Answers that cannot be matched with their rows go to the file `unmatched`."""

    def __init__(
        self,
        function: Callable[[pd.DataFrame], Any],
        frame_of: Callable[[Array], pd.DataFrame],
        classes: ClassList,
        unmatched: str,
    ) -> None:
        self._function, self._frame_of = function, frame_of
        self.classes, self._unmatched = classes, Path(unmatched)
        lines = self._unmatched.read_bytes().splitlines() if self._unmatched.exists() else []
        self.n_unmatched = sum(len(json.loads(line)["keys"]) for line in lines)

    def ask(self, rows: Array, file: AnswerFile, **notes: str) -> None:
        """Put the answers for these rows in the file, with the `notes`, even if it then raises."""
        frame, values = self._frame_of(rows), list[Any]()
        keys = frame.index.copy()
        returned = self._function(frame)
        try:
            for value in _in_order(returned, keys):
                values.append(value)  # a generator may raise midway
        except BaseException:
            self._keep(rows[: len(values)], values[: len(rows)], file, notes)
            raise
        if len(values) != len(rows):
            self._set_aside(keys, values)
            raise InputError(
                f"the oracle returned {len(values):,} answers for {len(rows):,} rows, so they "
                f"cannot be matched, and are kept in {self._unmatched}; return one for each row, "
                "with None for a row that is skipped, and call ask() again"
            )
        self._keep(rows, values, file, notes)

    def _keep(self, rows: Array, values: list[Any], file: AnswerFile, notes: Answer) -> None:
        answers = dict(zip(rows.tolist(), map(self.classes.answer, values), strict=True))
        try:
            file.change({row: own | notes for row, own in answers.items()})
        except OSError as error:
            error.add_note(f"These answers are not saved, by position: {answers}")
            raise

    def _set_aside(self, keys: pd.Index, values: list[Any]) -> None:
        earlier = self._unmatched.read_bytes() if self._unmatched.exists() else b""
        line = json.dumps({"keys": keys.tolist(), "answers": values}, default=str)
        with atomic_write(self._unmatched) as stream:
            stream.write(earlier + line.encode() + b"\n")


def _in_order(returned: Any, keys: pd.Index) -> Iterable[Any]:
    """A mapping or a Series that names its rows may leave some out, or have another order."""
    if isinstance(returned, pd.DataFrame):
        name = LABEL if LABEL in returned else returned.columns[0]
        is_plain = LABEL in returned or returned.shape[1] == 1
        returned = returned[name] if is_plain else [returned.to_dict("records")]
    if isinstance(returned, pd.Series):
        only_counts = returned.index.equals(pd.RangeIndex(len(keys)))
        is_keyed = returned.index.is_unique and returned.index.isin(keys).all() and not only_counts
        returned = returned.to_dict() if is_keyed else returned.tolist()
    if isinstance(returned, Mapping):
        by_name = {str(key): value for key, value in returned.items()}
        if by_name.keys() <= set(map(str, keys)):
            return [by_name.get(str(key)) for key in keys]
        return [dict(returned)]
    with suppress(AttributeError):
        return list(returned.to_pylist())
    return (
        [returned] if isinstance(returned, str) or not isinstance(returned, Iterable) else returned
    )
