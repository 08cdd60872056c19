"""How likely each label is to be wrong, given opinions that were formed without it.

A row's true class follows a softmax of the weighted opinions. Its label is that class, except at an
unknown rate, when it is any other. The weights and the rate are fitted together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from sparsetc._runtime.matrix import Array, sample_rows

FITTED_VALUES = 200_000
# The priors decide only where labels are few.
IMAGINED_WRONG, IMAGINED_RIGHT = 1.0, 19.0
USUAL_WEIGHT, WEIGHT_FREEDOM = 2.0, 2.0  # of all opinions together, each with unit spread
BIAS_FREEDOM = 1.0
RATE_LOGITS = (-15.0, 0.0)  # most labels are right
NEGLIGIBLE_SPREAD = 1e-6  # of an opinion's size; scaling it up would make evidence of rounding


@dataclass(frozen=True, eq=False)
class _Noise:
    rate: float
    weights: Array
    biases: Array

    @classmethod
    def unpacked(cls, parameters: Array, n_opinions: int) -> Self:
        return cls(expit(parameters[0]), *np.split(parameters[1:], [n_opinions]))

    def beliefs(self, opinions: Array) -> Array:
        return softmax(np.tensordot(self.weights, opinions, 1) + self.biases, axis=1)

    def explanations(self, beliefs: Array, codes: Array) -> tuple[Array, Array]:
        """The chance of seeing each label because it is right, and because it is wrong."""
        own = beliefs[np.arange(len(codes)), codes]
        return (1 - self.rate) * own, self.rate * (1 - own) / (beliefs.shape[1] - 1)


def judge(opinions: Array, codes: Array) -> tuple[Array, Array]:
    """Each label's chance of being wrong, and the class that the opinions favour for its row."""
    opinions = np.stack([_standardised(opinion) for opinion in opinions])
    fitted = sample_rows(len(codes), max(1, FITTED_VALUES // opinions.shape[2]))
    noise = _most_probable(opinions[:, fitted], codes[fitted])
    beliefs = noise.beliefs(opinions)
    right, wrong = noise.explanations(beliefs, codes)
    return wrong / (right + wrong), beliefs.argmax(axis=1)


def _standardised(opinion: Array) -> Array:
    stated = opinion.any(axis=1)
    result = np.zeros(opinion.shape)
    if stated.any():
        centred = opinion[stated] - opinion[stated].mean(axis=1, keepdims=True)
        centred -= centred.mean(axis=0)
        if centred.std() > NEGLIGIBLE_SPREAD * np.abs(opinion).max():
            result[stated] = centred / centred.std()
    return result


def _most_probable(opinions: Array, codes: Array) -> _Noise:
    n_opinions, _, n_classes = opinions.shape
    usual_rate = IMAGINED_WRONG / (IMAGINED_WRONG + IMAGINED_RIGHT)
    start = [logit(usual_rate), *[USUAL_WEIGHT / n_opinions] * n_opinions, *[0.0] * n_classes]
    bounds = [RATE_LOGITS, *[(0, None)] * n_opinions, *[(None, None)] * n_classes]
    best = minimize(_loss, start, (opinions, codes), "L-BFGS-B", jac=True, bounds=bounds)
    return _Noise.unpacked(best.x, n_opinions)


def _loss(parameters: Array, opinions: Array, codes: Array) -> tuple[float, Array]:
    """The negative log posterior, and its gradient."""
    n_opinions, n_labels, n_classes = opinions.shape
    noise = _Noise.unpacked(parameters, n_opinions)
    rate, beliefs = noise.rate, noise.beliefs(opinions)
    right, wrong = noise.explanations(beliefs, codes)
    likelihoods = right + wrong
    odd_weights = (noise.weights - USUAL_WEIGHT / n_opinions) / WEIGHT_FREEDOM
    odd_biases = noise.biases / BIAS_FREEDOM
    value = np.log(likelihoods).sum() - (odd_weights @ odd_weights + odd_biases @ odd_biases) / 2
    value += IMAGINED_WRONG * np.log(rate) + IMAGINED_RIGHT * np.log1p(-rate)

    pulls = right * (1 - rate / ((1 - rate) * (n_classes - 1))) / likelihoods
    by_logit = pulls[:, None] * ((codes[:, None] == np.arange(n_classes)) - beliefs)
    n_wrong = (wrong / likelihoods).sum() + IMAGINED_WRONG
    gradient = [
        [n_wrong - rate * (n_labels + IMAGINED_WRONG + IMAGINED_RIGHT)],
        np.tensordot(opinions, by_logit, 2) - odd_weights / WEIGHT_FREEDOM,
        by_logit.sum(axis=0) - odd_biases / BIAS_FREEDOM,
    ]
    return -value, -np.concatenate(gradient)
