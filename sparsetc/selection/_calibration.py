"""From scores to probabilities and to a given balance of classes."""

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from sparsetc._runtime.matrix import Array, sample_rows

SAMPLED_VALUES = 1_000_000
USUAL_TEMPERATURE = 0.5  # times the scores' spread; it decides only where labels say too little
TEMPERATURE_FREEDOM = 1.5  # standard deviation of the prior on its logarithm
BALANCING_TEMPERATURE = 0.15  # times the spread: soft enough not to split a cluster at a tie
LEAST_LIKENESS = 0.05  # within a group; a few groups cannot show that it is less
BALANCING_ROUNDS = 300
BALANCING_TOLERANCE = 1e-3


def _sample(scores: Array) -> Array:
    sample = scores[sample_rows(len(scores), SAMPLED_VALUES // scores.shape[1])]
    return sample[sample.any(axis=1)].astype(np.float64)


def spread(scores: Array) -> float:
    """How far a typical row's best score stands above that class's mean."""
    sample = _sample(scores)
    value = float(np.median((sample - sample.mean(axis=0)).max(axis=1))) if len(sample) else 0.0
    return value if value > 0 else 1.0


def usual_temperature(scores: Array) -> float:
    return USUAL_TEMPERATURE * spread(scores)


def fit_temperature(
    withheld: Array,
    codes: Array,
    usual: float,
    groups: Array | None = None,
    label_error: float = 0.0,
) -> float:
    """The most probable temperature for a softmax of these leave-one-out scores."""
    from scipy.optimize import minimize_scalar

    chosen = sample_rows(len(codes), SAMPLED_VALUES // withheld.shape[1])
    worth = worth_of_labels(withheld.argmax(axis=1) == codes, groups)[chosen]
    withheld, codes = withheld[chosen], codes[chosen]
    # As in Platt scaling, one imagined mistake keeps perfect scores from becoming certain.
    doubt = 1 / (worth.sum() + 2)

    def loss(logarithm: float) -> float:
        logs = log_softmax(withheld / (usual * np.exp(logarithm)), axis=1)
        if label_error:
            logs = np.log(as_labelled(np.exp(logs), label_error, withheld.shape[1]))
        fit = (1 - doubt) * logs[np.arange(len(codes)), codes] + doubt * logs.mean(axis=1)
        return 0.5 * (logarithm / TEMPERATURE_FREEDOM) ** 2 - (worth * fit).sum()

    return usual * float(np.exp(minimize_scalar(loss, bounds=(-8, 8), method="bounded").x))


def worth_of_labels(values: Array, groups: Array | None) -> Array:
    """What each is worth in independent ones, by how alike the values of a group are."""
    if groups is None or len(values) == 0:
        return np.ones(len(values))
    return worth_in_groups(groups, likeness_in_groups(values, groups))


def likeness_in_groups(values: Array, groups: Array) -> float:
    """The correlation of two values of one group. It is taken as 1 if no group has two."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centred = values - np.sum(values) / max(len(values), 1)
    products = np.square(np.bincount(groups, centred)).sum() - centred @ centred
    most = (sizes[groups] - 1) @ np.square(centred)
    return float(np.clip(products / most, LEAST_LIKENESS, 1)) if most else 1.0


def worth_in_groups(groups: Array, likeness: float) -> Array:
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.asarray(1 / (1 + likeness * (sizes[groups] - 1)))


def as_labelled(chances: Array, label_error: float, n_classes: int) -> Array:
    """From a class's chance of being true to that of being the label, if mistakes are random."""
    return (1 - label_error) * chances + label_error * (1 - chances) / (n_classes - 1)


def probabilities(decisions: Array, temperature: float) -> Array:
    return softmax(np.divide(decisions, temperature, dtype=np.float64), axis=1)


def balancing_offsets(scores: Array, prior: Array) -> Array:
    """What to add to each class's score for the classes to take about these shares (Sinkhorn)."""
    sample = _sample(scores)
    if len(sample) == 0:
        return np.zeros(len(prior))
    temperature = BALANCING_TEMPERATURE * spread(sample)
    logits = sample / temperature
    offsets = -logits.mean(axis=0)
    for _ in range(BALANCING_ROUNDS):
        shares = logsumexp(log_softmax(logits + offsets, axis=1), axis=0) - np.log(len(sample))
        step = np.log(prior) - shares
        offsets += step
        if np.abs(step).max() < BALANCING_TOLERANCE:
            break
    return temperature * (offsets - offsets.mean())
