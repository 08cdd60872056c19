"""How likely a row's best class is to be right, and so the error on any set of rows.

A softmax has one temperature for both its sure rows and its close ones. So the chance of being
right is a logistic regression of its own, on the softmax's odds and on the lead over the runner-up.
It is conditional on the scores, so it holds however the labelled rows were chosen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from sparsetc._runtime.matrix import Array

# For the constant, the odds and the lead. They decide only where labels are few.
USUAL_WEIGHTS, WEIGHT_FREEDOM = np.array([-0.2, 0.5, 0.4]), np.array([0.5, 0.3, 0.3])
LINEAR_RANGE = 4.0  # logits beyond it count for less and less, so no row becomes certain
KEPT_LEAD = 0.05  # of the softmax's, so that the best class stays the best
EVEN = 1e-6  # a row whose logits differ by less has no evidence, and keeps even chances

# What the regression itself may miss by, in the logit of the error: always; for each unit that it
# extrapolates from the labelled rows; and at one label a class.
MODEL_ERROR, SHIFT_ERROR, SCARCITY_ERROR = 0.05, 0.25, 0.55
NORMAL_QUANTILE = 1.645  # for a 90% interval
# Jeffreys' median and 95% bound for no mistakes in n trials are about these, over n.
UNSEEN_MISTAKES, MOST_UNSEEN_MISTAKES = 0.25, 1.9


@dataclass(frozen=True, eq=False)
class Confidence:
    """The regression's weights and their covariance, and the labelled rows' number and error."""

    weights: Array
    covariance: Array
    n_labels: int
    labelled_error: float

    @classmethod
    def of(cls, withheld: Array, codes: Array) -> Self:
        """From logits that were found without each row's label."""
        from scipy.optimize import minimize

        design, right = _evidence(withheld)[0], withheld.argmax(axis=1) == codes

        def loss(weights: Array) -> tuple[float, Array]:
            odds, odd = design @ weights, (weights - USUAL_WEIGHTS) / WEIGHT_FREEDOM
            value = np.logaddexp(0, odds).sum() - right @ odds + odd @ odd / 2
            return value, design.T @ (expit(odds) - right) + odd / WEIGHT_FREEDOM

        bounds = [(None, None), (0.05, None), (0, None)]  # more evidence is never less sure
        weights = minimize(loss, USUAL_WEIGHTS, jac=True, bounds=bounds).x
        chances = expit(design @ weights)
        curvature = design.T * (chances * (1 - chances)) @ design + np.diag(WEIGHT_FREEDOM**-2)
        error = float(1 - chances.mean()) if len(codes) else 0.5
        return cls(weights, np.linalg.inv(curvature), len(codes), error)

    def probabilities(self, logits: Array) -> Array:
        """The best class gets its chance of being right. The others share the rest by a softmax."""
        design, best, others = _evidence(logits)
        runner_up = others.max(axis=1)
        tie = runner_up / (1 + runner_up)
        plain = expit(LINEAR_RANGE * np.sinh(design[:, 1] / LINEAR_RANGE))
        chances = np.maximum(expit(design @ self.weights), tie + KEPT_LEAD * (plain - tie))
        chances = np.where(np.ptp(logits, axis=1) < EVEN, plain, chances)
        others *= (1 - chances)[:, None]
        others[np.arange(len(best)), best] = chances
        return others

    def error_on(self, logits: Array) -> tuple[float, float, float]:
        """The expected error on these rows, and a 90% interval."""
        chances = self.probabilities(logits).max(axis=1)
        error = max(1 - chances.mean(), UNSEEN_MISTAKES / (self.n_labels + 2))
        slope = (chances * (1 - chances)) @ _evidence(logits)[0] / len(chances)
        variance = slope @ self.covariance @ slope / (error * (1 - error)) ** 2 + MODEL_ERROR**2
        variance += (SHIFT_ERROR * (logit(self.labelled_error) - logit(error))) ** 2
        variance += SCARCITY_ERROR**2 / (self.n_labels / logits.shape[1] + 0.25)
        variance += 1 / (len(chances) * error * (1 - error) + 1)  # the rows' own luck
        low, high = expit(logit(error) + NORMAL_QUANTILE * np.sqrt(variance) * np.array([-1, 1]))
        unseen = MOST_UNSEEN_MISTAKES / (self.n_labels + 2)
        return float(error), float(low if error > unseen else 0), float(max(high, unseen))


def _evidence(logits: Array) -> tuple[Array, Array, Array]:
    """The regression's three columns, each row's best class, and the softmax of the others."""
    rows, best = np.arange(len(logits)), logits.argmax(axis=1)
    others = np.array(logits, np.float64)
    others[rows, best] = -np.inf
    second = others.max(axis=1, initial=-np.inf)
    lead = logits[rows, best] - second
    np.exp(others - second[:, None], out=others)
    totals = others.sum(axis=1)
    others /= totals[:, None]
    columns = np.column_stack([lead - np.log(totals), lead])
    squeezed = LINEAR_RANGE * np.arcsinh(columns / LINEAR_RANGE)
    return np.column_stack([np.ones(len(rows)), squeezed]), best, others
