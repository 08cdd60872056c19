"""Put the candidates' scores on one scale, and weigh them by the withheld labels."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model._targets import Targets
from sparsetc.model.auto._spec import Candidate
from sparsetc.model.classes._targets import Classes
from sparsetc.model.real._targets import RealTargets
from sparsetc.selection._calibration import worth_of_labels
from sparsetc.selection._pooling import PoolWeights, fit_pool

NO_SPREAD = 1e-5  # scaling a smaller one up would make evidence of rounding
FOLDS = 5

Shares = dict[Candidate, float]


class Evidence(NamedTuple):
    """A candidate's withheld scores, its scores on a `sample` of unlabelled rows, and its prior."""

    withheld: Array
    sample: Array
    prior: float


@dataclass(frozen=True, eq=False)
class Weighting:
    """`weights` multiply the candidates' own scores, and `bias` is added to each class."""

    weights: dict[Candidate, float]
    shares: Shares
    bias: Array

    @classmethod
    def of(
        cls, evidence: dict[Candidate, Evidence], labels: Targets, among: Array | bool = True
    ) -> Self:
        """As the labels that the mask `among` marks would have it."""
        withheld, samples, priors = map(np.stack, zip(*evidence.values(), strict=True))
        if isinstance(labels, RealTargets):
            return cls._blending(evidence, withheld, labels.blend(withheld, among, priors), priors)
        assert isinstance(labels, Classes)
        spreads = np.sqrt(samples.var(axis=1).sum(axis=1))
        gains = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > NO_SPREAD)
        withheld *= gains[:, None, None]
        usual = PoolWeights.usual(priors, samples * gains[:, None, None])
        views = np.unique([each.view for each in evidence], return_inverse=True)[1]
        worth = (labels.usable & among).astype(float)
        if labels.groups is not None:
            agrees = usual.logits(withheld, labels.log_shares).argmax(axis=1) == labels.codes
            worth *= worth_of_labels(agrees, labels.groups)
        pool = fit_pool(withheld, labels.codes, worth, labels.log_shares, usual, views)
        weights = dict(zip(evidence, (pool.weights * gains).tolist(), strict=True))
        shares = dict(zip(evidence, (pool.weights / pool.weights.sum()).tolist(), strict=True))
        return cls(weights, shares, np.float32(pool.tilt) * labels.log_shares)

    @classmethod
    def _blending(
        cls, candidates: Collection[Candidate], withheld: Array, weights: Array, priors: Array
    ) -> Self:
        """Real columns are on one scale already."""
        sizes = weights * np.sqrt(np.square(withheld).mean(axis=(1, 2)))
        shares = sizes / sizes.sum() if sizes.any() else priors / priors.sum()
        by_candidate = (
            dict(zip(candidates, own.tolist(), strict=True)) for own in (weights, shares)
        )
        return cls(next(by_candidate), next(by_candidate), np.zeros(withheld.shape[2], np.float32))


def cross_fitted(
    evidence: dict[Candidate, Evidence],
    labels: Targets,
    seed: int,
    choose: Callable[[Shares], Collection[Candidate]] | None = None,
) -> Array:
    """The pooled withheld scores, each from a pool that the other folds chose and weighed.

    Among dozens of candidates, some suit a few labels by luck. Left out of the weighing alone, a
    label would still have helped to `choose` those.
    """
    folds = labels.random_folds(FOLDS, seed)
    logits = np.empty((len(folds), labels.n_columns))
    for fold in np.unique(folds):
        own = folds == fold
        pool = Weighting.of(evidence, labels, ~own)
        if choose and len(chosen := choose(pool.shares)) < np.count_nonzero(
            list(pool.shares.values())
        ):
            pool = Weighting.of({each: evidence[each] for each in chosen}, labels, ~own)
        terms = (weight * evidence[each].withheld[own] for each, weight in pool.weights.items())
        logits[own] = pool.bias + sum(terms)
    return logits
