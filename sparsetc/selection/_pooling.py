"""Weigh models by a softmax regression on their withheld scores, drawn towards prior weights.

With no usable label the weights are the prior ones, and each further label moves them a little. So
one rule serves from one label a class to all rows labelled.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from sparsetc._runtime.matrix import Array, sample_rows

FITTED_VALUES, FEWEST_FITTED = 120_000, 300  # labels × classes, and labels
PRIOR_PULL = 3.0  # on the squared change of the shares: a few labels can overrule it
SIZE_VARIANCE = 2.0  # of the logarithm of the weights' sum
USUAL_TILT, TILT_VARIANCE, MOST_TILT = 0.5, 0.25, 1.5
MISLABELLED = 0.1  # spread over the classes, so that no one label decides the weights
USUAL_LEAD = 1.5  # a typical row's best logit, over the logarithm of the number of classes
# The cost of a view's share, for each factor of e by which its prior trails the best view's.
VIEW_COST, MOST_BEHIND = 2.0, 10.0
# A model's prior is multiplied by its own likelihood, to the power of this over √labels, at the
# best of these sizes. Among dozens of models, some would otherwise win a share by luck.
OWN_EVIDENCE, OWN_SIZES = 3.0, (0.3, 0.8, 2.0)


@dataclass(frozen=True)
class PoolWeights:
    """Logits are Σ weights × scores + tilt × the logarithm of each class's share of the labels."""

    weights: Array
    tilt: float

    @classmethod
    def usual(cls, prior: Array, samples: Array) -> Self:
        """`samples` holds each model's scores on some unlabelled rows, at unit spread."""
        shares = prior / prior.sum()
        lead = np.median(np.tensordot(shares, samples, 1).max(axis=1))
        return cls(shares * USUAL_LEAD * np.log(samples.shape[2] + 1) / max(lead, 0.1), USUAL_TILT)

    def logits(self, scores: Array, log_shares: Array) -> Array:
        pooled = np.tensordot(self.weights.astype(np.float32), scores, 1)
        return pooled + (self.tilt * log_shares).astype(np.float32)


def fit_pool(
    withheld: Array,
    codes: Array,
    worth: Array,
    log_shares: Array,
    usual: PoolWeights,
    views: Array,
) -> PoolWeights:
    """`withheld` has the shape (n_models, n_labels, n_classes). `views` numbers each model's.

    A label's `worth` is 1, or less if it has others in its group, or 0 to leave it out.
    """
    from scipy.optimize import minimize

    rows = np.flatnonzero(worth)
    rows = rows[sample_rows(len(rows), max(FEWEST_FITTED, FITTED_VALUES // len(log_shares)))]
    # A class with no usable label is never the answer here, which must not count against it.
    present, codes = np.unique(codes[rows], return_inverse=True)
    if len(present) < 2:
        return usual
    scores, log_shares = np.ascontiguousarray(withheld[:, rows][..., present]), log_shares[present]
    own, worth = (np.arange(len(rows)), codes), worth[rows].astype(float)
    unit = usual.weights.sum()
    prior = _judged_alone(scores, codes, worth, log_shares, usual)
    of_views = np.bincount(views, prior)
    costs = VIEW_COST * np.log(of_views.max() / (of_views + 1e-300)).clip(0, MOST_BEHIND)[views]

    def loss(parameters: Array) -> tuple[float, Array]:
        size, tilt = parameters[:-1].sum() + 1e-9, parameters[-1]
        shares = parameters[:-1] / size
        moved = shares - prior
        logits = PoolWeights(unit * parameters[:-1], tilt).logits(scores, log_shares)
        misses = softmax(logits.astype(np.float64), axis=1)
        likelihoods = misses[own] + MISLABELLED / len(log_shares)
        trust = worth * misses[own] / likelihoods
        misses[own] -= 1
        misses *= trust[:, None]
        value = (
            PRIOR_PULL * moved @ moved + costs @ shares + np.log(size) ** 2 / (2 * SIZE_VARIANCE)
        )
        value += (tilt - USUAL_TILT) ** 2 / (2 * TILT_VARIANCE) - (
            worth * np.log(likelihoods)
        ).sum()
        by_weight = unit * np.tensordot(scores, misses.astype(np.float32), 2).astype(np.float64)
        by_share = 2 * PRIOR_PULL * moved + costs
        by_weight += (by_share - by_share @ shares) / size
        by_weight += np.log(size) / (SIZE_VARIANCE * size)
        by_tilt = misses.sum(axis=0) @ log_shares + (tilt - USUAL_TILT) / TILT_VARIANCE
        return value, np.append(by_weight, by_tilt)

    bounds = [*[(0, None)] * len(scores), (0, MOST_TILT)]
    first, options = np.append(prior, usual.tilt), {"maxiter": 100, "ftol": 1e-7}
    best = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return PoolWeights(unit * best[:-1], best[-1]) if best[:-1].any() else usual


def _judged_alone(
    scores: Array, codes: Array, worth: Array, log_shares: Array, usual: PoolWeights
) -> Array:
    """The prior shares, after each model's own likelihood has had its say."""
    unit, rows, logs = usual.weights.sum(), np.arange(len(codes)), []
    for size in OWN_SIZES:
        logits = np.float32(size * unit) * scores + (usual.tilt * log_shares).astype(np.float32)
        odds = np.exp(logits.clip(-60, 60, out=logits), out=logits)
        chances = odds[:, rows, codes] / odds.sum(axis=2)
        logs.append((worth * np.log(chances + MISLABELLED / len(log_shares))).sum(axis=1))
    evidence = np.max(logs, axis=0) * min(1.0, OWN_EVIDENCE / np.sqrt(worth.sum()))
    return softmax(np.log(usual.weights) + evidence)
