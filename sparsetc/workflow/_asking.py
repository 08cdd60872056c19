"""Label a table with an oracle: ask, refit, check, and stop once the accuracy is proved.

A check holds the model still, and asks about random rows under a test that may be repeated after
each batch. One that looks hopeless is given up for more labels, and the next has a fresh sample
and a smaller part of the risk. So the chance of a false promise is within the risk, in all.
"""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import SparsetcWarning, collecting_warnings, warn
from sparsetc.data._cells import listed
from sparsetc.data.side_files._label_values import class_name
from sparsetc.labeling._error import error_estimate
from sparsetc.model._fit import Fit
from sparsetc.selection._bounds import GrowingSample, risk_of_check
from sparsetc.selection._checking_cost import Standing
from sparsetc.workflow._answer_file import LABEL, AnswerFile, beside
from sparsetc.workflow._answers import spelt_answers, typed_answers, with_answers
from sparsetc.workflow._certifying import with_answers_first
from sparsetc.workflow._held_rows import HeldRows
from sparsetc.workflow._job import Job
from sparsetc.workflow._oracle import RAW, ClassList, Oracle
from sparsetc.workflow._suggesting import random_order, rows_to_label

ROUND = "check_round"  # the column that says which check, and of which model, an answer is of
REFIT_SHARE = 0.04  # of the labels: so many are chosen at once, if that is more than a batch
ESTIMATE_WORTH = 100  # checks; the model's own estimate is a guess beside them
PATIENCE = 1.25  # a check goes on until starting afresh looks this much cheaper
MOST_BIAS = 1.0  # a check is given up when unlucky, and estimates rise as labels are suggested
MOST_OF_ONE_CLASS = 500
WHY = {
    "proved": "the accuracy is proved",
    "budget": "the budget is spent",
    "unanswered": "too many rows were skipped, or answered off the list",
    "one class": "the answers have fewer than two classes",
}


@dataclass(frozen=True)
class AskOutcome:
    """How `Labeler.ask` ended. The counts include earlier runs on the same file of answers.

    Attributes
    ----------
    reached : bool
        Whether the accuracy is proved.
    reason : {"proved", "budget", "unanswered", "one class"}
    n_asked : int
        The rows that were put to the oracle, for any purpose.
    n_checks : int
        Those of them that checked the model, and that it is not fitted to.
    n_unanswered : int
        Those that were skipped or answered off the list. They count as wrong.
    new_classes : tuple
        The classes that only the oracle has named.
    answers : str
        The file of answers.
    """

    reached: bool
    reason: str
    n_asked: int
    n_checks: int
    n_unanswered: int
    new_classes: tuple[Any, ...]
    answers: str

    def __str__(self) -> str:
        return f"{WHY[self.reason]}, after {self.n_asked:,} calls, {self.n_checks:,} of them checks"


@dataclass(frozen=True)
class Goal:
    accuracy: float
    confidence: float
    budget: int | None
    batch_size: int


class Asking:
    """One run of the loop. All of its state is in the files, so another can go on from them."""

    def __init__(
        self, job: Job, function: Callable[[pd.DataFrame], Any], goal: Goal, path: str, classes: Any
    ) -> None:
        self.job, self.goal = job, goal
        job.require_refits("ask()")
        held, data = HeldRows(job.reader), job.dataset(needs_labels=False)
        job.require_refits("ask()", min(goal.budget or 0, held.n_rows))
        self.n_rows, self.path, self.unreadable = held.n_rows, path, data.unreadable_rows.tolist()
        self.taught = AnswerFile(path, held, job.reader)
        self.checks = AnswerFile(beside(path, "checks"), held, job.reader)
        self.classes = _class_list(job, classes, list(self.taught.answers))
        frame_of = partial(job.reader.rows_at, steps=data.preprocessing)
        self.oracle = Oracle(function, frame_of, self.classes, beside(path, "unmatched", ".jsonl"))
        self.bias = 0.0  # of the last check's error over the model's own estimate
        self.notices: list[SparsetcWarning] = []
        self._take_up_earlier_answers()

    def run(self) -> AskOutcome:
        reason = "proved" if self._is_resumed_check_proved() else None
        while reason is None:
            reason = self._step()
        if self._can_fit():
            self._fit(roughly=False)
            with collecting_warnings():
                with_answers_first(self.job, self.checks.labels(), reason == "proved")
        self._warn(reason)
        counts = self.n_asked, len(self.checks.answers), len(self._unanswered())
        new = tuple(self.classes.values[name] for name in self.classes.added)
        return AskOutcome(reason == "proved", reason, *counts, new, self.path)

    @property
    def n_asked(self) -> int:
        return len(self.taught.answers) + len(self.checks.answers) + self.oracle.n_unmatched

    @property
    def n_left(self) -> int:
        return self.n_rows if self.goal.budget is None else self.goal.budget - self.n_asked

    def _step(self) -> str | None:
        """One round of labels, or one check. It gives the reason to stop, if there is one."""
        free, n_allowed = self._pool(None)
        if n_allowed < 0:
            return "unanswered"
        if self._can_fit() and len(free) <= n_allowed:
            return "proved"
        if self.n_left <= 0:
            return "budget"
        n_labels = len(self.job.labels.rows)
        n_wanted = max(self.goal.batch_size, int(REFIT_SHARE * n_labels))
        if not self._can_fit():
            if len(free) == 0 or len(self.taught.answers) >= MOST_OF_ONE_CLASS:
                return "one class"
            self._teach(None, n_wanted)
            return None
        fit = self._fit(roughly=True)
        error, standing = self._likely_error(fit), Standing(n_labels, len(free), n_allowed)
        evidence = -np.log(self._risk(len(self._rounds())))
        now = standing.calls_to_prove(error, evidence)
        is_last_chance = now <= self.n_left < now + n_wanted
        is_ripe = now < standing.calls_if_taught(error, evidence, self.goal.batch_size)
        if (is_ripe or is_last_chance) and now <= self.n_left and self._check(is_new=True):
            return "proved"
        free, n_allowed = self._pool(None)
        self._teach(fit, min(n_wanted, len(free) - n_allowed))
        return None

    def _teach(self, fit: Fit | None, n: int) -> None:
        if (n := min(n, self.n_left)) <= 0:
            return
        answered = np.array([*self.taught.answers, *self.checks.answers], np.intp)
        with progress.hidden(), collecting_warnings():
            rows = rows_to_label(self.job, fit, n, answered=answered)
        for batch in np.split(rows, range(self.goal.batch_size, len(rows), self.goal.batch_size)):
            self._report("teaching the model")
            try:
                self.oracle.ask(batch, self.taught)
            finally:
                names = {
                    row: own[LABEL]
                    for row in batch.tolist()
                    if (own := self.taught.answers.get(row))
                }
                if values := {row: self.classes.values.get(name) for row, name in names.items()}:
                    self._relabel(typed_answers(values, "the oracle"))

    def _is_resumed_check_proved(self) -> bool:
        return bool(self.checks.answers) and self._can_fit() and self._check(is_new=False)

    def _check(self, *, is_new: bool) -> bool:
        """Ask about random rows until they prove the promise, or more labels look cheaper."""
        fit, rounds = self._fit(roughly=False), self._rounds()
        number = len(rounds) - (not is_new)
        pool, n_allowed = self._pool(None if is_new else rounds[-1])
        names = np.array(list(map(class_name, fit.targets.classes.tolist())), object)
        guesses = names[fit.decided.codes]
        digest = hashlib.sha256(repr((pool.tobytes(), guesses[pool].tolist())).encode())
        name = f"{number + 1} of {digest.hexdigest()[:12]}"
        if (not is_new and name != rounds[-1]) or n_allowed < 0 or len(pool) == 0:
            return False
        order = random_order(pool, [self.job.options.random_state, number])
        expected, risk = self._likely_error(fit), self._risk(number)
        while True:
            answers = self.checks.labels()
            n = int(np.argmin(np.append(np.isin(order, list(answers)), False)))
            found = np.array([answers[row] for row in order[:n].tolist()], object)
            k = int(np.count_nonzero(found != guesses[order[:n]]))
            # A mistake that is found is corrected, but for one that got no answer.
            most = n_allowed + k - int(np.count_nonzero(found == ""))
            p_value = float(GrowingSample().of_count(k, n, len(pool), most))
            if p_value <= risk:
                return True
            error = (k + ESTIMATE_WORTH * expected) / (n + ESTIMATE_WORTH)
            standing = Standing(len(fit.targets.rows), len(pool) - n, max(most - k, 0))
            to_go = standing.calls_to_prove(error, np.log(p_value / risk))
            afresh = standing.calls_if_taught(
                error, -np.log(self._risk(number + 1)), self.goal.batch_size
            )
            is_hopeless = n > 0 and PATIENCE * afresh < to_go and afresh <= self.n_left
            if is_hopeless or most < k or n == len(pool) or self.n_left <= 0:
                self.bias = min(error / self._estimate(fit)[0], MOST_BIAS)
                return False
            self._report(f"checking the model, {k:,} wrong of {n:,}")
            self.oracle.ask(
                order[n : n + min(self.goal.batch_size, self.n_left)], self.checks, **{ROUND: name}
            )

    def _pool(self, round: str | None) -> tuple[Array, int]:
        """The rows that have no answer but from that check, and how many of those may be wrong."""
        checked = [row for row, own in self.checks.answers.items() if own.get(ROUND, "") != round]
        settled = np.array([*self.taught.answers, *checked, *self.unreadable], np.intp)
        pool = np.setdiff1d(np.arange(self.n_rows), np.append(self.job.labels.rows, settled))
        n_wrong = len(np.intersect1d(self._unanswered(), settled))
        return pool, int((1 - self.goal.accuracy) * self.n_rows + 1e-9) - n_wrong

    def _unanswered(self) -> Array:
        labels = self.taught.labels() | self.checks.labels() | dict.fromkeys(self.unreadable, "")
        return np.setdiff1d([row for row, name in labels.items() if not name], self.job.labels.rows)

    def _rounds(self) -> list[str]:
        return list(dict.fromkeys(own.get(ROUND, "") for own in self.checks.answers.values()))

    def _risk(self, number: int) -> float:
        return risk_of_check(number, self.goal.confidence)

    def _likely_error(self, fit: Fit) -> float:
        """Until a check has shown better, it is hopeful: suggested labels make estimates high."""
        error, low = self._estimate(fit)
        return min(self.bias * error, 0.99) if self.bias else max(low, error / 2)

    def _estimate(self, fit: Fit) -> tuple[float, float]:
        with collecting_warnings():
            estimate = error_estimate(fit)
        return (0.9, 0.9) if np.isnan(estimate.error) else (estimate.error, estimate.low)

    def _can_fit(self) -> bool:
        return self.job.dataset(needs_labels=False).labels.can_be_fitted

    def _fit(self, *, roughly: bool) -> Fit:
        self._report("fitting")
        with progress.hidden(), collecting_warnings() as notices:
            earlier, fitted = self.job.current, self.job.fitted(roughly=roughly)
        self.notices = self.notices if fitted is earlier else notices
        assert isinstance(fitted.fit, Fit)
        return fitted.fit

    def _relabel(self, answers: Any) -> None:
        with collecting_warnings():
            self.job.relabel(with_answers(self.job.labels, answers, self.job.options))

    def _take_up_earlier_answers(self) -> None:
        """Each is judged anew, as the classes may have changed. The job's own labels win."""
        for file in (self.taught, self.checks):
            changes = {}
            for row, own in file.answers.items():
                if not (text := own[LABEL] or own.get(RAW)):
                    continue
                if (now := self.classes.answer(text))[LABEL] != own[LABEL]:
                    changes[row] = {name: own[name] for name in own if name != RAW} | now
            if changes:
                file.change(changes)
        given = set(self.job.labels.rows.tolist())
        if names := {row: name for row, name in self.taught.labels().items() if row not in given}:
            self._relabel(spelt_answers(names, self.path))

    def _report(self, doing: str) -> None:
        budget = f" of {self.goal.budget:,}" if self.goal.budget else ""
        progress.report("asking:", f"{self.n_asked:,}{budget} calls; {doing}")

    def _warn(self, reason: str) -> None:
        answers = [*self.taught.answers.values(), *self.checks.answers.values()]
        if off_list := Counter(own[RAW] for own in answers if own.get(RAW)):
            warn(
                f"{off_list.total():,} answers are no class, and count as wrong: "
                f"{listed(text for text, _ in off_list.most_common())}. They are in the column "
                f"{RAW!r}; if some are classes, call ask(classes=) with all of them"
            )
        counts, added = Counter(own[LABEL] for own in answers), self.classes.added
        is_cold = len(added) == len(self.classes.values)  # then all of its classes are new
        if new := sorted(
            (name for name in added if not is_cold or counts[name] == 1), key=counts.__getitem__
        ):
            warn(
                f"the oracle's answers have made new classes, the rarest first: {listed(new)}; if "
                "some are none, name all classes in ask(classes=) and call it again"
            )
        if reason != "proved":
            for notice in self.notices:
                warn(notice)


def _class_list(job: Job, classes: Any, asked: list[int]) -> ClassList:
    """A job that has each of its classes twice is taken to know them all."""
    labels, options = job.labels, job.options
    own = Counter(labels.values[~np.isin(labels.rows, asked)].tolist())
    named = (
        sorted(job.class_names() - set(map(class_name, labels.values))) if options.has_hints else []
    )
    is_closed = classes is not None or options.has_hints or (len(own) > 1 and min(own.values()) > 1)
    marker = options.unlabeled or ("-1" if labels.minus_marks else None)
    hinted = labels.values.tolist() if options.has_hints else []
    return ClassList(
        [*named, *hinted, *(() if classes is None else classes), *own],
        is_closed=is_closed,
        marker=marker,
    )
