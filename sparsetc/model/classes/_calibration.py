"""`Calibration`: from a fit's decision values to probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, row_blocks, sample_rows
from sparsetc.model.classes._decisions import is_informed
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor
from sparsetc.selection._calibration import (
    fit_temperature,
    likeness_in_groups,
    probabilities,
    worth_in_groups,
)
from sparsetc.selection._confidence import Confidence

OVERSHOOT_POWER = 1.5  # 1 and 2 ranked the rows as well; 1 ties all that overshoot
WILD, WILD_SHARE, SAMPLED_ROWS = 1.4, 0.01, 20_000  # rows that overshoot by less were right


def ceiling_for(predictor: Predictor, scores: Array) -> float:
    """The predictor's surest score, if some rows go far beyond it; and otherwise infinity."""
    sizes = np.abs(scores[sample_rows(len(scores), SAMPLED_ROWS)]).max(axis=1)
    is_wild = np.mean(sizes > WILD * predictor.surest_score) > WILD_SHARE
    return predictor.surest_score if is_wild else np.inf


@dataclass(eq=False)
class Calibration:
    """It is learnt from the predictor's withheld scores, which may take further solves.

    So `temperature` and `confidence` are None until they are first needed. The
    `usual_temperature` is the prior for the first. With `is_softmax`, the probabilities are the
    softmax alone, and `confidence` serves only for the expected error. A row with a value beyond
    the `ceiling` is scaled to below it. `label_error` is the share of the labels that are wrong.
    """

    predictor: Predictor
    targets: Classes
    usual_temperature: float
    offsets: Array
    temperature: float | None = None
    confidence: Confidence | None = None
    is_softmax: bool = False
    ceiling: float = np.inf
    label_error: float = 0.0

    def allowing_for(self, label_error: float) -> Self:
        if label_error == self.label_error:
            return self
        return replace(self, temperature=None, confidence=None, label_error=label_error)

    def probabilities(self, decisions: Array) -> Array:
        if self.is_softmax:
            return probabilities(decisions, self.fitted_temperature())
        confidence, chances = self.fitted_confidence(), np.empty(decisions.shape)
        for rows in row_blocks(decisions):
            chances[rows] = confidence.probabilities(self._logits(decisions[rows]))
        return chances

    def error_on(
        self, decisions: Array, labelled_share: float, groups: Array | None
    ) -> tuple[float, float, float]:
        """The expected error on rows with these decision values and groups, and a 90% interval."""
        worth = float(len(decisions))
        if groups is not None:  # the rows of a group are right or wrong together
            withheld, labels = self.training_sample()
            likeness = likeness_in_groups(withheld.argmax(axis=1) == labels.codes, labels.units)
            worth = worth_in_groups(groups, likeness).sum()
        n_groups = 0 if self.targets.groups is None else int(self.targets.units.max()) + 1
        logits = self._logits(decisions)
        return self.fitted_confidence().error_on(logits, labelled_share, worth, n_groups)

    def fitted_temperature(self) -> float:
        if self.temperature is None:
            usual, (decisions, labels) = self.usual_temperature, self.training_sample()
            if len(labels.rows):
                own = labels.codes, usual, labels.groups, self.label_error
                usual = fit_temperature(self._capped(decisions), *own)
            self.temperature = usual
        return self.temperature

    def fitted_confidence(self) -> Confidence:
        if self.confidence is None:
            decisions, labels = self.training_sample()
            own = labels.codes, labels.groups, self.label_error
            self.confidence = Confidence.of(self._logits(decisions), *own)
        return self.confidence

    def training_sample(self) -> tuple[Array, Classes]:
        """The labels that can be learnt from, after their withheld decision values."""
        withheld = self.predictor.withheld(self.targets.rows)
        # A class's only label is always missed, which says nothing of the unlabelled rows.
        usable = is_informed(withheld) & self.targets.usable
        return withheld[usable] + self.offsets, self.targets.subset(usable)

    def _logits(self, decisions: Array) -> Array:
        return self._capped(decisions) / self.fitted_temperature()

    def _capped(self, decisions: Array) -> Array:
        if np.isinf(self.ceiling):
            return decisions
        excess = np.abs(decisions / self.ceiling).max(axis=1, keepdims=True, initial=1)
        return decisions / excess**OVERSHOOT_POWER
