"""`Calibration`: from a fit's decision values to probabilities."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc.model.classes._decisions import is_informed
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor
from sparsetc.selection._calibration import fit_temperature, probabilities
from sparsetc.selection._confidence import Confidence


@dataclass(eq=False)
class Calibration:
    """It is learnt from the predictor's withheld scores, which may take further solves.

    So `temperature` and `confidence` are None until they are first needed. The
    `usual_temperature` is the prior for the first. With `is_softmax`, the probabilities are the
    softmax alone, and `confidence` serves only for the expected error.
    """

    predictor: Predictor
    targets: Classes
    usual_temperature: float
    offsets: Array
    temperature: float | None = None
    confidence: Confidence | None = None
    is_softmax: bool = False

    def probabilities(self, decisions: Array) -> Array:
        if self.is_softmax:
            return probabilities(decisions, self.fitted_temperature())
        confidence, chances = self.fitted_confidence(), np.empty(decisions.shape)
        for rows in row_blocks(decisions):
            chances[rows] = confidence.probabilities(decisions[rows] / self.fitted_temperature())
        return chances

    def error_on(self, decisions: Array) -> tuple[float, float, float]:
        """The expected error on rows with these decision values, and a 90% interval."""
        return self.fitted_confidence().error_on(decisions / self.fitted_temperature())

    def fitted_temperature(self) -> float:
        if self.temperature is None:
            usual, (decisions, codes) = self.usual_temperature, self._training_sample()
            self.temperature = fit_temperature(decisions, codes, usual) if len(codes) else usual
        return self.temperature

    def fitted_confidence(self) -> Confidence:
        if self.confidence is None:
            decisions, codes = self._training_sample()
            self.confidence = Confidence.of(decisions / self.fitted_temperature(), codes)
        return self.confidence

    def _training_sample(self) -> tuple[Array, Array]:
        """The withheld decision values, and the classes, of the labels that can be learnt from."""
        withheld = self.predictor.withheld(self.targets.rows)
        # A class's only label is always missed, which says nothing of the unlabelled rows.
        usable = is_informed(withheld) & self.targets.usable
        return withheld[usable] + self.offsets, self.targets.codes[usable]
