"""`LiveJob`: a `Labeler` whose answers come one at a time, and whose model follows them."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.labeling._audit import checked_audit
from sparsetc.labeling._error import checked_estimate
from sparsetc.model._fit import Fit
from sparsetc.model._novelty import NOVEL_ABOVE
from sparsetc.selection._certificate import Certificate
from sparsetc.selection._promise import Promise
from sparsetc.workflow._answer_file import LABEL, Answer
from sparsetc.workflow._held_rows import HeldRows
from sparsetc.workflow._labeler import Labeler, job_of
from sparsetc.workflow._suggesting import random_order, rows_to_label
from sparsetc.workflow.live._check import Check
from sparsetc.workflow.live._downloads import OF_LABELER, write_labelled
from sparsetc.workflow.live._ledger import ChangedElsewhereError, Ledger
from sparsetc.workflow.live._snapshot import Snapshot, spelt_guess
from sparsetc.workflow.live._worker import Worker

STRUCK, REVIEWED = "struck_from", "reviewed"  # columns of the file of answers
FIRST_QUEUE, QUEUE = 60, 30
RANDOM_EVERY = 5  # rows; among doubtful ones alone, the expected error is far less steady
CURVE_STEP = 1.04  # in labels, from one point to the next
FEWEST_TO_WARN = 30  # labels; of fewer, every model is weak
WORK = "the page"


class LiveJob:
    """Any thread may call it, while it holds the `lock`, but for the methods that say they wait.

    Those others answer from the last `snapshot`.
    """

    def __init__(self, labeler: Labeler, answers: str) -> None:
        self.labeler, self._job = labeler, (job := job_of(labeler))
        with job.reader.working():
            job.require_refits(WORK)
            self.rows = HeldRows(job.reader)
            self.ledger = Ledger(job, self.rows, answers)
        self.name, self.options = job.reader.input.name, job.options
        self.lock, self.snapshot = threading.RLock(), Snapshot()
        self.proof: tuple[Check, int, Certificate] | None = None  # with the size of its sample
        self.reading_notes: list[str] = []
        self._random = random_order(np.arange(self.rows.n_rows), self.options.random_state)
        self._check: Check | None = None
        self._unreadable: dict[int, str] = {}
        self._refreshed_at = -1
        self._fitted_to: object = None
        self.worker = Worker(job, self._refresh)
        self.started = self.worker.wake()

    @property
    def is_current(self) -> bool:
        return self._refreshed_at == self.ledger.version

    def next_row(self) -> int | None:
        """Rows that were struck from a class; then the model's choice; or, meanwhile, any."""
        answers = self.ledger.answers.answers
        struck = (row for row, own in answers.items() if STRUCK in own and not own[LABEL])
        chosen = () if len(answers) % RANDOM_EVERY == RANDOM_EVERY - 1 else self.snapshot.queue
        return next(chain(struck, self.open_among(chosen), self.open_among(self._random)), None)

    def open_among(self, rows: Iterable[int]) -> Iterator[int]:
        return (
            row
            for row in map(int, rows)
            if self.ledger.is_open(row) and row not in self._unreadable
        )

    def rows_given(self, name: str) -> Iterator[int]:
        """Open rows that the model gives this class, in random order."""
        return self.open_among(self._random[np.isin(self._random, self.snapshot.rows_given(name))])

    def answer(self, changes: Mapping[int, Answer | None], seen: Mapping[int, str]) -> None:
        spelt = {
            text: self.ledger.spelt(text)
            for text in {(own or {}).get(LABEL) for own in changes.values()}
            if text
        }
        self.ledger.record(
            {row: own and own | {LABEL: spelt.get(own[LABEL], "")} for row, own in changes.items()},
            seen,
        )
        self.worker.wake()

    def rename(self, old: str, new: str) -> None:
        self.ledger.rename(old, new)
        self.worker.wake()

    def undo_renaming(self) -> None:
        self.ledger.undo_renaming()
        self.worker.wake()

    def check(self) -> Check | None:
        """The last that was begun, if the model is still the one that it is of."""
        begun = self.ledger.notes["checks"]
        if not begun or begun[-1]["model"] != self._model_name():
            return None
        if self._check is None or self._check.terms is not begun[-1]:
            unlabeled = np.delete(
                np.arange(self.rows.n_rows), [*self.ledger.labels(), *self._unreadable]
            )
            self._check = Check.of(begun[-1], len(begun) - 1, unlabeled, self.options.random_state)
        return self._check

    def begin_check(self, precision: float, per_class: bool) -> None:
        Promise(precision, per_class=per_class)
        if not isinstance(self.snapshot.fit, Fit):
            raise InputError("a check needs a model of two classes or more; label some rows first")
        terms = {"model": self._model_name(), "precision": precision, "per_class": per_class}
        if (begun := self.ledger.notes["checks"])[-1:] != [terms]:
            self.ledger.note("checks", [*begun, terms])
            self.ledger.version += 1
            self.worker.wake()

    def answer_check(self, row: int, text: str | None) -> None:
        """It must be the sample's next row; or with None, which withdraws the answer, its last."""
        check, answers = self.check(), self.ledger.checks.labels()
        place = len(check.sample(answers)) - (text is None) if check else -1
        if check is None or place < 0 or check.order[place : place + 1].tolist() != [row]:
            raise ChangedElsewhereError("the check has moved on elsewhere, so that was not kept")
        self.ledger.record_check(row, text and self.ledger.spelt(text))
        self.worker.wake()

    def suspects(self) -> list[tuple[int, str, float]]:
        """It waits. Each label that looks wrong, with the model's own and the chance of that."""

        def work() -> list[tuple[int, str, float]]:
            if (fit := self.snapshot.fit) is None or len(fit.targets.rows) == 0:
                return []
            audit = checked_audit(fit)
            columns = (
                own[audit.flagged].tolist() for own in (audit.rows, audit.suggested, audit.score)
            )
            return [
                (row, spelt_guess(fit, own), score)
                for row, own, score in zip(*columns, strict=True)
            ]

        found, answers = self.worker.submit(work).result(), self.ledger.answers.answers
        return [each for each in found if REVIEWED not in answers.get(each[0], {})]

    def strays(self) -> Array:
        """It waits. The rows that may be of no class yet, the likeliest first."""

        def work() -> Array:
            fit = self.snapshot.fit
            scores = fit.novelty.scores if isinstance(fit, Fit) else np.zeros(0)
            return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > NOVEL_ABOVE)]

        return self.worker.submit(work).result()

    def write(self, name: str, path: str) -> None:
        """It waits. `name` is one of the downloads' `NAMES`."""

        def work() -> None:
            if self.snapshot.fit is None:
                raise InputError("there is no model yet; label some rows first")
            if name in OF_LABELER:
                return OF_LABELER[name](self.labeler, path)
            self._job.fitted()
            proof = self.proof and self.proof[2]
            write_labelled(self.labeler, self.rows, self.ledger.checks.labels(), proof, path)

        self.worker.submit(work).result()

    def _model_name(self) -> str:
        own = self.options.method, self.options.random_state, self.options.named_columns
        return f"{self.ledger.digest()} of {self.rows.n_rows} rows, by {own}"

    def _refresh(self) -> None:
        """Bring the snapshot and the proof up to the ledger. Only the worker calls it."""
        with self.lock:
            version, labels, check = self.ledger.version, self.ledger.labels(), self.check()
            checks, renamings = self.ledger.checks.labels(), self.ledger.renamings
            answered = np.array([*self.ledger.answers.answers, *checks], np.intp)
        if version == self._refreshed_at:
            return
        job = self._job
        if self._refreshed_at < 0:
            with collecting_warnings() as notices:
                job.relabel(self.ledger.known_labels(labels))
                self._unreadable = job.dataset(needs_labels=False).unreadable or {}
            with self.lock:  # its rows may have included those
                self._check = None
                check = self.check()
            self.reading_notes += map(str, notices)
            job.require_refits(WORK)
        is_rough = check is not None and job.current is not None and job.current.is_rough
        is_used_up = next(self.open_among(self.snapshot.queue), None) is None
        if (labels, renamings) != self._fitted_to or is_rough or is_used_up:
            self.worker.report("learning", "")
            with collecting_warnings() as notices:
                if (labels, renamings) != self._fitted_to:
                    job.relabel(self.ledger.known_labels(labels))
                    job.renamings = renamings
                snapshot = self._new_snapshot(answered, roughly=check is None)
            warnings = dict.fromkeys(map(str, notices)) if len(labels) >= FEWEST_TO_WARN else ()
            self.snapshot = replace(snapshot, warnings=tuple(warnings))
            self._fitted_to = labels, renamings
            self._note_error(len(labels))
        with collecting_warnings():
            result = check and check.certificate(job, checks)
        self.proof = (check, len(check.sample(checks)), result) if check and result else None
        self._refreshed_at = version

    def _new_snapshot(self, answered: Array, *, roughly: bool) -> Snapshot:
        job = self._job
        data = job.dataset(needs_labels=False)
        has_open = len({*data.labels.rows, *answered, *self._unreadable}) < self.rows.n_rows
        if not (data.labels.can_be_fitted or job.options.has_hints):
            if self.snapshot.fit is None and list(self.open_among(self.snapshot.queue)):
                return self.snapshot
            if not has_open:
                return Snapshot()
            return Snapshot(rows_to_label(job, None, FIRST_QUEUE, None, answered))
        fit = job.fitted(roughly=roughly).fit
        estimate = checked_estimate(fit, job.options.label_error)
        queue = rows_to_label(job, fit, QUEUE, None, answered) if has_open else answered[:0]
        return Snapshot(queue, fit, estimate if fit.targets.are_enough else None)

    def _note_error(self, n_labels: int) -> None:
        if (estimate := self.snapshot.estimate) is None:
            return
        point: list[Any] = [
            n_labels,
            *(float(f"{each:.4g}") for each in (estimate.error, estimate.low, estimate.high)),
        ]
        with self.lock, suppress(OSError):  # the next answer will tell of a full disk
            earlier = [each for each in self.ledger.notes["curve"] if each[0] < n_labels]
            if len(earlier) > 1 and earlier[-1][0] < CURVE_STEP * earlier[-2][0]:
                earlier.pop()
            self.ledger.note("curve", [*earlier, point])
