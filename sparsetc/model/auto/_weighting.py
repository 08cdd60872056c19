"""Put the candidates' scores on one scale, and weigh them by the withheld labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model.auto._spec import Candidate
from sparsetc.model.classes._targets import Classes
from sparsetc.selection._pooling import PoolWeights, cross_pooled, fit_pool

NO_SPREAD = 1e-5  # scaling a smaller one up would make evidence of rounding


class Evidence(NamedTuple):
    """A candidate's withheld scores, its scores on a `sample` of unlabelled rows, and its prior."""

    withheld: Array
    sample: Array
    prior: float


@dataclass(frozen=True, eq=False)
class Weighting:
    """`weights` multiply the candidates' own scores, and `bias` is added to each class.

    `logits` are the pooled withheld scores, each under weights from the other folds.
    """

    weights: dict[Candidate, float]
    shares: dict[Candidate, float]
    bias: Array
    logits: Array


def shares_of(evidence: dict[Candidate, Evidence], labels: Classes) -> dict[Candidate, float]:
    """Each candidate's share of the pool."""
    scaled, _, usual = _at_unit_spread(evidence.values())
    weights = fit_pool(scaled, labels.codes, labels.usable, labels.log_shares, usual).weights
    return dict(zip(evidence, (weights / weights.sum()).tolist(), strict=True))


def weighting_of(evidence: dict[Candidate, Evidence], labels: Classes, seed: int) -> Weighting:
    scaled, gains, usual = _at_unit_spread(evidence.values())
    pool, logits = cross_pooled(scaled, labels.codes, labels.usable, labels.log_shares, usual, seed)
    weights = dict(zip(evidence, (pool.weights * gains).tolist(), strict=True))
    shares = dict(zip(evidence, (pool.weights / pool.weights.sum()).tolist(), strict=True))
    return Weighting(weights, shares, np.float32(pool.tilt) * labels.log_shares, logits)


def _at_unit_spread(evidence: Iterable[Evidence]) -> tuple[Array, Array, PoolWeights]:
    """The scaled withheld scores, the gain that scaled each candidate's, and the prior weights."""
    withheld, samples, priors = map(np.stack, zip(*evidence, strict=True))
    spreads = np.sqrt(samples.var(axis=1).sum(axis=1))
    gains = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > NO_SPREAD)
    withheld *= gains[:, None, None]
    return withheld, gains, PoolWeights.usual(priors, samples * gains[:, None, None])
