"""How likely a row's best class is to be right, and so the error on any set of rows.

A softmax has one temperature for both its sure rows and its close ones. So the chance of being
right is a logistic regression of its own, on the softmax's odds and on the lead over the runner-up.
It is conditional on the scores, so it holds however the labelled rows were chosen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from sparsetc._runtime.matrix import Array
from sparsetc.selection._calibration import as_labelled, worth_of_labels

# For the constant, the odds and the lead. They decide only where labels are few.
USUAL_WEIGHTS, WEIGHT_FREEDOM = np.array([-0.2, 0.5, 0.4]), np.array([0.5, 0.3, 0.3])
LINEAR_RANGE = 4.0  # logits beyond it count for less and less, so no row becomes certain
KEPT_LEAD = 0.05  # of the softmax's, so that the best class stays the best
EVEN = 1e-6  # a row whose logits differ by less has no evidence, and keeps even chances

# What the regression itself may miss by, in the logit of the error: always; for each unit that it
# extrapolates from the labelled rows; and at one label a class.
MODEL_ERROR, SHIFT_ERROR, SCARCITY_ERROR = 0.05, 0.4, 0.55
# Suggestions sift the mistakes out of the other rows, beyond what the scores show. From the first
# share of labelled rows to the second, the excess grew to this part of what is extrapolated.
SIFTING, SIFTED_SHARES = 0.55, (0.02, 0.12)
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
    def of(
        cls, withheld: Array, codes: Array, groups: Array | None = None, label_error: float = 0.0
    ) -> Self:
        """From logits that were found without each row's label, or without its group's."""
        from scipy.optimize import minimize

        design, agrees = _evidence(withheld)[0], withheld.argmax(axis=1) == codes
        worth = worth_of_labels(agrees, groups)
        if_wrong, if_right = as_labelled(np.arange(2), label_error, withheld.shape[1])
        seen = np.where(agrees, [[if_wrong], [if_right]], [[1 - if_wrong], [1 - if_right]])
        logs = np.log(seen, out=np.full(seen.shape, -np.inf), where=seen > 0)

        def loss(weights: Array) -> tuple[float, Array]:
            odds, odd = design @ weights, (weights - USUAL_WEIGHTS) / WEIGHT_FREEDOM
            evidence = np.logaddexp(logs[0], logs[1] + odds)
            value = worth @ (np.logaddexp(0, odds) - evidence) + odd @ odd / 2
            misses = worth * (expit(odds) - np.exp(logs[1] + odds - evidence))
            return value, design.T @ misses + odd / WEIGHT_FREEDOM

        bounds = [(None, None), (0.05, None), (0, None)]  # more evidence is never less sure
        weights = minimize(loss, USUAL_WEIGHTS, jac=True, bounds=bounds).x
        chances = expit(design @ weights)
        agreeing = as_labelled(chances, label_error, withheld.shape[1])
        slopes = (if_right - if_wrong) * chances * (1 - chances)
        information = worth * slopes**2 / (agreeing * (1 - agreeing)).clip(1e-300)
        curvature = design.T * information @ design + np.diag(WEIGHT_FREEDOM**-2)
        error = float(1 - chances.mean()) if len(codes) else 0.5
        return cls(weights, np.linalg.inv(curvature), round(worth.sum()), error)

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

    def error_on(
        self, logits: Array, labelled_share: float, n_independent: float, n_groups: int = 0
    ) -> tuple[float, float, float]:
        """The expected error on these rows, and a 90% interval.

        That share of all rows has labels, and these rows are worth so many independent ones.
        `n_groups` counts those of the labels, if any are withheld together.
        """
        chances = self.probabilities(logits).max(axis=1)
        error = max(1 - chances.mean(), UNSEEN_MISTAKES / (self.n_labels + 2))
        slope = (chances * (1 - chances)) @ _evidence(logits)[0] / len(chances)
        variance = slope @ self.covariance @ slope / (error * (1 - error)) ** 2 + MODEL_ERROR**2
        variance += (SHIFT_ERROR * (logit(self.labelled_error) - logit(error))) ** 2
        variance += SCARCITY_ERROR**2 / ((n_groups or self.n_labels) / logits.shape[1] + 0.25)
        variance += 1 / (n_independent * error * (1 - error) + 1)  # the rows' own luck
        # How alike a group's labels are is itself learnt, from no more cases than there are groups.
        quantile = stdtrit(max(n_groups - 2, 1), 0.95) if n_groups else NORMAL_QUANTILE
        reach, harder = quantile * np.sqrt(variance), logit(self.labelled_error) - logit(error)
        sifted = SIFTING * max(harder, 0) * np.interp(labelled_share, SIFTED_SHARES, (0, 1))
        low, error, high = expit(logit(error) + np.array([-reach - sifted, -sifted, reach]))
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
