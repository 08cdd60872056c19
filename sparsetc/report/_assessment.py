"""What leave-one-out says of a model: its error, its confusions, and what a threshold buys."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.labeling._opinions import has_leave_one_out
from sparsetc.selection._calibration import SAMPLED_VALUES, probabilities

# The accuracy of fewer labelled rows than either of these is mostly noise.
FEWEST_KEPT, SMALLEST_KEPT_SHARE = 10, 0.05


@dataclass(frozen=True, eq=False)
class Assessment:
    """One entry for each labelled row. `predicted` is −1 where no other label reaches the row."""

    given: Array
    predicted: Array
    confidence: Array

    @property
    def right(self) -> Array:
        return self.given == self.predicted

    @property
    def fewest_kept(self) -> float:
        return min(len(self.given), max(FEWEST_KEPT, SMALLEST_KEPT_SHARE * len(self.given)))

    def error_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        test = binomtest(int((~self.right).sum()), len(self.given))
        return tuple(test.proportion_ci(method="wilson"))

    def kept(self, thresholds: Array) -> tuple[Array, Array]:
        """How many labelled rows are at least this confident, and how many of those are right."""
        return (
            count_at_least(self.confidence, thresholds),
            count_at_least(self.confidence[self.right], thresholds),
        )


def count_at_least(values: Array, thresholds: Array) -> Array:
    return len(values) - np.searchsorted(np.sort(values), thresholds)


def obstacle(model: Any) -> str | None:
    """Why leave-one-out says nothing of this model, if that is so."""
    if np.median(model._outcome.labels.counts) < 2:
        return "most classes have a single label, which cannot be left out; label more rows"
    if np.isnan(getattr(model, "loo_error_", 0.0)):
        return (
            "most classes have fewer than three labels, too few to leave one out; label more rows"
        )
    if not has_leave_one_out(model):
        return "Poisson learning has no leave-one-out; use AutoClassifier or TransductiveClassifier"
    return None


def assess(model: Any) -> Assessment:
    if reason := obstacle(model):
        raise ValueError(f"the model's accuracy cannot be estimated: {reason}")
    outcome, scores = model._outcome, model._withheld_scores()
    decisions = outcome.decisions(scores, outcome.labels.codes)
    predicted = np.where(scores.any(axis=1), decisions.argmax(axis=1), -1)
    confidence = probabilities(decisions, model._temperature()).max(axis=1)
    return Assessment(outcome.labels.codes, predicted, confidence)


def confidence_of(model: Any, rows: Array) -> Array:
    outcome = model._outcome
    decisions = outcome.decisions(outcome.scores[rows], outcome.codes[rows])
    return probabilities(decisions, model._temperature()).max(axis=1)


def coverage(model: Any, assessment: Assessment, thresholds: Array) -> Array:
    """The share of the unlabelled rows that each threshold keeps, or of all rows if none is."""
    outcome = model._outcome
    unlabeled = np.delete(np.arange(len(outcome.scores)), outcome.labels.rows)
    rows = unlabeled[sample_rows(len(unlabeled), SAMPLED_VALUES // outcome.scores.shape[1])]
    confidence = confidence_of(model, rows) if len(rows) else assessment.confidence
    return count_at_least(confidence, thresholds) / len(confidence)
