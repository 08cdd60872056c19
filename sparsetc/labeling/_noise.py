"""How likely each label is to be wrong, given scores that were made without it.

A row's true class follows a softmax of its scores. Its label is that class, except at an unknown
rate, when it is any other. The softmax and the rate are fitted together.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from sparsetc._runtime.matrix import Array, sample_rows

FITTED_VALUES = 200_000
IMAGINED_WRONG, IMAGINED_RIGHT = 1.0, 19.0  # a prior on the rate, worth twenty labels
USUAL_SHARPNESS = 2.0  # per standard deviation of the scores
SHARPNESS_FREEDOM = 1.0  # standard deviation of the prior on its logarithm


def chance_of_error(scores: Array, codes: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    logits = USUAL_SHARPNESS * centred / max(centred.std(), 1e-300)
    fitted = sample_rows(len(codes), FITTED_VALUES // scores.shape[1])

    def chances(parameters: Array, rows: Array) -> tuple[Array, Array]:
        own = softmax(np.exp(parameters[0]) * logits[rows], axis=1)[
            np.arange(len(rows)), codes[rows]
        ]
        rate = expit(parameters[1])
        return (1 - rate) * own, rate * (1 - own) / (scores.shape[1] - 1)

    def loss(parameters: Array) -> float:
        rate = expit(parameters[1])
        prior = IMAGINED_WRONG * np.log(rate) + IMAGINED_RIGHT * np.log1p(-rate)
        prior -= 0.5 * (parameters[0] / SHARPNESS_FREEDOM) ** 2
        return -prior - np.log(np.add(*chances(parameters, fitted))).sum()

    best = minimize(loss, [0.0, -3.0], bounds=[(-5, 5), (-15, 0)]).x
    right, wrong = chances(best, np.arange(len(codes)))
    return wrong / (right + wrong)
