"""What leave-one-out says of a model: its error, its confusions, and what a threshold buys."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.labeling._error import sampled_unlabeled
from sparsetc.model._fit import Fit
from sparsetc.model.classes._decisions import is_informed
from sparsetc.model.predictors._pool import Pool

# The accuracy of fewer labelled rows than either of these is mostly noise.
FEWEST_KEPT, SMALLEST_KEPT_SHARE = 10, 0.05


@dataclass(frozen=True, eq=False)
class Assessment:
    """One entry for each label but a class's only one, which is always missed when left out.

    `predicted` is −1 where no other label reaches the row.
    """

    given: Array
    predicted: Array
    confidence: Array

    @property
    def right(self) -> Array:
        return self.given == self.predicted

    @property
    def fewest_kept(self) -> float:
        return min(len(self.given), max(FEWEST_KEPT, SMALLEST_KEPT_SHARE * len(self.given)))

    def kept(self, thresholds: Array) -> tuple[Array, Array]:
        """How many labelled rows are at least this confident, and how many of those are right."""
        return (
            count_at_least(self.confidence, thresholds),
            count_at_least(self.confidence[self.right], thresholds),
        )


def count_at_least(values: Array, thresholds: Array) -> Array:
    return len(values) - np.searchsorted(np.sort(values), thresholds)


def obstacle(fit: Fit) -> str | None:
    """Why leave-one-out says nothing of this model, if that is so."""
    if np.median(fit.targets.counts) < 2:
        return "most classes have a single label or none, so none can be left out; label more rows"
    if isinstance(fit.predictor, Pool) and not fit.targets.are_enough:
        return (
            "most classes have fewer than three labels, too few to leave one out; label more rows"
        )
    if not fit.predictor.has_leave_one_out:
        return "Poisson learning has no leave-one-out; use AutoClassifier or TransductiveClassifier"
    return None


def assess(fit: Fit) -> Assessment:
    if reason := obstacle(fit):
        raise InputError(f"the model's accuracy cannot be estimated: {reason}")
    usable = fit.targets.usable
    scores, given = fit.withheld()[usable], fit.targets.codes[usable]
    informed = is_informed(scores)
    decisions = fit.decided.shifted(scores, informed, given)
    predicted = np.where(informed, decisions.argmax(axis=1), -1)
    return Assessment(given, predicted, fit.calibration.probabilities(decisions).max(axis=1))


def confidence_of(fit: Fit, rows: Array) -> Array:
    return fit.calibration.probabilities(fit.decisions(rows)).max(axis=1)


def expected_accuracy(fit: Fit, thresholds: Array) -> Array:
    """The mean confidence of the unlabelled rows that each threshold keeps; NaN for none."""
    confidence = confidence_of(fit, sampled_unlabeled(fit))
    kept = confidence >= thresholds[:, None]
    return kept @ confidence / np.where(kept.any(axis=1), kept.sum(axis=1), np.nan)


def coverage(fit: Fit, assessment: Assessment, thresholds: Array) -> Array:
    """The share of the unlabelled rows that each threshold keeps, or of all rows if none is."""
    rows = sampled_unlabeled(fit)
    confidence = confidence_of(fit, rows) if len(rows) else assessment.confidence
    return count_at_least(confidence, thresholds) / len(confidence)
