"""`audit_labels`: the given labels, ranked by how strongly the rest of the data contradicts them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.labeling._noise import chance_of_error
from sparsetc.labeling._withheld import withheld_scores
from sparsetc.selection._leave_one_out import fitted_classifier


@dataclass(frozen=True, repr=False, eq=False)
class LabelAudit:
    """Every labelled row, most suspect first."""

    rows: Array
    given: Array
    suggested: Array
    score: Array
    flagged: Array

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({field.name: getattr(self, field.name) for field in fields(self)})


def audit_labels(model: Any) -> LabelAudit:
    """Rank the given labels by how strongly the rest of the data contradicts them."""
    model = fitted_classifier(model, "audit_labels")
    labels = model._outcome.labels
    with model._working():
        scores = withheld_scores(model)
    judged = scores.any(axis=1) & (labels.counts[labels.codes] > 1)
    score, suggested = np.zeros(len(scores)), labels.codes.copy()
    if judged.any():
        score[judged] = chance_of_error(scores[judged], labels.codes[judged])
        suggested[judged] = scores[judged].argmax(axis=1)
    flagged = (score > 0.5) & (suggested != labels.codes)
    order = np.argsort(-score, kind="stable")
    columns = labels.rows, labels.classes[labels.codes], labels.classes[suggested], score, flagged
    return LabelAudit(*(column[order] for column in columns))
