"""`Check`: random rows that a person labels unaided, until they prove a certificate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.selection._bounds import risk_of_check
from sparsetc.selection._certificate import Certificate
from sparsetc.selection._promise import Promise
from sparsetc.workflow._certifying import certify_job
from sparsetc.workflow._job import Job
from sparsetc.workflow._suggesting import random_order
from sparsetc.workflow._summary import SummaryLines

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Check:
    """It is of one model, which its `terms` name. Another model needs a fresh `order` of rows."""

    terms: dict[str, Any]
    promise: Promise
    order: Array

    @classmethod
    def of(cls, terms: dict[str, Any], number: int, unlabeled: Array, seed: int) -> Self:
        confidence = 1 - risk_of_check(number, CONFIDENCE)
        promise = Promise(terms["precision"], confidence, terms["per_class"], sequential=True)
        return cls(terms, promise, random_order(unlabeled, [seed, number]))

    def sample(self, answers: dict[int, str]) -> list[int]:
        """The rows up to the first that has no answer. An earlier check's answer serves again."""
        start = self.order[: len(answers) + 1].tolist()
        return list(start[: int(np.argmin([*map(answers.__contains__, start), False]))])

    def certificate(self, job: Job, answers: dict[int, str]) -> Certificate | None:
        found = {row: answers[row] for row in self.sample(answers)}
        if not any(found.values()):
            return None
        keys = job.reader.keys.index[list(found)]
        checked = dict(zip(keys, (text or None for text in found.values()), strict=True))
        return certify_job(job, checked, self.promise, SummaryLines())
