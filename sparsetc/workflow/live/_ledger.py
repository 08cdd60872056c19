"""`Ledger`: all that a person has decided. Nothing changes here until it has changed on disk."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sparsetc._runtime.atomic import atomic_write
from sparsetc._runtime.errors import InputError, quoted
from sparsetc.data._cells import folded, tidy
from sparsetc.data.side_files._label_values import NO_LABEL, class_name, spelt_value
from sparsetc.data.side_files._labels import KnownLabels
from sparsetc.data.side_files._tasks import read_values
from sparsetc.model.tags._targets import NO_TAG
from sparsetc.workflow._answer_file import LABEL, Answer, AnswerFile, beside
from sparsetc.workflow._answers import renamed_keys, spelt_answers, with_answers
from sparsetc.workflow._held_rows import HeldRows
from sparsetc.workflow._job import Job

BEFORE = "before_merge"  # the column for a line's earlier labels, by the number of the merge
LONGEST_NAME = 200


class ChangedElsewhereError(InputError):
    """A row's answer is not the one that the person saw."""


class Ledger:
    """The `answers` overrule the labels that the job began with. `checks` are never fitted.

    `notes` are kept in a third file: the `renamings`, the `checks` that were begun, and the `curve`
    of the expected error. `version` counts the changes.
    """

    def __init__(self, job: Job, rows: HeldRows, path: str) -> None:
        self.options, self._first = job.options, job.labels
        self._given = dict(
            zip(job.labels.rows.tolist(), map(class_name, job.labels.values), strict=True)
        )
        self._named = dict.fromkeys(job.class_texts or ())
        self.answers = AnswerFile(path, rows, job.reader)
        self.checks = AnswerFile(beside(path, "checks"), rows, job.reader)
        self._notes_path, self.version = os.path.abspath(beside(path, "page", ".json")), 0
        self.notes: dict[str, list[Any]] = {"renamings": [], "checks": [], "curve": []}
        if os.path.exists(self._notes_path):
            try:
                with open(self._notes_path, "rb") as file:
                    self.notes |= json.load(file)
            except (ValueError, TypeError) as error:
                fault = f"{self._notes_path} is damaged; delete it, which loses no answer"
                raise InputError(fault, path=self._notes_path) from error
        self.known_labels(self.labels())  # refuses a file that is of another task

    def labels(self) -> dict[int, str]:
        """Each labelled row's, as a file spells it."""
        return self._given | {row: text for row, text in self.answers.labels().items() if text}

    def label_of(self, row: int) -> str:
        return self.answers.answers.get(row, {}).get(LABEL) or self._given.get(row, "")

    def is_open(self, row: int) -> bool:
        return not (row in self._given or row in self.answers.answers or row in self.checks.answers)

    def known_labels(self, labels: Mapping[int, str]) -> KnownLabels:
        """These `labels` as the job takes them, with the rows that were skipped."""
        changed = {row: text for row, text in labels.items() if text != self._given.get(row)}
        changed |= {row: "" for row in list(self.answers.answers) if row not in labels}
        if not changed:
            return self._first
        settings = replace(self.options, decimal="point")
        return with_answers(self._first, spelt_answers(changed, self.answers.path), settings)

    @property
    def renamings(self) -> list[dict[str, Any]]:
        return [{each["old"]: each["new"]} for each in self.notes["renamings"]]

    def counts(self) -> Counter[str]:
        """The labels of each class or tag, with any that are only named."""
        counts = Counter(
            dict.fromkeys(renamed_keys(self._named, self.renamings, lambda *_: None), 0)
        )
        for text, count in Counter(self.labels().values()).items():
            counts.update(dict.fromkeys(self.names_in(text), count))
        return counts

    def names_in(self, text: str) -> list[str]:
        if self.options.task == "number" or text in ("", NO_TAG):
            return []
        return text.split(self.options.tag_separator) if self.options.task == "tags" else [text]

    def digest(self) -> str:
        """It changes with whatever changes the model."""
        return hashlib.sha256(repr(sorted(self.labels().items())).encode()).hexdigest()[:12]

    def spelt(self, text: str) -> str:
        """What was typed, as it is kept. Raises InputError if no file could keep it."""
        if self.options.task == "classes":
            return self._name(text)
        if self.options.task == "tags":
            names = filter(str.strip, self.names_in(text))
            return self.options.tag_separator.join(sorted(set(map(self._name, names)))) or NO_TAG
        try:
            (value,), _ = read_values(spelt_answers({0: text}, "the answer"), self.options, [])
        except InputError:
            value = None
        if value is None:
            raise InputError(f"{quoted(text)} is not clearly a number; write it as 1234.5 is")
        return class_name(value)

    def _name(self, text: str, *, but: str = "") -> str:
        """An existing class, however it was typed, `but` for one; or else a new one."""
        name, known = " ".join(tidy(text).split()), self.counts().keys() - {but}
        name = str(spelt_value(name.encode(errors="replace").decode()))
        for own in (text, *(each for each in sorted(known) if folded(each) == folded(name))):
            if own in known:
                return own
        is_tag = self.options.task == "tags"
        if name in (*NO_LABEL, "-1", NO_TAG, self.options.unlabeled):
            raise InputError(f"{quoted(name)} means no label in a file; choose another name")
        if len(name) > LONGEST_NAME or (
            is_tag and set(name) & {*self.options.tag_separator, *"[]{}"}
        ):
            marks = f", and none of {self.options.tag_separator} [ ] {{ }}" * is_tag
            raise InputError(f"a name can have {LONGEST_NAME} characters{marks}")
        return name

    def record(self, changes: Mapping[int, Answer | None], seen: Mapping[int, str]) -> None:
        """Keep these answers, if each row still has the label that was `seen`, or the new one."""
        for row, answer in changes.items():
            if (now := self.label_of(row)) not in (seen[row], (answer or {}).get(LABEL)):
                raise ChangedElsewhereError(
                    f"this row was changed elsewhere, to {quoted(now) if now else 'no label'}, "
                    "and keeps that; answer again to replace it"
                )
        self.answers.change(changes)
        self.version += 1

    def record_check(self, row: int, label: str | None) -> None:
        self.checks.change({row: None if label is None else {LABEL: label}})
        self.version += 1

    def note(self, name: str, items: list[Any]) -> None:
        with atomic_write(self._notes_path) as stream:
            stream.write(json.dumps(self.notes | {name: items}).encode())
        self.notes = self.notes | {name: items}

    def rename(self, old: str, new: str) -> None:
        """To the name of another class, it is a merge."""
        if old not in (counts := self.counts()):
            raise ChangedElsewhereError(f"there is no class {quoted(old)} any more")
        if (new := self._name(new, but=old)) == old:
            return
        number, is_merge = str(len(self.notes["renamings"])), new in counts

        def renamed(answer: Answer) -> Answer:
            before = json.loads(answer.get(BEFORE, "{}")) | {number: answer[LABEL]}
            kept = {BEFORE: json.dumps(before, ensure_ascii=False)} if is_merge else {}
            return answer | kept | {LABEL: self._with_name(answer[LABEL], old, new)}

        step = {"old": old, "new": new, "is_merge": is_merge}
        self._change_all(old, renamed, [*self.notes["renamings"], step])

    def undo_renaming(self) -> None:
        if not self.notes["renamings"]:
            raise ChangedElsewhereError("there is no renaming to undo")
        *earlier, step = self.notes["renamings"]

        def restored(answer: Answer) -> Answer:
            if not step["is_merge"]:
                return answer | {LABEL: self._with_name(answer[LABEL], step["new"], step["old"])}
            before = json.loads(answer.get(BEFORE, "{}"))
            own = answer | {LABEL: before.pop(str(len(earlier)), answer[LABEL])}
            own[BEFORE] = json.dumps(before, ensure_ascii=False)
            return {name: text for name, text in own.items() if text != "{}"}

        if not step["is_merge"] and self.counts()[step["old"]]:
            raise InputError(f"there is a new class {quoted(step['old'])}; rename that one first")
        self._change_all(step["new"], restored, earlier)

    def _with_name(self, text: str, old: str, new: str) -> str:
        names = {new if name == old else name for name in self.names_in(text)}
        return self.options.tag_separator.join(sorted(names))

    def _change_all(self, name: str, change: Any, renamings: list[Any]) -> None:
        """Change each answer and check that has this name, or if a file fails, none of them."""
        given = {row: {LABEL: text} for row, text in self._given.items()}
        lines = given | {row: own for row, own in self.answers.answers.items() if own[LABEL]}
        earlier, done = self.notes["renamings"], []
        try:
            self.note("renamings", renamings)
            for file, own in ((self.checks, self.checks.answers), (self.answers, lines)):
                if rows := [row for row in own if name in self.names_in(own[row][LABEL])]:
                    before = {row: file.answers.get(row) for row in rows}
                    file.change({row: change(own[row]) for row in rows})
                    done.append((file, before))
        except OSError:
            self.notes["renamings"] = earlier
            with suppress(OSError):
                for file, before in done:
                    file.change(before)
                self.note("renamings", earlier)
            raise
        finally:
            self.version += 1
